"""The power of a within-subject contrast."""

from functools import partial

import numpy as np
from harness import Case

import sdt

PARTICIPANT_COUNT, CELL_COUNT, TRIAL_COUNT = 24, 2, 200


def draw_evidence(run_count):
    """The floor: one normal number a trial from NumPy's default generator, with no response or analysis."""
    rng = np.random.default_rng(1)
    for _ in range(run_count):
        rng.normal(1.5, 1, (PARTICIPANT_COUNT, CELL_COUNT, TRIAL_COUNT))


def build_calls(run_count):
    ours = partial(sdt.power, "within_subjects", runs=run_count, workers=1)
    return ours, {"drawing the trials": partial(draw_evidence, run_count)}


CASES = [Case("Power of a paired contrast, 24 participants × 2 × 200 trials", build_calls, 1000, 1 / 10)]
