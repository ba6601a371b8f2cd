"""QUEST+, on a grid of Weibull functions."""

from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from sdt.config.experiment import Experiment
from sdt.designs.plan import Estimates
from sdt.designs.threshold import ListedLevelsDesign, ListedLevelsPlan
from sdt.designs.weibull_grid import DEFAULT_SHAPES, WeibullGrid
from sdt.parameters import Integer, Number
from sdt.simulation.execution import Totals
from sdt.simulation.procedures import MinimumEntropyRule
from sdt.simulation.streams import Stream


class QuestPlusDesign(ListedLevelsDesign):
    """QUEST+ presents the level that minimizes the expected entropy of a posterior over Weibull functions.
    The threshold is the posterior mean of their midpoint, with a credible interval.
    """

    kind: Literal["quest_plus"] = "quest_plus"
    grid_size: Integer = Field(
        default=40,
        ge=3,
        le=500,
        description="The number of candidate thresholds, evenly spaced over the range of `levels`.",
    )
    shapes: list[Annotated[Number, Field(ge=0.1, le=100)]] = Field(
        default=[*DEFAULT_SHAPES],
        min_length=1,
        max_length=50,
        description="The candidate shape parameters of the Weibull function, which set its slope.",
    )

    def create_plan(self, experiment: Experiment, stream: Stream) -> QuestPlusPlan:
        return QuestPlusPlan(experiment, stream, self)


class QuestPlusPlan(ListedLevelsPlan[QuestPlusDesign]):
    @cached_property
    def grid(self) -> WeibullGrid:
        cell_edges = np.linspace(self.levels[0], self.levels[-1], self.design.grid_size + 1)
        return self.create_grid(cell_edges, self.design.shapes)

    @property
    def counts_per_run(self) -> int:
        # The posterior exists only while a batch runs, so it may take 8 times the memory of the counts.
        return max(super().counts_per_run, self.design.grid_size * len(self.design.shapes) // 8)

    def create_procedure(self) -> MinimumEntropyRule:
        return MinimumEntropyRule(self.grid.compute_success_rates(self.levels))

    def estimate_measures(self, totals: Totals) -> dict[str, Estimates]:
        posterior = self.grid.compute_posterior(*self.count_outcomes(totals))
        # The procedure's own grid may be too coarse or too narrow for an interval, so the two are joined.
        means, intervals = self.attach_intervals(posterior @ self.grid.thresholds, totals)
        limits = np.hstack([np.asarray(intervals), self.grid.compute_intervals(posterior)])
        return {"threshold": Estimates(means, np.column_stack([limits.min(axis=1), limits.max(axis=1)]))}
