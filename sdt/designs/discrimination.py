"""Same–different, ABX and oddity trials. Noise and signal stand for the two stimuli."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from sdt.analysis.discrimination import measure_discrimination
from sdt.arrays import Floats
from sdt.config.experiment import Experiment
from sdt.designs.summed import TrialDesign
from sdt.models.base import Model
from sdt.models.tasks import Strategy, compute_difference_criterion, proportion_correct
from sdt.observers.responder import Responder
from sdt.parameters import ConfigKeyError

Integers = NDArray[np.integer]


def _get_d_prime(model: Model) -> float:
    return float(getattr(model, "d_prime", np.nan))


class DiscriminationDesign(TrialDesign):
    kind: Any
    strategy: Strategy = Field(
        description="`independent` knows both means. `differencing` uses only the differences within a trial."
    )

    @abstractmethod
    def draw_stimuli(self, rng: np.random.Generator, size: int) -> tuple[Integers, Integers]:
        """Return the stimuli, 0 or 1 by interval and trial, and each trial's correct response."""

    @abstractmethod
    def choose_responses(self, evidence: Floats, d_prime: float) -> Any:
        """Return each trial's response. `evidence` is centred midway between the means."""

    @property
    def response_count(self) -> int:
        return 2

    def validate_experiment(self, experiment: Experiment) -> None:
        model, observer = experiment.model, experiment.observer
        if not hasattr(model, "d_prime") or getattr(model, "sigma", 1) != 1:
            raise ConfigKeyError("model", f"the {self.kind} design needs Gaussian evidence with sigma = 1")
        if not observer.has_known_slope:
            raise ConfigKeyError(
                "observer",
                f"in the {self.kind} design, design.strategy is the decision rule: only lapse_rate applies",
            )

    def draw_trials(self, responder: Responder, rng: np.random.Generator, size: int) -> dict[str, Any]:
        stimuli, correct_responses = self.draw_stimuli(rng, size)
        evidence, d_prime = np.empty(stimuli.shape), _get_d_prime(responder.model)
        for signal in (False, True):
            is_stimulus = stimuli == signal
            evidence[is_stimulus] = responder.model.draw(rng, int(is_stimulus.sum()), signal=signal)
        responses = self.choose_responses(evidence - d_prime / 2, d_prime).astype(np.int8)
        if lapse_rate := responder.observer.lapse_rate:
            lapses = np.flatnonzero(rng.random(size) < lapse_rate)
            responses[lapses] = rng.integers(self.response_count, size=len(lapses))
        return (
            {"stimulus": correct_responses}
            | {f"evidence_{number}": values for number, values in enumerate(evidence, start=1)}
            | {"response": responses, "correct": (responses == correct_responses).view(np.int8)}
        )

    def estimate_measures(self, sums: Mapping[str, Floats], trial_count: int) -> dict[str, tuple[Any, Any]]:
        result = measure_discrimination(
            correct=sums["correct"], trials=trial_count, task=self.kind, strategy=self.strategy
        )
        return {
            "proportion_correct": (result.proportion_correct, result.proportion_correct_interval),
            "d_prime": (result.d_prime, result.d_prime_interval),
        }

    def compute_theory(self, model: Model) -> dict[str, float]:
        d_prime = abs(_get_d_prime(model))
        accuracy = proportion_correct(d_prime, task=self.kind, strategy=self.strategy)
        return {"proportion_correct": float(accuracy), "d_prime": d_prime}


class SameDifferentDesign(DiscriminationDesign):
    """The observer reports whether two stimuli differ (1) or are the same (0)."""

    kind: Literal["same_different"] = "same_different"

    def draw_stimuli(self, rng: np.random.Generator, size: int) -> tuple[Integers, Integers]:
        stimuli = rng.integers(2, size=(2, size), dtype=np.int8)
        return stimuli, stimuli[0] ^ stimuli[1]

    def choose_responses(self, evidence: Floats, d_prime: float) -> Any:
        first, second = evidence
        if self.strategy == "independent":
            return first * second < 0
        return np.abs(first - second) > compute_difference_criterion(d_prime)


class AbxDesign(DiscriminationDesign):
    """The observer reports whether the third stimulus matches the first (0) or the second (1)."""

    kind: Literal["abx"] = "abx"

    def draw_stimuli(self, rng: np.random.Generator, size: int) -> tuple[Integers, Integers]:
        first, third = rng.integers(2, size=(2, size), dtype=np.int8)
        return np.array([first, 1 - first, third]), first ^ third

    def choose_responses(self, evidence: Floats, d_prime: float) -> Any:
        first, second, third = evidence
        midpoint = 0 if self.strategy == "independent" else (first + second) / 2
        return (second - first) * (third - midpoint) > 0


class OddityDesign(DiscriminationDesign):
    """The observer reports which of three stimuli (0, 1 or 2) differs from the other two."""

    kind: Literal["oddity"] = "oddity"

    @property
    def response_count(self) -> int:
        return 3

    def draw_stimuli(self, rng: np.random.Generator, size: int) -> tuple[Integers, Integers]:
        odd_indices, common = (
            rng.integers(3, size=size, dtype=np.int8),
            rng.integers(2, size=size, dtype=np.int8),
        )
        return common ^ (np.arange(3)[:, None] == odd_indices), odd_indices

    def choose_responses(self, evidence: Floats, d_prime: float) -> Any:
        # The likelihood of each position rises with its distance from half the sum.
        divisor = 2 if self.strategy == "independent" else 3
        return np.abs(evidence - evidence.sum(axis=0) / divisor).argmax(axis=0)
