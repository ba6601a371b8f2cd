"""A yes/no plan without the grid of criteria, for repeated runs that need only the 2 × 2 table."""

from collections.abc import Collection
from functools import cached_property

import numpy as np

from sdt.arrays import Floats
from sdt.designs.plan import Plan
from sdt.designs.yes_no_plan import YesNoPlan

_TABLE_MEASURES = frozenset({"d_prime", "criterion", "beta"})


class _TablePlan(YesNoPlan):
    @cached_property
    def grid_thresholds(self) -> Floats:
        return np.empty(0)


def simplify_plan(plan: Plan, measure_names: Collection[str]) -> Plan:
    """Return the cheapest plan that estimates `measure_names` as `plan` does. It may give no verdicts."""
    if type(plan) is YesNoPlan and _TABLE_MEASURES.issuperset(measure_names):
        return _TablePlan(plan.experiment, plan.stream)
    return plan
