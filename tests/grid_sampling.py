"""Multinomial counts on the simulator's grid of criteria, which cost the same for any number of trials."""

import numpy as np
from scipy.special import ndtr

from sdt.analysis.slope import GridCounts
from sdt.models.catalog import MODELS
from sdt.observers.base import Observer
from sdt.observers.responder import Responder
from sdt.simulation.criterion_grid import build_criterion_grid
from sdt.simulation.streams import Stream


class GridSampler:
    """Step probabilities come from the model's tails. Criterion noise needs an equal-variance Gaussian."""

    def __init__(self, model, trials, *, betas=(0.25, 0.5, 1, 2, 4), signal_probability=0.5, observer=None):
        model, observer = MODELS.get_class(model["kind"])(**model), Observer(**observer or {})
        self.signal_trials = max(round(trials * signal_probability), 1)
        self.noise_trials = int(trials) - self.signal_trials
        responder = Responder.from_observer(model, observer)
        self.grid = build_criterion_grid(
            responder, np.log(betas), self.noise_trials, self.signal_trials, Stream().derive_child("pilot")
        )
        log_betas = np.log(observer.beta_factor) + observer.beta_exponent * self.grid.log_betas
        if observer.criterion_noise:
            mean, deviation = model.d_prime**2 / 2, np.hypot(model.d_prime, observer.criterion_noise)
            false_alarm, hit = ndtr((np.array([[-mean], [mean]]) - log_betas) / deviation)
            miss = 1 - hit
        else:
            false_alarm, hit, miss = model.rates(np.maximum.accumulate(model.threshold(log_betas)))
        signal = np.where(hit[1:] < 0.5, -np.diff(hit), np.diff(miss))
        self.probabilities = np.maximum([signal, -np.diff(false_alarm)], 0) * (1 - observer.lapse_rate)

    def compute_expected_counts(self):
        signal, noise = self.probabilities[:, None]
        totals = self.signal_trials, self.noise_trials
        return GridCounts(signal * totals[0], noise * totals[1], *totals)

    def draw_counts(self, rng, run_count):
        totals = self.signal_trials, self.noise_trials
        signal, noise = (
            rng.multinomial(total, np.r_[steps / max(steps.sum(), 1), 0], run_count)[:, :-1].astype(float)
            for total, steps in zip(totals, self.probabilities, strict=True)
        )
        return GridCounts(signal, noise, *totals)
