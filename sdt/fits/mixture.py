"""The mixture model: on signal trials, the evidence is N(d′, 1) if attended and N(0, 1) if not."""

import numpy as np
from scipy.special import ndtr

from sdt.arrays import Floats
from sdt.fits.family import FitFamily
from sdt.fits.rate_model import FitParameter


class Mixture(FitFamily):
    """A signal is attended with probability `attention`."""

    kind = "mixture"
    # Near chance the likelihood can have a maximum for each sign of d′.
    parameters = frozendict(d_prime=FitParameter((1.5, -1.5)), attention=FitParameter(0.6, low=0, high=1))

    def compute_yes_rates(self, criterion: Floats, d_prime: Floats, attention: Floats) -> list[Floats]:
        false_alarm_rate = ndtr(-criterion)
        return [false_alarm_rate, attention * ndtr(d_prime - criterion) + (1 - attention) * false_alarm_rate]

    def compute_auc(self, parameters: Floats) -> Floats:
        d_prime, attention = parameters
        return 0.5 + attention * (ndtr(d_prime / np.sqrt(2)) - 0.5)

    def compute_log_slope(self, criteria: Floats, parameters: Floats) -> Floats:
        d_prime, attention = parameters
        return np.log1p(attention * np.expm1(d_prime * (criteria - d_prime / 2)))
