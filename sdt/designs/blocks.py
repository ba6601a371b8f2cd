"""Yes/no trials in separate blocks, one criterion a block, as a person would be run."""

from typing import ClassVar, Literal, Self

from pydantic import model_validator

from sdt.config.experiment import Experiment
from sdt.designs.blocks_plan import BlocksPlan
from sdt.designs.fitted import FittedDesign
from sdt.observers.sequential import SequentialObserver
from sdt.parameters import ConfigKeyError
from sdt.simulation.streams import Stream
lazy from sdt.designs.sequential_blocks import SequentialBlocksPlan


class BlocksDesign(FittedDesign):
    """The trials are divided into blocks, each with one criterion."""

    kind: Literal["blocks"] = "blocks"
    supported_keys: ClassVar = ("signal_probabilities", "payoffs", "fit")
    supports_sequential_observer: ClassVar = True

    @model_validator(mode="after")
    def _validate_lengths(self) -> Self:
        if len({len(values) for values in (self.signal_probabilities, self.payoffs) if values} - {1}) > 1:
            raise ConfigKeyError(
                "payoffs", "needs one matrix for each of signal_probabilities, or one for all"
            )
        return self

    def validate_experiment(self, experiment: Experiment) -> None:
        super().validate_experiment(experiment)
        if self.signal_probabilities and experiment.signal_probability != 0.5:
            raise ConfigKeyError("signal_probability", "does not apply with design.signal_probabilities")
        if experiment.trials < 2 * (block_count := experiment.criterion_count):
            raise ConfigKeyError("trials", f"{block_count} blocks need at least {2 * block_count}")

    def create_plan(self, experiment: Experiment, stream: Stream) -> BlocksPlan:
        is_sequential = isinstance(experiment.observer, SequentialObserver)
        return (SequentialBlocksPlan if is_sequential else BlocksPlan)(experiment, stream)
