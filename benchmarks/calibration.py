"""Print the slope check's calibration: `python benchmarks/calibration.py [TABLE [FRACTION]]`.

TABLE is power, level, tail, drawn or all. FRACTION scales the number of runs. All four tables take about
five minutes of CPU time.
"""

import sys
from pathlib import Path

import numpy as np
from scipy.special import ndtri

import sdt
from sdt.analysis.slope import check_curve
from sdt.analysis.slope_line import fit_logistic_regression

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from grid_sampling import GridSampler
from true_slopes import compute_true_slope

SIGNIFICANCE = 0.05
FIVE_BETAS = [0.25, 0.5, 1, 2, 4]
BATCH_RUN_COUNT = 100


def build_gaussian(d_prime, sigma=1, **options):
    return {"model": {"kind": "gaussian", "d_prime": d_prime, "sigma": sigma}} | options


STANDARD = build_gaussian(1.5)
POISSON = {"model": {"kind": "poisson", "noise_mean": 2, "signal_mean": 6}}
LAPLACE = {"model": {"kind": "laplace", "shift": 2}}
SWERLING_1 = {"model": {"kind": "radar", "snr_db": 8, "swerling": 1}}
RARE_RATES = {"false_alarm_rates": [1e-3, 1e-6, 1e-9, 1e-12], "sampling": "importance"}

POWER_CASES = {
    "β × 1.1": ({"beta_factor": 1.1}, 5000),
    "β^0.8": ({"beta_exponent": 0.8}, 1500),
    "Criterion noise 0.5": ({"criterion_noise": 0.5}, 7000),
}
LEVEL_RUN_COUNTS = {40: 4000, 2000: 4000, 200_000: 2000, 10**9: 1000}
LEVEL_CASES = {
    "d′ 1.5": STANDARD,
    "d′ 0.1": build_gaussian(0.1),
    "d′ 3, 21 β from 10⁻³ to 10³": build_gaussian(3, betas=np.geomspace(1e-3, 1e3, 21)),
    "d′ 1, σ 1.6": build_gaussian(1, 1.6),
    "2% signals": STANDARD | {"signal_probability": 0.02},
    "Lapses 10%": STANDARD | {"observer": {"lapse_rate": 0.1}},
    "Swerling 0, 10 pulses": {"model": {"kind": "radar", "snr_db": -2, "pulses": 10}},
    "Swerling 1": SWERLING_1,
    "Swerling 4, 4 pulses": {"model": {"kind": "radar", "snr_db": 2, "pulses": 4, "swerling": 4}},
    "CFAR": {"model": {"kind": "cfar", "snr_db": 10, "reference_cells": 8}},
    "Energy": {"model": {"kind": "energy", "snr_db": -4, "samples": 32}},
    "One of 8 signals": {"model": {"kind": "orthogonal", "snr_db": 5, "signals": 8}},
    "Logistic": {"model": {"kind": "logistic", "shift": 2.5}},
    "Laplace": LAPLACE,
    "Poisson 2 and 6": POISSON,
    "Poisson 0.1 and 3": {"model": {"kind": "poisson", "noise_mean": 0.1, "signal_mean": 3}},
}
CFAR = {"kind": "cfar", "snr_db": 10, "reference_cells": 8}
RADAR_MODELS = {
    "greatest-of CFAR": CFAR | {"method": "greatest_of"},
    "smallest-of CFAR": CFAR | {"method": "smallest_of"},
    "ordered-statistic CFAR": CFAR | {"method": "ordered_statistic", "rank": 6},
    "CFAR, 4 pulses, Swerling 0": CFAR | {"snr_db": 2, "pulses": 4, "swerling": 0},
    "CFAR, 2 interferers": CFAR | {"interferers": 2, "interferer_snr_db": 8},
    "CFAR at a clutter edge": CFAR | {"clutter_cells": 5, "clutter_edge_db": 10},
    "CFAR in K clutter": CFAR | {"clutter_shape": 3},
    "3 of 5 pulses": {
        "kind": "radar",
        "snr_db": 1,
        "pulses": 5,
        "integration": "binary",
        "required_detections": 3,
    },
    "known phase": {"kind": "radar", "snr_db": 1, "integration": "coherent", "phase": "known"},
    "K clutter": {"kind": "radar", "snr_db": 8, "swerling": 1, "clutter_shape": 1.5},
    "ideal receiver of 32 signals": {"kind": "orthogonal", "snr_db": 5, "signals": 32, "rule": "ideal"},
}
DRAWN_CASES = [
    ("Ideal", STANDARD, 2000, 1000),
    ("Ideal", STANDARD, 200_000, 500),
    ("Ideal, Swerling 1", SWERLING_1, 200_000, 300),
    ("Ideal, Laplace", LAPLACE, 200_000, 300),
    ("Ideal, Poisson 2 and 6", POISSON, 200_000, 300),
    (
        "Ideal, importance to 10⁻¹², 13 dB",
        {"model": {"kind": "radar", "snr_db": 13}} | RARE_RATES,
        50_000,
        300,
    ),
    ("Ideal, importance to 10⁻¹², d′ 2", build_gaussian(2) | RARE_RATES, 50_000, 300),
    *((f"Ideal, {name}", {"model": model}, 50_000, 200) for name, model in RADAR_MODELS.items()),
    ("Lapses 10%", STANDARD | {"observer": {"lapse_rate": 0.1}}, 200_000, 300),
    ("β × 1.1", STANDARD | {"observer": {"beta_factor": 1.1}}, 200_000, 300),
    ("β^0.6", STANDARD | {"observer": {"beta_exponent": 0.6}}, 200_000, 300),
    ("Criterion noise 1", STANDARD | {"observer": {"criterion_noise": 1}}, 200_000, 200),
    ("Criterion noise 0.3, Poisson 2 and 6", POISSON | {"observer": {"criterion_noise": 0.3}}, 200_000, 200),
    ("Believes σ is 1, not 1.6", build_gaussian(1, 1.6, observer={"belief": {"sigma": 1}}), 200_000, 200),
]


