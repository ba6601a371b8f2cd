"""The rows of groups.csv and blocks.csv."""

from collections.abc import Iterator, Sequence

from sdt.tables.measures import Fields, get_fitted_measures

_NESTED_KEYS = (
    "ratings",
    "noise_counts",
    "signal_counts",
    "fits",
    "blocks",
    "obtained_beta",
    "slope_check",
    "metacognition",
    "psychometric",
)
"""These are None for a group without measures, and get no column of their own."""
_POOLED_PREFIXES = ("d_prime", "criterion", "beta", "log_beta")


def iter_group_rows(groups: Sequence[Fields]) -> Iterator[Fields]:
    fitted_group = next((group for group in groups if group.get("blocks")), None)
    empty_fit = dict.fromkeys(get_fitted_measures(fitted_group)) if fitted_group else {}
    for group in groups:
        measures = {key: value for key, value in group.items() if key not in ("group", "by")}
        if fitted_group:
            measures = (get_fitted_measures(group) if group["blocks"] else empty_fit) | {
                f"pooled_{key}" if key.startswith(_POOLED_PREFIXES) else key: value
                for key, value in measures.items()
            }
        yield _prepend_labels(group, _select_scalar_values(measures))


def iter_block_rows(groups: Sequence[Fields]) -> Iterator[Fields]:
    return (_prepend_labels(group, block) for group in groups for block in group["blocks"])


def _select_scalar_values(record: Fields) -> Fields:
    """Keep scalars and intervals. Other lists appear only in the JSON."""
    return {
        key: _select_scalar_values(value) if isinstance(value, dict) else value
        for key, value in record.items()
        if key.endswith("interval")
        or not (isinstance(value, list) or (value is None and key in _NESTED_KEYS))
    }


def _prepend_labels(group: Fields, values: Fields) -> Fields:
    """Put the group's labels first, under the user's column names unless a measure has that name."""
    return {f"by.{name}" if name in values else name: label for name, label in group["by"].items()} | values
