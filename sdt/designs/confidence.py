"""Yes/no responses with confidence ratings, drawn from the model that defines meta-d′."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
from pydantic import Field
from scipy.special import log_ndtr, ndtri_exp

from sdt.arrays import Floats
from sdt.config.design import Design
from sdt.config.experiment import Experiment
from sdt.designs.plan import Estimates, Row
from sdt.designs.ratings import RatingScalePlan, reject_unusable_ratings
from sdt.fits import fit_meta_d_prime
from sdt.models.one_threshold import get_gaussian_parameters
from sdt.parameters import ConfigKeyError, Number
from sdt.simulation.execution import Totals
from sdt.simulation.streams import Stream
from sdt.simulation.trials import YesNoTrials

_MAX_CRITERION_COUNT = 23
"""That of 12 confidence levels, which is the most for which `analyze` fits meta-d′."""


class ConfidenceDesign(Design):
    """The middle criterion decides yes or no, and the others are the boundaries of confidence. Confidence is
    drawn, given the response, from an equal-variance Gaussian model with meta-d′ = M-ratio × d′.
    """

    kind: Literal["confidence"] = "confidence"
    m_ratio: Number = Field(
        default=1.0, ge=-10, le=10, description="Meta-d′ / d′. At 0, confidence does not predict accuracy."
    )

    def validate_experiment(self, experiment: Experiment) -> None:
        parameters = get_gaussian_parameters(experiment.model)
        if parameters is None or parameters[1] != 1:
            raise ConfigKeyError("model", "the confidence design needs Gaussian evidence with sigma = 1")
        if not experiment.observer.has_known_slope or experiment.observer.lapse_rate:
            raise ConfigKeyError(
                "observer", "in the confidence design, only beta_factor and beta_exponent apply"
            )
        count = len(set(experiment.criterion_values))
        if count not in range(3, _MAX_CRITERION_COUNT + 1, 2):
            raise ConfigKeyError(
                experiment.criterion_key,
                f"the confidence design needs an odd number of distinct criteria from 3 to "
                f"{_MAX_CRITERION_COUNT}, not {count:,}: the middle one decides yes or no",
            )

    def validate_cell(self, experiment: Experiment) -> None:
        if _get_d_prime(experiment) == 0:
            raise ConfigKeyError("model", "the confidence design needs d′ ≠ 0, as the M-ratio divides by it")
        reject_unusable_ratings(experiment)

    def create_plan(self, experiment: Experiment, stream: Stream) -> ConfidencePlan:
        return ConfidencePlan(experiment, stream, self.m_ratio)


def _get_d_prime(experiment: Experiment) -> float:
    """Return the signal's mean score. The likelihood-ratio rule does not depend on the sign of d′."""
    parameters = get_gaussian_parameters(experiment.model)
    assert parameters is not None
    return parameters[0] if experiment.has_fixed_thresholds else abs(parameters[0])


@dataclass(frozen=True)
class ConfidenceTrials(YesNoTrials):
    """The evidence decides each score's side of `response_threshold`, and a second draw its distance."""

    response_threshold: float = field(kw_only=True)
    confidence_mean: float = field(kw_only=True)
    """The mean of the second draw relative to `response_threshold`, before truncation to that side."""

    def draw(self, rng: np.random.Generator, size: int) -> dict[str, Floats]:
        columns = super().draw(rng, size)
        is_yes = columns["score"] > self.response_threshold
        signs: Floats = np.where(is_yes, 1.0, -1.0)
        log_masses: Floats = np.where(is_yes, log_ndtr(self.confidence_mean), log_ndtr(-self.confidence_mean))
        # Inverse transform sampling: the logarithm of a uniform variable is minus an exponential one.
        deviates: Floats = ndtri_exp(log_masses - rng.standard_exponential(size))
        return columns | {"score": self.response_threshold + self.confidence_mean - signs * deviates}


class ConfidencePlan(RatingScalePlan):
    def __init__(self, experiment: Experiment, stream: Stream, m_ratio: float) -> None:
        super().__init__(experiment, stream)
        self.d_prime, self.m_ratio = _get_d_prime(experiment), m_ratio
        self.level_count = (len(self.boundary_indices) + 1) // 2

    def create_batch(self, stream: Stream, size: int, run_count: int, *, signal: bool) -> YesNoTrials:
        thresholds = self.criteria.thresholds
        threshold = float(thresholds[self.boundary_indices[self.level_count - 1]])
        # Scaling both class means about the threshold keeps c / d′ constant, as the fit assumes.
        mean = self.m_ratio * (self.d_prime * signal - threshold)
        arguments = self.responder, stream, size, run_count, signal, thresholds
        return ConfidenceTrials(*arguments, response_threshold=threshold, confidence_mean=mean)

    def iter_trial_columns(self) -> Iterator[Row]:
        for columns in super().iter_trial_columns():
            offsets = columns["rating"] - self.level_count
            is_yes = offsets > 0
            confidence = np.where(is_yes, offsets, 1 - offsets)
            yield columns | {"response": is_yes.view(np.int8), "confidence": confidence}

    @cached_property
    def theory(self) -> dict[str, float | None]:
        return {"d_prime": self.d_prime, "meta_d_prime": self.m_ratio * self.d_prime, "m_ratio": self.m_ratio}

    def estimate_measures(self, totals: Totals) -> dict[str, Estimates]:
        counts = self.count_ratings(totals)
        fit = fit_meta_d_prime(noise=counts["noise"], signal=counts["signal"])
        return {name: Estimates(getattr(fit, name), getattr(fit, f"{name}_interval")) for name in self.theory}
