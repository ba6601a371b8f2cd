"""Batches of yes/no trials in order, for an observer with state."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from sdt.arrays import Floats
from sdt.errors import InputError
from sdt.observers.responder import Responder
from sdt.observers.sequential import Booleans, SequentialObserver
from sdt.simulation.trials import BLOCK_SIZE, Batch

MAX_SEGMENT_COUNT = 20
_MIN_SEGMENT_LENGTH = 4
_MAX_MODEL_COUNT = 100


def _split_evenly(trial_count: int, part_count: int) -> list[int]:
    return [trial_count * part // part_count for part in range(part_count + 1)]


@dataclass(frozen=True)
class SequentialTrials(Batch):
    """One block in random order. It returns counts by run, consecutive segment, stimulus and response."""

    observer: SequentialObserver
    signal_count: int
    log_beta: float
    """After `beta_factor` and `beta_exponent`, and before the observer's shift."""

    def __call__(self) -> Floats:
        columns = self.run_trials()
        segment_count = min(max(self.trials // _MIN_SEGMENT_LENGTH, 1), MAX_SEGMENT_COUNT)
        outcomes = 2 * columns["stimulus"] + columns["response"]
        starts = _split_evenly(self.trials, segment_count)[:-1]
        counts = np.array([np.add.reduceat(outcomes == code, starts, dtype=float) for code in range(4)])
        return counts.T.reshape(self.runs, segment_count, 2, 2)

    def iter_columns(self) -> Iterator[dict[str, Any]]:
        columns = {name: values[:, 0] for name, values in self.run_trials().items()}
        yield {"trial": np.arange(1, self.trials + 1)} | columns

    def run_trials(self) -> dict[str, Any]:
        """Return the columns of trials.csv, each with shape (trial, run)."""
        rng, observer = self.stream.create_generator(), self.observer
        is_signal = np.arange(self.trials) < self.signal_count
        signal = rng.permuted(np.tile(is_signal[:, None], self.runs), axis=0)
        evidence, scores = self._draw_scores(signal, rng)
        shifts, response = np.empty(signal.shape), np.empty(signal.shape, bool)
        scores -= self.log_beta
        state = observer.create_state(self.runs)
        for trial in range(self.trials):
            shift = observer.compute_criterion_shift(state, progress=trial / (self.trials - 1))
            try:
                shifts[trial] = shift
            except (TypeError, ValueError) as error:
                raise self._create_shift_error(f"{shift!r:.60}") from error
            np.greater(scores[trial], shifts[trial], out=response[trial])
            state = observer.update_state(state, signal=signal[trial], response=response[trial], rng=rng)
        if np.isnan(shifts).any():
            raise self._create_shift_error("NaN or None")
        return {
            "stimulus": signal.view(np.int8),
            "evidence": evidence,
            "criterion_log_beta": shifts + self.log_beta,
            "response": response.view(np.int8),
        }

    def _create_shift_error(self, value_text: str) -> InputError:
        return InputError(
            f"{type(self.observer).__name__}.compute_criterion_shift, which by default returns the result of "
            f"update_state, must give one number for each of {self.runs:,} runs, but gave {value_text}"
        )

    def _iter_responders(self) -> Iterator[tuple[slice, Responder]]:
        """Yield each range of trials over which the model is constant, with its responder."""
        model, edges = self.responder.model, _split_evenly(self.trials, min(self.trials, _MAX_MODEL_COUNT))
        parts = [
            (
                start,
                stop,
                self.observer.adjust_model(model, progress=(start + stop - 1) / (2 * self.trials - 2)),
            )
            for start, stop in pairwise(edges)
        ]
        if all(adjusted is model for *_, adjusted in parts):
            yield slice(None), self.responder
        else:
            for start, stop, adjusted in parts:
                yield slice(start, stop), Responder.from_observer(adjusted, self.observer)

    def _draw_scores(self, signal: Booleans, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Return the evidence and the scores, which do not depend on the observer's state."""
        evidence, scores = np.full(signal.shape, np.nan), np.empty(signal.shape)
        for trials, responder in self._iter_responders():
            block_size = max(BLOCK_SIZE // responder.model.numbers_per_trial, 1)
            for is_signal in (False, True):
                indices = np.flatnonzero(signal[trials] == is_signal)
                for start in range(0, len(indices), block_size):
                    block = indices[start : start + block_size]
                    values = responder.model.draw(rng, len(block), signal=is_signal)
                    if values.ndim == 1:
                        evidence[trials].put(block, values)
                    scores[trials].put(block, responder.draw_scores(values, rng, signal=is_signal))
        return evidence, scores
