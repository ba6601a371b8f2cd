"""The yes/no design. Its plan depends on the model and on `sampling`."""

from typing import ClassVar, Literal

from sdt.config.design import Design
from sdt.config.experiment import Experiment
from sdt.designs.yes_no_plan import YesNoPlan
from sdt.models.monte_carlo import MonteCarloModel
from sdt.simulation.streams import Stream
lazy from sdt.designs.importance import ImportancePlan
lazy from sdt.designs.monte_carlo import MonteCarloPlan


class YesNoDesign(Design):
    """One set of trials is scored at every criterion."""

    kind: Literal["yes_no"] = "yes_no"
    supported_keys: ClassVar = ("correction",)
    supports_importance_sampling: ClassVar = True
    supports_monte_carlo: ClassVar = True

    def create_plan(self, experiment: Experiment, stream: Stream) -> YesNoPlan:
        if isinstance(experiment.model, MonteCarloModel):
            return MonteCarloPlan(experiment, stream)
        return (ImportancePlan if experiment.sampling == "importance" else YesNoPlan)(experiment, stream)
