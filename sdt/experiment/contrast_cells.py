"""Which cells of a study are compared, and in which measure by default."""

from collections.abc import Collection

from sdt.analysis.contrasts import MAX_CELL_COUNT
from sdt.config.study import Study

_MEASURES_BY_KEY = frozendict(beta_factor="beta", betas="beta", criteria="criterion", thresholds="criterion")


def choose_leading_measure(study: Study, names: Collection[str]) -> str | None:
    """Return the one of `names` that the study's factors set most directly, or else d′ or the first."""
    keys = [key.rpartition(".")[2] for key in [*study.within_keys, *study.factor_keys]]
    candidates = [*(_MEASURES_BY_KEY.get(key, key) for key in keys), "d_prime", *names]
    return next((name for name in candidates if name in names), None)


def explain_missing_contrasts(study: Study, indices: Collection[int]) -> str | None:
    """Return why a run cannot compare the cells at `indices`, or None if it can."""
    if len(indices) > MAX_CELL_COUNT:
        return f"the sweep has {len(indices):,} cells to compare, and the limit is {MAX_CELL_COUNT}"
    if len({study.cells[index].create_stream() for index in indices}) < len(indices):
        return (
            "cells that differ only in their criteria, belief or analysis share their trials, so they are "
            "not independent. For independent trials, list the swept key in group.within"
        )
    return None
