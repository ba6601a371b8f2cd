"""Thresholds for design false-alarm rates, estimated as order statistics of separate noise trials."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import bdtr

from sdt.arrays import Floats
from sdt.observers.responder import Responder
from sdt.simulation.streams import Stream
from sdt.simulation.trials import BLOCK_SIZE, YesNoTrials

MAX_TAIL_COUNT = 2**20
"""A rate's noise trials are limited to give this many scores above its threshold, which bounds memory."""


def _compute_ranks(rate: float, trial_count: int) -> list[int]:
    """Return the descending ranks, from 1, of the threshold and of its lower and upper 95% limits."""
    mean = rate * trial_count
    margin = 3 * np.sqrt(mean) + 5
    counts = np.arange(max(int(mean - margin), 0), min(int(mean + margin), trial_count) + 1)
    # The number of scores above the exact threshold is binomial.
    low, high = counts[bdtr(counts, trial_count, rate).searchsorted([0.025, 0.975])].tolist()
    return [max(round(rate * (trial_count + 1)), 1), high + 1, low]


def estimate_thresholds(
    responder: Responder, rates: list[float], trial_count: int, run_count: int, stream: Stream
) -> Floats:
    """Return thresholds by run, by (estimate, lower limit, upper limit), and by rate.

    The noise is the believed model's, and each run has its own trials.
    """
    belief, rng = responder.belief, stream.create_generator()
    block_size = max(BLOCK_SIZE // belief.numbers_per_trial, 1)
    sizes = np.minimum(trial_count, MAX_TAIL_COUNT / np.array(rates)).astype(np.int64)
    ranks = np.array([_compute_ranks(*pair) for pair in zip(rates, sizes.tolist(), strict=True)]).T
    capacity = int(ranks.max())

    def select_largest(blocks: list[Floats]) -> Floats:
        scores = np.concatenate(blocks)
        return np.partition(scores, -capacity)[-capacity:].copy() if len(scores) > capacity else scores

    thresholds = np.empty((run_count, *ranks.shape))
    for run_thresholds in thresholds:
        blocks, drawn_count, pending_count = [], 0, 0
        for size in np.unique(sizes).tolist():
            for start in range(drawn_count, size, block_size):
                evidence = belief.draw(rng, min(block_size, size - start), signal=False)
                blocks.append(responder.compute_statistic(evidence))
                if (pending_count := pending_count + len(evidence)) > max(capacity, BLOCK_SIZE):
                    blocks, pending_count = [select_largest(blocks)], 0
            blocks, drawn_count = [np.sort(select_largest(blocks))], size
            descending = np.r_[np.inf, blocks[0][::-1], -np.inf]
            run_thresholds[:, sizes == size] = descending.take(ranks[:, sizes == size], mode="clip")
    return thresholds


@dataclass(frozen=True)
class ScoredTrials(YesNoTrials):
    """Trials whose scores have an unknown scale, so that they are counted in double precision.

    Its counts are at `thresholds`, at `grid_thresholds` and then at `extra_thresholds`.
    """

    extra_thresholds: Floats = field(kw_only=True)
    """One row for each run."""

    def __call__(self) -> Floats:
        rng = self.stream.create_generator()
        shared = np.concatenate([self.thresholds, self.grid_thresholds])
        counts = np.zeros((self.runs, len(shared) + self.extra_thresholds.shape[1]))
        for runs, row_count, size in self.iter_blocks():
            scores = np.sort(self.draw(rng, row_count * size)["score"].reshape(row_count, size))
            for run_counts, row, extra in zip(counts[runs], scores, self.extra_thresholds[runs], strict=True):
                run_counts += size - row.searchsorted(np.concatenate([shared, extra]), side="right")
        return counts
