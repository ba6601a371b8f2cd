"""Writes trials.csv. The trials are drawn again from their streams, so none is held in memory."""

import json
from pathlib import Path
from typing import Any

lazy import polars as pl

from sdt.config.study import Study
from sdt.errors import InputError

MAX_CELL_COUNT = 2 * 10**9


def check_trial_table_size(study: Study) -> None:
    cell_count = 0
    for condition in study.conditions:
        experiment = condition.experiment
        response_count = experiment.criterion_count if experiment.design.kind == "yes_no" else 1
        cell_count += experiment.trials * (3 + response_count + len(condition.parameters))
    if cell_count > MAX_CELL_COUNT:
        raise InputError(
            f"--save-trials would write {cell_count:,} cells, and the limit is {MAX_CELL_COUNT:,}"
        )


def write_trials(study: Study, path: Path) -> None:
    """Write one row a trial: each condition's noise trials, and then its signal trials."""
    # Conditions may differ in their columns.
    names = dict.fromkeys(["condition", "participant"] if study.first.group else ["condition"])
    for condition in study.conditions:
        names |= dict.fromkeys(next(condition.create_plan().iter_trial_columns()))
    names |= dict.fromkeys(key for condition in study.conditions for key in condition.parameters)
    with path.open("wb") as file:
        pl.DataFrame(schema=list(names)).write_csv(file)
        for number, condition in enumerate(study.conditions, start=1):
            parameters = {key: _format_parameter(value) for key, value in condition.parameters.items()}
            # Only weighted noise trials carry a weight.
            constants = parameters | {"condition": number, "weight": 1.0}
            for columns in condition.create_plan().iter_trial_columns():
                frame = pl.DataFrame({name: columns.get(name, constants.get(name)) for name in names})
                frame.write_csv(file, include_header=False)


def _format_parameter(value: Any) -> Any:
    return json.dumps(value) if isinstance(value, list | dict) else value
