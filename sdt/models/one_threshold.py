"""Criteria that are fixed on the evidence axis, whatever the likelihood ratio is there."""

import numpy as np
from scipy.special import ndtri

from sdt.arrays import Floats
from sdt.models.base import Model, Rates
from sdt.models.gaussian import Gaussian, NormalPair


class OneThresholdGaussian(Gaussian):
    """A Gaussian model whose statistic is the evidence, although Λ does not increase throughout."""

    @property
    def has_monotonic_ratio(self) -> bool:
        return False

    def statistic(self, evidence: Floats) -> Floats:
        return evidence

    def log_beta_at(self, threshold: Floats) -> Floats:
        return self.log_likelihood_ratio(threshold)

    def rates(self, threshold: Floats) -> Rates:
        points = self.one_threshold_roc(threshold=threshold)
        return points.false_alarm_rate, points.hit_rate, points.miss_rate

    def threshold_for(self, false_alarm_rate: Floats) -> Floats:
        return -ndtri(false_alarm_rate)

    def yes_region(self, threshold: float) -> list[tuple[float, float]]:
        return Model.yes_region(self, threshold)

    def auc(self) -> float:
        return self.one_threshold_auc()


def get_gaussian_parameters(model: Model) -> tuple[float, float] | None:
    """Return d′ and σ, or None if `model` is not Gaussian."""
    return model._signal_moments if isinstance(model, NormalPair) else None


def restrict_to_one_threshold(model: Model) -> Model:
    """Return `model`, or for a Gaussian one whose Λ is not increasing, its `OneThresholdGaussian`."""
    match get_gaussian_parameters(model):
        case d_prime, sigma if d_prime <= 0 or sigma != 1:
            return OneThresholdGaussian(d_prime=d_prime, sigma=sigma)
    return model


def convert_criteria_to_thresholds(model: Model, criteria: list[float]) -> Floats:
    """Return the evidence at which −(z(H) + z(F)) / 2 equals each c, for a Gaussian `model`."""
    parameters = get_gaussian_parameters(model)
    assert parameters is not None
    d_prime, sigma = parameters
    return (2 * sigma * np.array(criteria) + d_prime) / (1 + sigma)
