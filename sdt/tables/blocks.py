"""The obtained β and the optimal β of each block, computed for all groups in batches."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sdt.analysis.values import convert_array_to_json, export_attributes
from sdt.analysis.yes_no import Correction, yes_no
from sdt.arrays import Floats
from sdt.fits import FitModel
from sdt.fits.obtained_beta import DEFAULT_BLOCK_MODEL, ObtainedBeta, obtained_beta
from sdt.tables.measures import Fields, count_outcomes, iter_records
from sdt.tables.trials import Trials

_MEASURES = ("hit_rate", "false_alarm_rate", "d_prime", "criterion", "beta")
_FIELDS = ("correction", *(name + suffix for name in _MEASURES for suffix in ("", "_interval")))


def analyze_blocks(
    trials: Trials, group_indices: NDArray[np.intp], model: FitModel | None, correction: Correction
) -> tuple[Sequence[Fields], Sequence[ObtainedBeta], Fields]:
    """Return each group's record, with blocks sorted by optimal β, its `ObtainedBeta`, and the model."""
    assert trials.optimal_beta is not None
    names = np.zeros(len(trials.group)) if trials.block is None else trials.block.codes
    keys, table = np.unique(np.c_[trials.group, trials.optimal_beta, names], axis=0, return_inverse=True)
    group, optimal = keys[:, 0].astype(np.intp), keys[:, 1]
    counts = count_outcomes(trials, table.ravel(), len(keys))
    labels = [trials.block and trials.block.texts[int(code)] for code in keys[:, 2]]
    block_measures = _measure_blocks(counts, correction)
    sizes = np.bincount(group)
    block_model = {"model": model or DEFAULT_BLOCK_MODEL, "is_default": model is None, "test": None}
    outputs: dict[int, tuple[Fields, Any]] = {}
    for size in sorted(set(sizes[group_indices].tolist())):
        members = group_indices[sizes[group_indices] == size]
        blocks = np.searchsorted(group, members)[:, None] + np.arange(size)
        cells: dict[str, Any] = {name: values[blocks] for name, values in counts.items()}
        result = obtained_beta(**cells, optimal_beta=optimal[blocks], model=model or DEFAULT_BLOCK_MODEL)
        summaries = iter_records(result.to_dict())
        for position, (indices, summary) in enumerate(zip(blocks.tolist(), summaries, strict=True)):
            fitted = summary["model_dependent"]
            by_block = {
                "block": [labels[index] for index in indices],
                "optimal_beta": summary.pop("optimal_beta"),
                "obtained_beta": fitted.pop("beta"),
                "obtained_beta_interval": fitted.pop("beta_interval"),
                "verdict": summary.pop("verdicts"),
                "reason": summary.pop("reasons"),
            }
            rows = [
                row | block_measures[index]
                for row, index in zip(iter_records(by_block), indices, strict=True)
            ]
            record = {f"fitted_{key}": fitted["fit"][key] for key in ("d_prime", "d_prime_interval")}
            record |= {"blocks": rows, "obtained_beta": summary}
            outputs[members[position]] = record, result[position]
    records, results = zip(*(outputs[index] for index in group_indices), strict=True)
    return records, results, block_model


def _measure_blocks(counts: dict[str, Floats], correction: Correction) -> list[Fields]:
    """Return each block's counts, and its yes/no measures if it has both signal and noise trials."""
    has_both_classes = (counts["hits"] + counts["misses"] > 0) & (
        counts["false_alarms"] + counts["correct_rejections"] > 0
    )
    cells: dict[str, Any] = {name: values[has_both_classes] for name, values in counts.items()}
    measures = iter_records(export_attributes(yes_no(**cells, correction=correction), _FIELDS))
    count_records = iter_records(
        {name: convert_array_to_json(values.astype(np.int64)) for name, values in counts.items()}
    )
    return [
        row | (next(measures) if measured else dict.fromkeys(_FIELDS))
        for row, measured in zip(count_records, has_both_classes, strict=True)
    ]
