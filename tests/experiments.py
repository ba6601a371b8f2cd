"""Small experiments, and the tolerances of seeded statistical tests."""

import json

import numpy as np
from scipy import stats

import sdt

FIVE_BETAS = [0.25, 0.5, 1, 2, 4]
GAUSSIAN = {"kind": "gaussian", "d_prime": 1.5}
POISSON = {"kind": "poisson", "noise_mean": 2, "signal_mean": 6}

# A correct program fails a statistical test this rarely, whatever the seed.
FALSE_FAILURE_RATE = 1e-4
Z = stats.norm.isf(FALSE_FAILURE_RATE / 2)


def build_experiment(**keys):
    sets_criteria = keys.keys() & {"false_alarm_rates", "design"}
    return (
        {"seed": 1, "trials": 20_000, "model": GAUSSIAN}
        | ({} if sets_criteria else {"betas": FIVE_BETAS})
        | keys
    )


def run_condition(**keys):
    return sdt.run(build_experiment(**keys)).conditions[0]


def run_seeds(seeds, **keys):
    return sdt.run(build_experiment(**keys, sweep={"seed": range(1, seeds + 1)})).conditions


def is_rate_at_most(count, runs, rate):
    return stats.binom.sf(count - 1, runs, rate) > FALSE_FAILURE_RATE


def is_rate_at_least(count, runs, rate):
    return stats.binom.cdf(count, runs, rate) > FALSE_FAILURE_RATE


def is_near_rate(count, trials, rate):
    return (
        stats.binomtest(int(count), int(trials), float(np.clip(rate, 0, 1))).pvalue > FALSE_FAILURE_RATE / 10
    )


def write_toml(path, table):
    def format_value(item):
        if isinstance(item, dict):
            return "{" + ", ".join(f'"{key}" = {format_value(inner)}' for key, inner in item.items()) + "}"
        return f"[{', '.join(map(format_value, item))}]" if isinstance(item, list) else json.dumps(item)

    path.write_text(
        "".join(f"{key} = {format_value(item)}\n" for key, item in table.items()), encoding="utf-8"
    )
    return path
