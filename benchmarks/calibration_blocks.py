"""Print the calibration of obtained β: `python benchmarks/calibration_blocks.py [FRACTION]`.

FRACTION scales the number of simulated sets and studies. The full run takes about three minutes of CPU time.
"""

import sys
from pathlib import Path
from time import process_time

import numpy as np

import sdt
from sdt.fits.group_bias import estimate_group_bias

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from block_studies import FIVE_PRIORS, THREE_PRIORS, draw_blocks

SET_COUNT, STUDY_COUNT = 2000, 1000
PRIORS = {3: THREE_PRIORS, 5: FIVE_PRIORS}
DESIGNS = [(3, 80), (5, 60), (3, 400), (5, 400), (3, 10**4), (3, 10**6)]
IDEAL_OBSERVERS = {
    "σ = 1": {},
    "σ = 1.15": {"sigma": 1.15},
    "σ = 1.3": {"sigma": 1.3},
    "σ = 1.3, one threshold": {"sigma": 1.3, "rule": "threshold"},
    "σ = 1.3, d′ = 1": {"sigma": 1.3, "d_prime": 1},
}
VARYING_BIAS = {"exponent_sd": 0.2, "log_factor_sd": 0.3}
GROUP_CASES = [
    (24, 3, 80, "σ = 1.25", {"sigma": 1.25}),
    (100, 3, 80, "σ = 1", {}),
    (100, 3, 80, "σ = 1.3", {"sigma": 1.3}),
    (40, 5, 60, "σ = 1", {}),
    (100, 5, 60, "σ = 1", {}),
    (20, 5, 60, "σ = 1.3", {"sigma": 1.3}),
    (100, 5, 60, "σ = 1.3", {"sigma": 1.3}),
    (100, 5, 60, "σ = 1.3, one threshold", {"sigma": 1.3, "rule": "threshold"}),
    (20, 3, 400, "σ = 1.25", {"sigma": 1.25}),
    (100, 3, 400, "σ = 1.3", {"sigma": 1.3}),
    (24, 3, 80, "σ = 1.25, varying bias", {"sigma": 1.25} | VARYING_BIAS),
    (100, 5, 60, "σ = 1.15, varying bias", {"sigma": 1.15} | VARYING_BIAS),
    (24, 3, 80, "σ = 1.25, exponent 0.6", {"sigma": 1.25, "exponent": 0.6}),
    (2, 3, 400, "σ = 1.25, varying bias", {"sigma": 1.25} | VARYING_BIAS),
    (6, 3, 80, "σ = 1.25, varying bias", {"sigma": 1.25} | VARYING_BIAS),
    (12, 3, 10**4, "σ = 1.25, varying bias", {"sigma": 1.25} | VARYING_BIAS),
    (100, 5, 60, "σ = 1.2, d′ = 2.5", {"sigma": 1.2, "d_prime": 2.5}),
    (100, 5, 60, "σ = 1.3, d′ = 1", {"sigma": 1.3, "d_prime": 1}),
]


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*names):
    print()
    print_row(*names)
    print("|" + "---|" * len(names))


def compute_coverage(intervals, value):
    """Return the fraction of the finite intervals that contain `value`."""
    low, high = intervals[np.isfinite(intervals[:, 0])].T
    return np.mean((low <= value) & (value <= high))


def print_verdict_table(rng, set_count):
    print_header("Blocks × trials", *IDEAL_OBSERVERS)
    for block_count, trials in DESIGNS:
        verdicts = (
            sdt.obtained_beta(**draw_blocks(rng, set_count, PRIORS[block_count], trials, **options)).verdict
            for options in IDEAL_OBSERVERS.values()
        )
        print_row(
            f"{block_count} × {trials:,}", *(f"{np.mean(row == 'inconsistent'):.1%}" for row in verdicts)
        )


def print_precision_table(rng, set_count):
    print_header(
        "Blocks × trials", "Model", "Has a fit", "Error: exponent", "ln factor", "d′", "`inconsistent`"
    )
    for block_count, trials in DESIGNS[:4]:
        blocks = draw_blocks(rng, set_count, PRIORS[block_count], trials, exponent=0.6, d_prime_sd=0)
        for model in ("unequal_variance", "equal_variance"):
            result = sdt.obtained_beta(**blocks, model=model)
            errors = result.exponent - 0.6, result.power_law[:, 1], result.fit.d_prime - 1.5
            print_row(
                f"{block_count} × {trials}",
                f"`{model}`",
                f"{np.mean(result.fit.finite):.0%}",
                *(f"{np.nanmedian(np.abs(error)):.2f}" for error in errors),
                f"{np.mean(result.verdict == 'inconsistent'):.0%}",
            )


def print_group_table(rng, study_count):
    names = "Exponent", "Covers", "Excludes 1", "Factor", "Covers", "No factor", "ms"
    print_header("Participants", "Blocks × trials", "Observers", *names)
    for participant_count, block_count, trials, label, options in GROUP_CASES:
        design = participant_count, PRIORS[block_count], trials
        studies = [draw_blocks(rng, *design, **options) for _ in range(study_count)]
        start = process_time()
        results = [estimate_group_bias(**study) for study in studies]
        milliseconds = 1000 * (process_time() - start) / study_count
        exponents, exponent_intervals, factors, factor_intervals = (
            np.array([getattr(result, name) for result in results])
            for name in ("exponent", "exponent_interval", "factor", "factor_interval")
        )
        print_row(
            participant_count,
            f"{block_count} × {trials:,}",
            label,
            f"{np.nanmean(exponents):.3f}",
            f"{compute_coverage(exponent_intervals, options.get('exponent', 1)):.1%}",
            f"{1 - compute_coverage(exponent_intervals, 1):.0%}",
            f"{np.exp(np.nanmean(np.log(factors))):.3f}",
            f"{compute_coverage(factor_intervals, 1):.1%}",
            f"{np.isnan(factors).mean():.0%}",
            f"{milliseconds:.0f}",
        )


if __name__ == "__main__":
    fraction = float(sys.argv[1]) if len(sys.argv) > 1 else 1
    generator = np.random.default_rng(1)
    print_verdict_table(generator, round(SET_COUNT * fraction))
    print_precision_table(generator, round(SET_COUNT * fraction))
    print_group_table(generator, round(STUDY_COUNT * fraction))