def scale_run_count(run_count, fraction):
    return max(round(run_count * fraction), 1)


def print_row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def print_header(*cells):
    print(f"\n| {' | '.join(cells)} |\n|{'---|' * len(cells)}")


def simulate_p_values(rng, case, trials, run_count):
    """Return two rows of p-values from multinomial counts: the check's, and those of Cox's test."""
    sampler, batches = GridSampler(trials=trials, **case), []
    for start in range(0, run_count, BATCH_RUN_COUNT):
        counts = sampler.draw_counts(rng, min(BATCH_RUN_COUNT, run_count - start))
        offset = np.full(len(counts.signal), np.log(counts.signal_trials / counts.noise_trials))
        steps = np.flatnonzero((counts.signal + counts.noise).any(axis=0))
        _, _, gain = fit_logistic_regression(
            sampler.grid.step_log_betas[steps], counts.signal[:, steps], counts.noise[:, steps], offset
        )
        batches.append([[check.p_value for check in check_curve(sampler.grid, counts)], np.exp(-gain)])
    return np.concatenate(batches, axis=1)


def print_power_table(rng, fraction):
    """Interpolate the trial count for 95% power, whose normal deviate is near linear in √trials."""
    print_header("Observer", "Trials for 95% power", "With Cox's test")
    run_count = scale_run_count(4000, fraction)
    for name, (observer, typical_trials) in POWER_CASES.items():
        trial_counts = np.round(typical_trials * np.geomspace(0.5, 2, 7))
        case = STANDARD | {"observer": observer}
        p_values = np.array([simulate_p_values(rng, case, trials, run_count) for trials in trial_counts])
        deviates = ndtri(((p_values < SIGNIFICANCE).sum(axis=2) + 0.5) / (run_count + 1))
        roots = [
            np.interp(ndtri(0.95), np.sort(x), np.sqrt(trial_counts), np.nan, np.nan) for x in deviates.T
        ]
        print_row(name, *(f"{float(f'{root**2:.2g}'):,.0f}" for root in roots))


