"""The power of the contrasts between cells, from the test that `run` and `analyze` apply."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

from sdt.analysis.contrasts import SIGNIFICANCE, Cell, compare_cells
from sdt.config.study import Condition
from sdt.designs.plan import Row
from sdt.experiment.power_search import SEARCH_STAGE_COUNT, resize_experiment, search_sample_size
from sdt.experiment.recovery import estimate_fraction
from sdt.experiment.repetition import Output, Runs, repeat_condition
from sdt.simulation.execution import Pool


def estimate_contrast_power(
    cells: Sequence[Condition], measure: str, pool: Pool
) -> tuple[list[Runs], list[Row]]:
    """Return the runs of each of `cells`, and a `contrasts` entry for each pair of them."""
    experiment = cells[0].experiment
    options = experiment.power
    stage_count = SEARCH_STAGE_COUNT if options.target else 1
    pool = pool.create_stage(0, stage_count)
    reported_names = [measure, *(experiment.figure.measures or ())]
    runs = _repeat_cells(cells, options.runs, pool, "measures", reported_names)
    contrasts = _test_runs(cells, runs, measure)
    if not options.target:
        return runs, contrasts

    @cache
    def test_resized_cells(trial_count: int, participant_count: int, run_count: int) -> list[Row]:
        # Cells that differ in their trials keep their ratio to the first cell.
        resized = [
            replace(
                cell,
                experiment=resize_experiment(
                    cell.experiment,
                    max(trial_count * cell.experiment.trials // experiment.trials, 2),
                    participant_count,
                ),
            )
            for cell in cells
        ]
        stage_pool = pool.create_stage(min(test_resized_cells.cache_info().misses, stage_count - 1), 1)
        resized_runs = _repeat_cells(resized, run_count, stage_pool, "participant_values", [measure])
        return _test_runs(resized, resized_runs, measure)

    def estimate_power(pair_index: int, *counts: int) -> Row:
        return {key: test_resized_cells(*counts)[pair_index][key] for key in ("share", "standard_error")}

    for index, contrast in enumerate(contrasts):
        search = search_sample_size(experiment, partial(estimate_power, index), is_group_test=True)
        contrast |= {f"{options.search}_needed": search[f"{options.search}_needed"], "search": search}
    return runs, contrasts


def _repeat_cells(
    cells: Sequence[Condition], run_count: int, pool: Pool, output: Output, names: list[str]
) -> list[Runs]:
    return [
        repeat_condition(
            cell, run_count, pool.create_stage(0, len(cells)).create_stage(index, 1), [output], names
        )
        for index, cell in enumerate(cells)
    ]


def _test_runs(conditions: Sequence[Condition], runs: Sequence[Runs], measure: str) -> list[Row]:
    cells = [
        Cell(
            condition.parameters,
            [(condition.cohort, index) for index in range(condition.experiment.participant_count)],
            {measure: cell_runs.participant_values[measure]},
        )
        for condition, cell_runs in zip(conditions, runs, strict=True)
    ]
    comparisons = compare_cells(cells, measure)
    return [
        {
            "measure": measure,
            "first": comparison.first.levels,
            "second": comparison.second.levels,
            "paired": comparison.paired,
            "comparisons": len(comparisons),
        }
        | estimate_fraction(int((comparison.p_value < SIGNIFICANCE).sum()), len(comparison.p_value))
        for comparison in comparisons
    ]
