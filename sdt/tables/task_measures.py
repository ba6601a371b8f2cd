"""The measures of forced-choice and discrimination tasks, and psychometric functions, by group."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sdt.analysis.proportions import Correction
from sdt.errors import InputError, format_parameter
from sdt.tables.cells import quote_text
from sdt.tables.measures import Fields, count_outcomes, iter_records
from sdt.tables.request import CELLS, Request
from sdt.tables.trials import Trials
lazy from sdt.analysis.discrimination import measure_discrimination, measure_same_different
lazy from sdt.analysis.forced_choice import forced_choice, two_afc
lazy from sdt.fits.psychometric import PsychometricFit, fit_psychometric

MAX_LEVEL_COUNT = 1000


def compute_task_records(
    trials: Trials, group_indices: NDArray[np.intp], request: Request, correction: Correction
) -> Iterator[Fields]:
    outcomes = count_outcomes(trials, trials.group, len(trials.groups))
    cells: dict[str, Any] = {
        name: values[group_indices].astype(np.int64) for name, values in outcomes.items()
    }
    hits, misses, false_alarms, correct_rejections = cells.values()
    counts: dict[str, Any] = {"correct": hits + correct_rejections, "trials": sum(cells.values())}
    task, strategy = request.settings["task"], request.settings.get("strategy", "")
    result: Any
    if not request.counts_successes:
        result = measure_same_different(**cells, strategy=strategy, correction=correction)
        counts = {name: cells[name] for name in CELLS} | counts
    elif request.has_side_bias:
        result = two_afc(
            first_correct=hits,
            first_wrong=misses,
            second_correct=correct_rejections,
            second_wrong=false_alarms,
            correction=correction,
        )
    elif task == "forced_choice":
        result = forced_choice(**counts, alternatives=request.alternative_count, correction=correction)
    else:
        result = measure_discrimination(**counts, task=task, strategy=strategy, correction=correction)
    return iter_records({name: values.tolist() for name, values in counts.items()} | result.to_dict())


def fit_psychometric_functions(
    trials: Trials, group_indices: NDArray[np.intp], request: Request
) -> tuple[list[Fields], tuple[PsychometricFit, ...]]:
    """Return each group's record and fit. Groups with equally many levels are fitted in one batch."""
    assert trials.level is not None
    keys, table_indices = np.unique(np.c_[trials.group, trials.level], axis=0, return_inverse=True)
    outcomes = count_outcomes(trials, table_indices.ravel(), len(keys))
    successes, totals = (
        outcomes["hits"].astype(np.int64),
        (outcomes["hits"] + outcomes["misses"]).astype(np.int64),
    )
    keys, successes, totals = keys[totals > 0], successes[totals > 0], totals[totals > 0]
    group, levels = keys[:, 0].astype(np.intp), keys[:, 1]
    sizes = np.bincount(group)
    if sizes.max() > MAX_LEVEL_COUNT:
        raise InputError(
            t"a group has {sizes.max():,} distinct values in {quote_text(request.columns['level'])}, and the "
            t"limit for {format_parameter('level')} is {MAX_LEVEL_COUNT:,}: round the levels"
        )
    options = {
        name: request.settings[name]
        for name in ("function", "guess_rate", "lapse_rate")
        if name in request.settings
    }
    if "alternatives" in request.settings:
        options["guess_rate"] = 1 / request.alternative_count
    records, fits = {}, {}
    for size in np.unique(sizes[group_indices]):
        members = group_indices[sizes[group_indices] == size]
        indices = np.searchsorted(group, members)[:, None] + np.arange(size)
        data = {"levels": levels[indices], "successes": successes[indices], "trials": totals[indices]}
        batch = fit_psychometric(**data, **options)
        columns = batch.to_dict() | {name: values.tolist() for name, values in data.items()}
        for position, (member, record) in enumerate(zip(members, iter_records(columns), strict=True)):
            records[member] = {"trials": sum(record["trials"]), "psychometric": record}
            fits[member] = batch[position]
    return [records[index] for index in group_indices], tuple(fits[index] for index in group_indices)
