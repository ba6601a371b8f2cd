"""Validation of truth labels, scores, weights and counts, given as lists, arrays or data-frame columns."""

import math
from itertools import pairwise
from numbers import Real
from typing import Any
lazy from decimal import Decimal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sdt.arrays import Floats, reject_masked_values, validate_float_array
from sdt.errors import InputError

Booleans = NDArray[np.bool_]

MAX_EXACT_INTEGER = 2**53
"""float64 represents every integer up to this value."""

MAX_WEIGHT = 1e290
"""Sums of weights this large are still finite."""

_MAX_LISTED_LABEL_COUNT = 10


def mark_signal_trials(truth: ArrayLike, signal: Any = None, *, name: str = "truth") -> Booleans:
    """Return the mask of `truth == signal`. `signal` is optional for 0/1 and boolean labels only."""
    labels = validate_column(name, truth)
    if signal is None and labels.dtype.kind == "b":
        return labels
    if np.ndim(signal) != 0:
        raise InputError(f"signal must be one label, not {signal!r:.60}")
    if signal is None and labels.dtype.kind in "iuf":
        is_signal = labels == 1
        if np.count_nonzero(is_signal) == np.count_nonzero(labels):
            return is_signal
    distinct = list_distinct_labels(name, labels, limit=2)
    if len(distinct) > 2:
        raise InputError(
            f"{name} must have two labels, signal and noise, but contains {_format_labels(name, labels)}"
        )
    if signal is None:
        if not set(distinct) <= {0, 1}:
            raise InputError(
                f"{name} contains {_format_labels(name, labels)}: specify the signal label with signal="
            )
        signal = 1
    if signal not in distinct:
        if len(distinct) == 2:
            raise InputError(
                f"signal={signal!r:.60} is not in {name}, which contains {_format_labels(name, labels)}"
            )
        return np.zeros(len(labels), dtype=bool)
    return labels == distinct[distinct.index(signal)]


def list_distinct_labels(name: str, labels: NDArray[Any], limit: int | None = None) -> list[Any]:
    """Return the labels in order of appearance, and reject missing ones. The scan may stop past `limit`."""
    if limit is not None and labels.dtype.kind in "biufSU":
        distinct: list[Any] = []
        is_unseen = np.ones(len(labels), dtype=bool)
        while len(distinct) <= limit and is_unseen.any():
            distinct.append(labels[is_unseen.argmax()].item())
            is_unseen &= labels != distinct[-1]
    else:
        try:
            distinct = list(dict.fromkeys(labels.tolist()))
        except TypeError:
            raise InputError(
                f"{name} must contain one label per trial, such as a string or a number"
            ) from None
    if any(map(_is_missing, distinct)):
        raise _build_missing_error(name, [_is_missing(label) for label in labels.tolist()])
    return distinct


def validate_scores(score: ArrayLike, trials: int, *, name: str = "score") -> NDArray[Any]:
    """Return scores in a dtype that preserves their order exactly. They may be infinite, but not missing.

    The labels of an ordered categorical become ranks from 1, unless they are increasing numbers.
    """
    # A data frame of one column has `dtypes` only.
    dtype = score.dtype if hasattr(score, "dtype") else next(iter(getattr(score, "dtypes", ())), None)
    order = get_category_order(dtype)
    if not order or (
        all(isinstance(label, Real) for label in order) and all(a < b for a, b in pairwise(order))
    ):
        return _validate_numbers(name, score, trials)
    rank_by_label = {label: rank for rank, label in enumerate(order, 1)}
    ranks = np.fromiter(
        (rank_by_label.get(label, 0) for label in validate_column(name, score, trials)), np.int64
    )
    if not ranks.all():
        raise _build_missing_error(name, ranks == 0)
    return ranks


def get_category_order(dtype: Any) -> list[Any] | None:
    """Return the labels of an ordered pandas categorical or a polars Enum, lowest first, or else None."""
    is_ordered = getattr(dtype, "ordered", False) or type(dtype).__name__ == "Enum"
    return list(dtype.categories) if is_ordered and hasattr(dtype, "categories") else None


def _validate_numbers(name: str, score: ArrayLike, trials: int) -> NDArray[Any]:
    scores = validate_column(name, score, trials)
    if scores.dtype.kind == "f":
        # The largest of the scores is NaN if any is.
        if math.isnan(scores.max()):
            raise _build_missing_error(name, np.isnan(scores))
        return scores.astype(np.result_type(scores, np.float32), copy=False)
    if scores.dtype.kind in "biu":
        return scores.view(np.uint8) if scores.dtype.kind == "b" else scores
    if scores.dtype.kind in "mM":
        raise InputError(f"{name} must contain numbers, not dates or durations")
    return _convert_python_numbers(name, scores.tolist())


def validate_weights(weights: ArrayLike | None, trials: int, *, name: str = "weights") -> Floats | None:
    if weights is None:
        return None
    values = _validate_numbers(name, weights, trials)
    return validate_float_array("each weight", values, 0, MAX_WEIGHT)


def validate_trials(
    truth: ArrayLike, score: ArrayLike, signal: Any, weights: ArrayLike | None
) -> tuple[Booleans, NDArray[Any], Floats | None]:
    is_signal = mark_signal_trials(truth, signal)
    return is_signal, validate_scores(score, len(is_signal)), validate_weights(weights, len(is_signal))


