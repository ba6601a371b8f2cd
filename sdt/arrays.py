"""Validated conversion of arguments to float arrays."""

import sys

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sdt.errors import InputError

Floats = NDArray[np.float64]


def validate_float_array(
    name: str, values: ArrayLike, low: float = -np.inf, high: float = np.inf, *, exclusive: bool = False
) -> Floats:
    """Return `values` as floats from `low` to `high`, or raise an error that names the parameter."""
    reject_masked_values(name, values)
    try:
        array = np.asarray(values, dtype=np.float64)
    except TypeError, ValueError:
        raise InputError(f"{name} must be a number or an array of numbers, not {values!r:.60}") from None
    is_valid = (array > low) & (array < high) if exclusive else (array >= low) & (array <= high)
    if not is_valid.all():
        limits = f"between {low:g} and {high:g}" + (", both excluded" if exclusive else "")
        raise InputError(f"{name} must be a number {limits}, not {array[~is_valid].flat[0]:g}")
    return array


def reject_masked_values(name: str, values: object) -> None:
    """Raise an error if `values` has a masked element, whose hidden data `np.asarray` would expose."""
    # No masked array can exist before numpy.ma is imported, and that import is slow.
    if "numpy.ma" in sys.modules and (index := _find_masked_index(values)) is not None:
        location = f" at index {', '.join(map(str, index))}" if index else ""
        raise InputError(f"{name} has a missing value (masked){location}")


def _find_masked_index(values: object, max_depth: int = 8) -> tuple[int, ...] | None:
    if isinstance(values, np.ma.MaskedArray):
        return tuple(np.argwhere(np.ma.getmaskarray(values))[0]) if np.ma.is_masked(values) else None
    if not (isinstance(values, list | tuple) and max_depth):
        return None
    if any(issubclass(kind, (np.ma.MaskedArray, list, tuple)) for kind in set(map(type, values))):
        for index, item in enumerate(values):
            if (inner_index := _find_masked_index(item, max_depth - 1)) is not None:
                return index, *inner_index
    return None
