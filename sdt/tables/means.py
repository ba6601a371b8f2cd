"""Means over participants, who are identified by the first grouping column."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from sdt.analysis.contrasts import Cell
from sdt.analysis.means import SIGMA_DEPENDENT_MEASURES, is_degenerate_fit, summarize_measure
from sdt.analysis.values import convert_array_to_json
from sdt.arrays import Floats
from sdt.measures import get_measure
from sdt.tables.groups import compute_natural_sort_key
from sdt.tables.measures import Fields, get_fitted_measures
from sdt.tables.request import CELLS
lazy from sdt.fits.catalog import get_family
lazy from sdt.fits.group_bias import GroupBias, estimate_group_bias

_POOLED_MEASURES = ("d_prime", "criterion", "beta", "auc")
_FITTED_MEASURES = ("fitted_d_prime", "fitted_sigma", "fitted_auc", "exponent", "factor")
METACOGNITION_FIELDS = frozendict(meta_d_prime="meta_d_prime", m_ratio="m_ratio", type2_auc="type_2_auc")
"""The field of `MetaDPrimeFit` for each name in `sdt.measures`."""
_BLOCK_MEASURES = ("d_prime", "criterion", "hit_rate", "false_alarm_rate")


def _split_into_cells(groups: Sequence[Fields]) -> list[tuple[dict[str, str], list[Fields]]]:
    """Return each combination of the labels after the first column, with its groups, in natural order."""
    _, *other_columns = groups[0]["by"]
    cells = defaultdict(list)
    for group in groups:
        cells[tuple(group["by"][name] for name in other_columns)].append(group)
    return [
        (dict(zip(other_columns, labels, strict=True)), cells[labels])
        for labels in sorted(cells, key=lambda labels: tuple(map(compute_natural_sort_key, labels)))
    ]


def summarize_groups(groups: Sequence[Fields]) -> list[Fields]:
    """Return one record for each combination of the other columns' labels with two or more participants."""
    participant_column = next(iter(groups[0]["by"]))
    return [
        {"over": participant_column, "group": " / ".join(labels.values()) or None, "by": labels}
        | _summarize_cell(members)
        for labels, members in _split_into_cells(groups)
        if len(members) > 1
    ]


def build_contrast_cells(groups: Sequence[Fields]) -> list[Cell]:
    """Return the participants' estimates in each cell. A group without measures has None for each."""
    participant_column, *other_columns = groups[0]["by"]
    if not other_columns:
        return []
    names = list(_collect_estimates(next(group for group in groups if group["reason"] is None)))
    cells = []
    for labels, members in _split_into_cells(groups):
        estimates = [{} if group["reason"] else _collect_contrast_estimates(group) for group in members]
        measures: dict[str, Any] = {name: [record.get(name) for record in estimates] for name in names}
        cells.append(Cell(labels, [group["by"][participant_column] for group in members], measures))
    return cells


def _collect_contrast_estimates(group: Fields) -> Fields:
    """Return the group's estimates, less those of a block fit that barely determines σ."""
    estimates = _collect_estimates(group)
    interval = get_fitted_measures(group)["fitted_sigma_interval"] if "blocks" in group else None
    if interval and is_degenerate_fit(interval):
        estimates |= dict.fromkeys(_FITTED_MEASURES)
    return estimates


def _summarize_cell(members: list[Fields]) -> Fields:
    measures = _average_estimates(list(map(_collect_estimates, members)))
    if "blocks" not in members[0]:
        return {"measures": measures}
    model = get_fitted_measures(members[0])["fitted_model"]
    bias = estimate_group_bias(**_stack_blocks(members), model=model)
    for name, (value, interval) in bias.get_measures(model).items():
        key = name.removeprefix("beta_") if name.startswith("beta_") else f"fitted_{name}"
        measures[key] = _export_group_estimate(key, value, interval, bias.participant_count)
    return {"measures": measures, "blocks": _average_blocks(members, bias)}