def has_integer_weights(weights: Floats | None) -> bool:
    return weights is None or bool((weights == np.floor(weights)).all())


def validate_number(name: str, value: Any, high: float, *, exclusive: bool = False) -> float:
    """Return one number from 0 to `high`."""
    array = validate_float_array(name, value, 0, high, exclusive=exclusive)
    if array.ndim:
        raise InputError(f"{name} must be one number, not {value!r:.60}")
    return float(array)


def validate_counts(**counts: ArrayLike) -> list[Floats]:
    """Return the trial counts, keyed by parameter name, as float arrays of one shape."""
    arrays = [validate_float_array(name, values, 0, MAX_EXACT_INTEGER) for name, values in counts.items()]
    for name, array in zip(counts, arrays, strict=True):
        is_fractional = array != np.floor(array)
        if is_fractional.any():
            raise InputError(f"{name} must be a whole number of trials, not {array[is_fractional].flat[0]}")
    try:
        return list(np.broadcast_arrays(*arrays))
    except ValueError:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in zip(counts, arrays, strict=True))
        raise InputError(f"the counts must have the same shape, not {shapes}") from None


def require_trials(**totals: ArrayLike) -> None:
    """Reject a table in which a class, named by its keyword, has no trials."""
    for kind, total in totals.items():
        if not np.asarray(total).all():
            location = (
                f" in the table at index {_format_first_index(np.asarray(total) == 0)}"
                if np.ndim(total)
                else ""
            )
            class_names = " and ".join(totals).replace("_", "-")
            raise InputError(
                f"there are no {kind.replace('_', '-')} trials{location}: {class_names} trials are needed"
            )


def require_both_classes(is_signal: Booleans, weights: Floats | None) -> None:
    labels = is_signal if weights is None or weights.all() else is_signal[weights > 0]
    signal_count = np.count_nonzero(labels)
    if signal_count in (0, len(labels)):
        require_trials(signal=signal_count, noise=len(labels) - signal_count)


def validate_column(name: str, values: ArrayLike, trials: int | None = None) -> NDArray[Any]:
    """Return a 1-D array with one value per trial. A table of one column counts as that column."""
    reject_masked_values(name, values)
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"{name} must contain one value per trial, not rows of unequal length") from None
    if array.dtype.kind == "U" and isinstance(values, list | tuple):
        # NumPy would convert a NaN or a number among strings to a string.
        array = np.array(values, dtype=object)
    elif _may_have_rounded_integers(values, array):
        array = np.array(_convert_to_objects(values), dtype=object)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        description = f"a table of shape {array.shape}" if array.ndim else f"{values!r:.60}"
        raise InputError(
            f"{name} must be a list, array or column with one value per trial, not {description}"
        )
    if trials is not None and len(array) != trials:
        raise InputError(f"{name} has {len(array):,} values, but there are {trials:,} truth labels")
    if not len(array):
        raise InputError(f"{name} is empty: there are no trials")
    return array


def _may_have_rounded_integers(values: Any, array: NDArray[Any]) -> bool:
    """NumPy casts integers among floats or missing values to float64, which can make large ones equal."""
    if array.dtype != np.float64 or getattr(getattr(values, "dtype", None), "kind", None) == "f":
        return False
    if str(getattr(values, "dtype", "")).startswith("Float"):  # A polars column.
        return False
    return bool((np.isfinite(array) & (np.abs(array) >= MAX_EXACT_INTEGER)).any())


def _convert_to_objects(values: Any) -> Any:
    """Return the elements of a pandas or polars column as Python objects, and any other sequence as it is."""
    if hasattr(values, "isna"):
        return values.astype(object)
    return values.to_list() if hasattr(values, "to_list") else values


def _convert_python_numbers(name: str, values: list[Any]) -> NDArray[Any]:
    """Return floats or, if those would round a large integer, Python numbers, which compare exactly."""
    if any(map(_is_missing, values)):
        raise _build_missing_error(name, list(map(_is_missing, values)))
    for index, value in enumerate(values):
        if not isinstance(value, Real | Decimal | np.bool_):
            raise InputError(f"{name} must contain numbers, but the value at index {index} is {value!r:.60}")
    values = [value.item() if isinstance(value, np.generic) else value for value in values]
    loses_precision = any(not isinstance(value, float) and abs(value) > MAX_EXACT_INTEGER for value in values)
    return np.array(values, dtype=object if loses_precision else float)


def _is_missing(value: Any) -> bool:
    # pandas.NA == pandas.NA is pandas.NA, neither True nor False.
    return value is None or ((value == value) is not True and (value == value) is not np.True_)


def _build_missing_error(name: str, missing: ArrayLike) -> InputError:
    other_count = np.count_nonzero(missing) - 1
    suffix = f", and {other_count:,} more" if other_count else ""
    return InputError(
        f"{name} has a missing value (NaN or None) at index {_format_first_index(missing)}{suffix}"
    )


def _format_first_index(mask: ArrayLike) -> str:
    return ", ".join(map(str, np.unravel_index(np.argmax(mask), np.shape(mask))))


def _format_labels(name: str, labels: NDArray[Any]) -> str:
    distinct = list_distinct_labels(name, labels, limit=_MAX_LISTED_LABEL_COUNT)
    listing = ", ".join(f"{label!r:.40}" for label in distinct[:_MAX_LISTED_LABEL_COUNT])
    return listing + (" and more" if len(distinct) > _MAX_LISTED_LABEL_COUNT else "")
