"""The problems of a problem set. Each draws its own numbers, and gets its answer from the public API."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import sdt
from sdt.plots.style import number_label
from sdt.teaching.answers import Problem

Rng = np.random.Generator


def _choose_value(rng: Rng, values: Sequence[Any]) -> Any:
    return values[int(rng.integers(len(values)))]


def _create_d_prime_problem(rng: Rng) -> Problem:
    signal, noise = _choose_value(rng, [40, 50, 80]), _choose_value(rng, [100, 125, 200])
    hits, false_alarms = round(signal * rng.uniform(0.6, 0.92)), round(noise * rng.uniform(0.06, 0.4))
    misses, rejections = signal - hits, noise - false_alarms
    table = sdt.yes_no(hits=hits, misses=misses, false_alarms=false_alarms, correct_rejections=rejections)
    # A z table takes rates rounded to two decimals, either way at a tie, and gives each z to ±0.005.
    ties = np.array([-1e-9, 1e-9])
    rounded = sdt.operating_point(
        hit_rate=np.round(hits / signal + ties, 2).repeat(2),
        false_alarm_rate=np.tile(np.round(false_alarms / noise + ties, 2), 2),
    )
    rounding_error = np.abs(rounded.d_prime - table.d_prime).max() + 0.01
    return Problem(
        f"An operator has {hits} hits, {misses} misses, {false_alarms} false alarms and {rejections} correct "
        "rejections. What is her d′?",
        table.d_prime,
        max(0.03, math.ceil(100 * rounding_error) / 100),
        f"H = {hits}/{signal} and F = {false_alarms}/{noise}, and d′ = z(H) − z(F).",
    )


def _create_criterion_problem(rng: Rng) -> Problem:
    hit, false_alarm = rng.integers(55, 96) / 100, rng.integers(4, 45) / 100
    return Problem(
        f"An inspector has a hit rate of {hit:.2f} and a false-alarm rate of {false_alarm:.2f}. "
        "What is his criterion, c?",
        float(sdt.operating_point(hit_rate=hit, false_alarm_rate=false_alarm).criterion),
        0.02,
        "c = −(z(H) + z(F))/2.",
    )


def _create_hit_rate_problem(rng: Rng) -> Problem:
    d_prime, beta = rng.integers(10, 26) / 10, _choose_value(rng, [0.4, 0.5, 0.6, 1.5, 2, 2.5, 3, 4])
    point = sdt.Gaussian(d_prime=d_prime).roc(beta=beta)
    return Problem(
        f"An observer has d′ = {d_prime:g}, and stands where the slope of her ROC is {beta:g}. "
        "What is her hit rate?",
        float(point.hit_rate),
        0.01,
        f"The slope is β, so the threshold is d′/2 + (ln β)/d′ = {point.threshold:.3f}, "
        "and H = Φ(d′ − threshold).",
    )


def _create_optimal_beta_problem(rng: Rng) -> Problem:
    percent = _choose_value(rng, [5, 10, 15, 20, 25, 30, 40])
    miss, false_alarm = 50 * int(rng.integers(3, 19)), 10 * int(rng.integers(2, 13))
    payoffs = sdt.Payoffs(hit=0, correct_rejection=0, miss=-miss, false_alarm=-false_alarm)
    best = float(sdt.optimal_beta(percent / 100, payoffs))
    return Problem(
        f"Of the parts on a line, {percent}% are faulty. A miss costs {miss}, a false alarm costs "
        f"{false_alarm}, and correct answers cost nothing. What is the best β?",
        best,
        0.02 * best,
        f"({100 - percent}/{percent}) × ({false_alarm}/{miss}).",
    )


def _create_precision_problem(rng: Rng) -> Problem:
    inverse_prevalence, hit_percent, false_alarm_percent = (
        _choose_value(rng, [20, 25, 40, 50, 100]),
        rng.integers(75, 99),
        rng.integers(2, 10),
    )
    hits, false_alarms = int(hit_percent), int(false_alarm_percent) * (inverse_prevalence - 1)
    noise_count = 100 * (inverse_prevalence - 1)
    table = sdt.yes_no(
        hits=hits, misses=100 - hits, false_alarms=false_alarms, correct_rejections=noise_count - false_alarms
    )
    return Problem(
        f"One person in {inverse_prevalence} has a disease. A test has a hit rate of {hit_percent / 100:.2f} "
        f"and a false-alarm rate of {false_alarm_percent / 100:.2f}. "
        "What share of the people whom it flags are ill?",
        table.precision,
        0.005,
        f"Among {100 * inverse_prevalence:,} people there are {hits} hits and {false_alarms} false alarms.",
    )


def _create_area_problem(rng: Rng) -> Problem:
    values = rng.choice(np.arange(10, 100), 9, replace=False)
    # A noisy ranking gives the signal trials most of the high values, though seldom all.
    values = values[np.argsort(values + rng.normal(0, 35, 9))]
    noise, signal = rng.permutation(values[:5]), rng.permutation(values[5:])
    truth = [0] * 5 + [1] * 4
    if sdt.auc(truth, [*noise, *signal]) < 0.5:
        # Reflecting the values within 10 to 99 turns the area into its complement.
        noise, signal = 109 - noise, 109 - signal
    area = sdt.auc(truth, [*noise, *signal])
    return Problem(
        f"Four signal trials give evidence of {', '.join(map(str, signal))}. Five noise trials give "
        f"{', '.join(map(str, noise))}. What is the area under their ROC?",
        area,
        0.006,
        f"The signal trial is the higher in {20 * area:.0f} of the 20 pairs.",
    )


def _create_unequal_variance_problem(rng: Rng) -> Problem:
    mean, sigma, threshold = (int(tenths) / 10 for tenths in rng.integers([10, 13, 3], [25, 21, 22]))
    point = sdt.Gaussian(d_prime=mean, sigma=sigma).one_threshold_roc(threshold=threshold)
    apparent = sdt.operating_point(hit_rate=point.hit_rate, false_alarm_rate=point.false_alarm_rate)
    return Problem(
        f"Noise has mean 0 and standard deviation 1. Signal has mean {mean:g} and standard deviation "
        f"{sigma:g}. An observer says yes above {threshold:g}. What d′ does z(H) − z(F) report?",
        float(apparent.d_prime),
        0.03,
        f"z(H) = ({mean:g} − {threshold:g})/{sigma:g} and z(F) = −{threshold:g}.",
    )


def _create_radar_problem(rng: Rng) -> Problem:
    hit, rate = _choose_value(rng, [0.5, 0.6, 0.7, 0.8, 0.9, 0.95]), 10.0 ** -int(rng.integers(4, 9))
    pulses, swerling = int(rng.integers(2, 31)), int(rng.integers(3))
    target = ("steady", "slowly fluctuating", "fast-fluctuating")[swerling]
    return Problem(
        f"A radar adds the powers of {pulses} pulses from a {target} target (Swerling {swerling}). What SNR "
        f"must each pulse have, in dB, for a hit rate of {hit:g} at a false-alarm rate of "
        f"{number_label(rate)}? Use the command “sdt calc”.",
        float(sdt.required_snr_db(hit_rate=hit, false_alarm_rate=rate, pulses=pulses, swerling=swerling)),
        0.1,
        f"sdt calc --pd {hit:g} --pfa {rate:g} --pulses {pulses} --swerling {swerling}",
    )


_GENERATORS: list[Callable[[Rng], Problem]] = [
    _create_d_prime_problem,
    _create_criterion_problem,
    _create_hit_rate_problem,
    _create_optimal_beta_problem,
    _create_precision_problem,
    _create_area_problem,
    _create_unequal_variance_problem,
    _create_radar_problem,
]


def create_problem_set(rng: Rng) -> list[Problem]:
    """Return one problem of each kind, in the order of the lessons."""
    return [generate(rng) for generate in _GENERATORS]