def _stack_blocks(members: list[Fields]) -> dict[str, Any]:
    """Return the counts and optimal β by participant and block, padded with blocks of zero trials."""
    shape = len(members), max(len(member["blocks"]) for member in members)
    arrays = {name: np.zeros(shape) for name in CELLS} | {"optimal_beta": np.ones(shape)}
    for index, member in enumerate(members):
        for name, array in arrays.items():
            array[index, : len(member["blocks"])] = [block[name] for block in member["blocks"]]
    return arrays


def _export_group_estimate(name: str, value: float, interval: Floats, participant_count: int) -> Fields:
    is_finite = bool(np.isfinite(value))
    return {
        "mean": value if is_finite else None,
        "interval": convert_array_to_json(interval) if is_finite else None,
        "n": participant_count if is_finite else 0,
        "geometric": get_measure(name).scale == "log",
        "bias_corrected": True,
    }


def _collect_estimates(group: Fields) -> Fields:
    """Return the group's estimates by measure. Those fitted to blocks come before the pooled ones."""
    estimates = {}
    if "blocks" in group:
        fitted = get_fitted_measures(group)
        estimates = {name: fitted[name] for name in _FITTED_MEASURES}
        # A σ that the model fixes is not an estimate.
        if fitted["fitted_model"] == "equal_variance":
            estimates["fitted_sigma"] = None
    estimates |= {name: group[name] for name in _POOLED_MEASURES if name in group}
    if "correct" in group:
        estimates["proportion_correct"] = group["proportion_correct"]
    if fit := group.get("psychometric"):
        # An extrapolated threshold is unbounded, and would dominate a mean.
        is_bracketed = fit["finite"] and fit["levels"][0] <= fit["threshold"] <= fit["levels"][-1]
        estimates["threshold"] = fit["threshold"] if is_bracketed else None
    if fit := group.get("metacognition"):
        estimates |= {name: fit[field] for name, field in METACOGNITION_FIELDS.items()}
    for model, fit in group.get("fits", {}).items():
        names = dict.fromkeys(["d_prime", "sigma", "auc", *get_family(model).measure_names])
        is_degenerate = fit["sigma_interval"] and is_degenerate_fit(fit["sigma_interval"])
        estimates |= {
            f"{model}.{name}": None if is_degenerate and name in SIGMA_DEPENDENT_MEASURES else fit[name]
            for name in names
            if name != "d_a"
        }
    if "fits" in group:
        del estimates["equal_variance.sigma"]
    return estimates


def _average_blocks(members: list[Fields], bias: GroupBias) -> list[Fields]:
    """Average by optimal β, whatever the order of blocks. A participant's repeated blocks count once."""
    blocks_by_beta: dict[float, dict[int, list[Fields]]] = defaultdict(lambda: defaultdict(list))
    for participant, group in enumerate(members):
        for block in group["blocks"]:
            estimates = {name: block[name] for name in _BLOCK_MEASURES}
            blocks_by_beta[block["optimal_beta"]][participant].append(estimates)
    records = []
    for beta, blocks in sorted(blocks_by_beta.items()):
        if len(blocks) > 1:
            obtained = _export_group_estimate("beta", *bias.predict_beta(beta), bias.participant_count)
            means = _average_estimates(list(map(_merge_blocks, blocks.values())))
            records.append({"optimal_beta": beta, "measures": {"obtained_beta": obtained} | means})
    return records


def _merge_blocks(blocks: list[Fields]) -> Fields:
    if len(blocks) == 1:
        return blocks[0]
    return {name: summary["mean"] for name, summary in _average_estimates(blocks).items()}


def _average_estimates(estimates: list[Fields]) -> Fields:
    """Return each measure's mean over its finite estimates."""
    return {name: _export_mean(name, [record[name] for record in estimates]) for name in estimates[0]}


def _export_mean(name: str, values: list[Any]) -> Fields:
    mean = summarize_measure(name, values)
    record = _export_group_estimate(name, float(mean.value), mean.interval, int(mean.participant_count))
    record["bias_corrected"] = False
    return record if mean.participant_count > 1 else record | {"interval": None}
