"""Argument validation for the theoretical functions."""

import numpy as np
from numpy.typing import ArrayLike

from sdt.arrays import Floats, validate_float_array
from sdt.errors import InputError


def validate_integer_array(name: str, values: ArrayLike, low: int, high: int) -> Floats:
    array = validate_float_array(name, values, low, high)
    if (array % 1).any():
        raise InputError(f"{name} must be an integer, not {array[array % 1 > 0].flat[0]:g}")
    return array


def validate_integer(name: str, value: int, low: int, high: int) -> int:
    array = validate_integer_array(name, value, low, high)
    if array.ndim:
        raise InputError(f"{name} must be a scalar, not an array")
    return int(array)


def broadcast_arguments(**arrays: Floats) -> tuple[Floats, ...]:
    try:
        return tuple(np.broadcast_arrays(*arrays.values()))
    except ValueError:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items() if array.ndim)
        raise InputError(f"the argument shapes cannot be broadcast together: {shapes}") from None
