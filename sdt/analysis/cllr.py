"""Cllr, its minimum and the equal error rate, from each class's sorted log likelihood ratios."""

from math import log

import numpy as np
from scipy.special import entr

from sdt.analysis.curve import find_upper_hull
from sdt.analysis.ranking import CHUNK_SIZE
from sdt.arrays import Floats


def compute_cllr(noise: Floats, signal: Floats) -> float:
    """Return the mean of the two classes' mean log loss in bits, at a prior of ½."""
    noise_errors, signal_errors = noise[noise.searchsorted(0) :], signal[: signal.searchsorted(0)]
    # ln(1 + exp(x)) = max(x, 0) + ln(1 + exp(−|x|)), which is several times as fast as np.logaddexp.
    with np.errstate(over="ignore"):
        noise_loss = noise_errors.sum() + _sum_symmetric_loss(noise)
        signal_loss = _sum_symmetric_loss(signal) - signal_errors.sum()
        return float(noise_loss / len(noise) + signal_loss / len(signal)) / log(4)


def _sum_symmetric_loss(scores: Floats) -> float:
    chunks = (scores[start : start + CHUNK_SIZE] for start in range(0, len(scores), CHUNK_SIZE))
    # Factors are at most 2, so a product of 512 stays finite and needs only one logarithm.
    products = (np.multiply.reduceat(1 + np.exp(-np.abs(x)), np.arange(0, len(x), 512)) for x in chunks)
    return sum(np.log(values).sum() for values in products)


def compute_hull_rates(noise: Floats, signal: Floats) -> tuple[Floats, Floats]:
    """Return the false-alarm and hit rates at the vertices of the ROC's convex hull, ascending."""
    # A stable sort merges two ascending runs in linear time, and puts signal before noise in a tie.
    is_signal = np.concatenate([signal, noise]).argsort(kind="stable") < len(signal)
    # A vertex can only be where a run of noise scores ends and a run of signal scores starts.
    run_starts = np.flatnonzero(np.diff(is_signal, prepend=False, append=False))
    signal_lengths = run_starts[1::2] - run_starts[::2]
    hits = np.r_[0, signal_lengths[::-1].cumsum(), len(signal)]
    false_alarms = np.r_[0, len(is_signal) - run_starts[-2::-2] - hits[1:-1], len(noise)]
    vertices = find_upper_hull(false_alarms, hits)
    return false_alarms[vertices] / len(noise), hits[vertices] / len(signal)


def compute_min_cllr(false_alarm_rates: Floats, hit_rates: Floats) -> float:
    """Return Cllr after isotonic calibration, which gives each side of the hull its slope as the ratio."""
    noise, signal = np.diff(false_alarm_rates), np.diff(hit_rates)
    return float((entr(noise) + entr(signal) - entr(noise + signal)).sum()) / log(4)


def compute_equal_error_rate(false_alarm_rates: Floats, hit_rates: Floats) -> float:
    """Return the rate at which the hull has as many false alarms as misses."""
    return float(np.interp(1, false_alarm_rates + hit_rates, false_alarm_rates))
