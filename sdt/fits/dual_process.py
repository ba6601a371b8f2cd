"""The dual-process model: a high threshold added to equal-variance Gaussian evidence."""

import numpy as np
from scipy.special import ndtr

from sdt.arrays import Floats
from sdt.fits.family import FitFamily
from sdt.fits.rate_model import FitParameter


class DualProcess(FitFamily):
    """A signal is recollected with probability `recollection`, and otherwise judged by familiarity, d′."""

    kind = "dual_process"
    parameters = frozendict(d_prime=FitParameter(1), recollection=FitParameter(0.2, low=0, high=1))

    def compute_yes_rates(self, criterion: Floats, d_prime: Floats, recollection: Floats) -> list[Floats]:
        return [ndtr(-criterion), recollection + (1 - recollection) * ndtr(d_prime - criterion)]

    def compute_auc(self, parameters: Floats) -> Floats:
        d_prime, recollection = parameters
        return recollection + (1 - recollection) * ndtr(d_prime / np.sqrt(2))

    def compute_log_slope(self, criteria: Floats, parameters: Floats) -> Floats:
        d_prime, recollection = parameters
        return np.log1p(-recollection) + d_prime * (criteria - d_prime / 2)
