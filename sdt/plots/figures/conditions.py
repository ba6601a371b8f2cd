"""The conditions that a figure shows, each with a distinct label."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import TYPE_CHECKING

from sdt.config.experiment import Experiment
from sdt.plots.legends import escape_legend_label
from sdt.plots.sweep import format_parameters

if TYPE_CHECKING:
    from sdt.results.fields import ConditionResult, GroupResult, Point
    from sdt.results.run import Result


@dataclass(frozen=True)
class PlottedCondition:
    condition: ConditionResult
    experiment: Experiment
    source: str = ""
    """Names its result, where several share the figure."""
    group: GroupResult | None = None

    @property
    def points(self) -> Sequence[Point]:
        return self.condition.points

    @property
    def label(self) -> str:
        return ", ".join(filter(None, [self.source, format_parameters(self.condition.parameters)]))


def list_plotted_conditions(
    results: Sequence[Result], labels: Sequence[str] | None
) -> list[PlottedCondition]:
    names = labels or [result.study.first.title or "" for result in results]
    sources = [
        escape_legend_label(str(name))
        if name and names.count(name) == 1
        else escape_legend_label(f"{name or 'Result'} {number}")
        for number, name in enumerate(names, start=1)
    ]
    return [
        PlottedCondition(condition, planned.experiment, source if len(results) > 1 else "", group)
        for result, source in zip(results, sources, strict=True)
        for condition, planned, group in zip(
            result.conditions, result.study.conditions, _list_member_groups(result), strict=False
        )
    ]


def _list_member_groups(result: Result) -> Iterable[GroupResult | None]:
    return [group for group in result.groups for _ in range(group.participants)] or repeat(None)
