"""Psychometric functions as rate models: the stimulus levels are the optimizer's fixed criteria."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri

from sdt.arrays import Floats
from sdt.fits.rate_model import FitParameter, RateModel, Rates

MAX_GUESS_RATE, MAX_LAPSE_RATE = 0.7, 0.25
"""The upper bounds of the estimated rates."""


class SigmoidValues(NamedTuple):
    cdf: Floats
    survival: Floats
    density: Floats
    log_density_slope: Floats


class Sigmoid(NamedTuple):
    """A distribution function whose median is 0."""

    evaluate: Callable[[Floats], SigmoidValues]
    invert: Callable[[Floats], Floats]
    uses_log_levels: bool = False


def _evaluate_normal(z: Floats) -> SigmoidValues:
    return SigmoidValues(ndtr(z), ndtr(-z), np.exp(-0.5 * z * z) * (2 * np.pi) ** -0.5, -z)


def _evaluate_logistic(z: Floats) -> SigmoidValues:
    cdf, survival = expit(z), expit(-z)
    return SigmoidValues(cdf, survival, cdf * survival, survival - cdf)


def _evaluate_gumbel(z: Floats) -> SigmoidValues:
    hazard = np.log(2) * np.exp(np.minimum(z, 10))
    survival = np.exp(-hazard)
    return SigmoidValues(-np.expm1(-hazard), survival, hazard * survival, 1 - hazard)


def _invert_gumbel(probability: Floats) -> Floats:
    return np.log(-np.log2(1 - probability))


SIGMOIDS = frozendict(
    normal=Sigmoid(_evaluate_normal, ndtri),
    logistic=Sigmoid(_evaluate_logistic, logit),
    weibull=Sigmoid(_evaluate_gumbel, _invert_gumbel, uses_log_levels=True),
)


class PsychometricModel(RateModel):
    """guess_rate + (1 − guess_rate − lapse_rate)·F(z), where z = exp(log_steepness)·(level − location)."""

    has_fixed_criteria = True

    def __init__(self, function: str, guess_rate: float | None, lapse_rate: float | None) -> None:
        self.function, self.sigmoid = function, SIGMOIDS[function]
        self.parameters = frozendict(
            location=FitParameter(0),
            log_steepness=FitParameter(0, low=-20, high=20),
            guess_rate=_define_rate(guess_rate, min(MAX_GUESS_RATE, 0.95 * (1 - (lapse_rate or 0)))),
            lapse_rate=_define_rate(lapse_rate, min(MAX_LAPSE_RATE, 0.5 * (1 - (guess_rate or 0)))),
        )

    def compute_yes_rates(
        self,
        criterion: Floats,
        location: Floats,
        log_steepness: Floats,
        guess_rate: Floats,
        lapse_rate: Floats,
    ) -> list[Floats]:
        cdf = self.sigmoid.evaluate(np.exp(log_steepness) * (criterion - location)).cdf
        return [guess_rate + (1 - guess_rate - lapse_rate) * cdf]

    def compute_rates(self, criteria: Floats, parameters: Floats) -> Rates:
        location, log_steepness, guess_rate, lapse_rate = parameters
        steepness, amplitude = np.exp(log_steepness), 1 - guess_rate - lapse_rate
        z = steepness * (criteria[None] - location)
        cdf, survival, density, log_density_slope = self.sigmoid.evaluate(z)
        z_gradient = np.array([0 * z - steepness, z])
        cdf_gradient = density * z_gradient
        gradient, hessian = np.zeros((5, *z.shape)), np.zeros((5, 5, *z.shape))
        gradient[1:3], gradient[3], gradient[4] = amplitude * cdf_gradient, survival, -cdf
        hessian[1:3, 1:3] = gradient[1:3, None] * (log_density_slope * z_gradient)
        hessian[1:3, 2] += gradient[1:3]
        hessian[2, 1] = hessian[1, 2]
        hessian[3:, 1:3], hessian[1:3, 3:] = -cdf_gradient, -cdf_gradient[:, None]
        remainder = np.where(z > 0, -lapse_rate - amplitude * survival, guess_rate + amplitude * cdf)
        return Rates(1.0 * (z > 0), remainder, gradient, hessian)

    def compute_distance(self, success_rate: float, *parameters: Floats) -> Floats:
        """Return the level at `success_rate` minus the location; NaN outside the asymptotes."""
        _, log_steepness, guess_rate, lapse_rate = parameters
        cdf = (success_rate - guess_rate) / (1 - guess_rate - lapse_rate)
        return self.sigmoid.invert(np.where((cdf > 0) & (cdf < 1), cdf, np.nan)) * np.exp(-log_steepness)


class ShiftedPsychometricModel(RateModel):
    """`model`, reparameterized so that the location is the level at `success_rate`."""

    has_fixed_criteria = True

    def __init__(self, model: PsychometricModel, success_rate: float) -> None:
        self.model, self.success_rate, self.parameters = model, success_rate, model.parameters

    def compute_yes_rates(self, criterion: Floats, **parameters: Floats) -> list[Floats]:
        distance = self.model.compute_distance(self.success_rate, *parameters.values())
        return self.model.compute_yes_rates(criterion + distance, **parameters)


def _define_rate(value: float | None, high: float) -> FitParameter:
    return FitParameter(high / 10, low=0, high=high) if value is None else FitParameter(value, fixed=True)