def print_level_table(rng, fraction):
    print_header("Ideal observer", *(f"{trials:,} trials" for trials in LEVEL_RUN_COUNTS))
    for name, case in LEVEL_CASES.items():
        rates = (
            (simulate_p_values(rng, case, trials, scale_run_count(count, fraction)) < SIGNIFICANCE).mean(
                axis=1
            )
            for trials, count in LEVEL_RUN_COUNTS.items()
        )
        print_row(name, *(f"{actual:.1%} ({cox:.1%})" for actual, cox in rates))


def print_tail_table(rng, fraction):
    levels, run_count = (1e-2, 1e-3, 1e-4, 1e-5), scale_run_count(100_000, fraction)
    print_header("Ideal observer", "Trials", *(f"p < {level:.5f}".rstrip("0") for level in levels))
    print_row("Exact test, expected", "", *(f"{level * run_count:,g}" for level in levels))
    for name, trials in (("d′ 1.5", 200), ("Poisson 2 and 6", 2000)):
        p_values, _ = simulate_p_values(rng, LEVEL_CASES[name], trials, run_count)
        print_row(name, f"{trials:,}", *(f"{(p_values < level).sum():,}" for level in levels))


def format_coverage(intervals, true_values):
    is_covered = [x[0] <= value <= x[1] for x, value in zip(intervals, true_values, strict=True) if x]
    return f"{np.mean(is_covered):.1%}" if len(is_covered) >= 50 else "–"


def format_line_coverage(conditions, observer, name):
    """Only an observer without criterion noise or a wrong belief has a true factor and exponent."""
    if observer.keys() & {"criterion_noise", "belief"}:
        return "–"
    intervals = [condition["measures"][name]["interval"] for condition in conditions]
    return format_coverage(intervals, [observer.get(name, 1)] * len(intervals))


def format_slope_coverage(points, model, observer):
    sides = [point.get(side) for point in points for side in ("lower_side", "upper_side")]
    measured = [point for point in (*points, *sides) if point and point["slope_interval"]]
    betas = [point["beta"] for point in measured]
    true_slopes = {beta: compute_true_slope(model, observer, beta) for beta in set(betas)}
    return format_coverage([point["slope_interval"] for point in measured], map(true_slopes.get, betas))


def print_drawn_table(_, fraction):
    verdicts = "Inconsistent", "Consistent"
    print_header("Observer", "Trials", "Seeds", *verdicts, "Slope", "Factor", "Exponent", "Off the curve")
    for name, case, trials, seed_count in DRAWN_CASES:
        seeds = range(1, scale_run_count(seed_count, fraction) + 1)
        criteria = {} if "false_alarm_rates" in case else {"betas": FIVE_BETAS}
        result = sdt.run(case | criteria | {"trials": trials, "sweep": {"seed": seeds}})
        conditions, observer = result.conditions, case.get("observer", {})
        print_row(
            name,
            f"{trials:,}",
            f"{len(seeds):,}",
            *(
                f"{np.mean([row['verdict'] == verdict.lower() for row in conditions]):.1%}"
                for verdict in verdicts
            ),
            format_slope_coverage(result.points, case["model"], observer),
            *(format_line_coverage(conditions, observer, key) for key in ("beta_factor", "beta_exponent")),
            f"{np.mean([not row['on_curve'] for row in conditions]):.1%}",
        )


TABLES = {
    "power": print_power_table,
    "level": print_level_table,
    "tail": print_tail_table,
    "drawn": print_drawn_table,
}


def main(table="all", fraction="1"):
    for name in TABLES if table == "all" else [table]:
        TABLES[name](np.random.default_rng(1), float(fraction))


if __name__ == "__main__":
    main(*sys.argv[1:])
