"""The slope check on recorded likelihood ratios."""

from functools import partial

import numpy as np
from harness import Case
from llreval.quick_eval import scoreslabels_2_eer_cllr_mincllr

from sdt.analysis.likelihood_ratios import check_slope


def build_calls(kind, size):
    """Ours gives the verdict and the fitted line as well as the three measures that the peer gives."""
    rng = np.random.default_rng(size)
    truth = (rng.random(size) < (0.01 if kind == "1% prevalence" else 0.5)).astype(int)
    scores = 1.5 * rng.normal(1.5 * truth - 0.75)
    if kind == "heavy ties":
        scores = scores.round(1)
    peers = {"llreval": partial(scoreslabels_2_eer_cllr_mincllr, scores, truth)}
    return partial(check_slope, truth, scores), peers


CASES = [
    Case(f"Slope check and Cllr, {kind}", partial(build_calls, kind), 10**6, 4)
    for kind in ("distinct", "heavy ties", "1% prevalence")
]
