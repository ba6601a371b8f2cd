"""The operator task's trials, and the CSV file that stores a student's progress."""

import csv
import secrets
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

import sdt
from sdt.errors import InputError
from sdt.models.receiver import Trace
from sdt.output.transaction import lock_directory, prepare_directory, replace_files
from sdt.serialization import format_csv
from sdt.teaching.names import build_file_stem

_SIGNAL_PROBABILITY = 0.5


@dataclass(frozen=True)
class Block:
    name: str
    briefing: str
    payoffs: sdt.Payoffs

    @property
    def optimal_beta(self) -> float:
        return float(sdt.optimal_beta(_SIGNAL_PROBABILITY, self.payoffs))


@dataclass(frozen=True)
class Trial:
    block: Block
    signal: bool
    trace: Trace

    def get_outcome(self, response: bool) -> str:
        return (("correct_rejection", "false_alarm"), ("miss", "hit"))[self.signal][response]

    def get_points(self, response: bool) -> float:
        return float(getattr(self.block.payoffs, self.get_outcome(response)))


@dataclass(frozen=True)
class Task:
    """Half of each block's trials contain a signal, in an order determined by the seed."""

    model: sdt.MatchedFilter
    blocks: list[Block]
    trials_per_block: int

    def __post_init__(self) -> None:
        if self.trials_per_block < 2 or self.trials_per_block % 2:
            raise InputError(f"trials_per_block must be even and at least 2, not {self.trials_per_block}")

    @property
    def trial_count(self) -> int:
        return len(self.blocks) * self.trials_per_block

    def draw_stimuli(self, seed: int) -> list[bool]:
        order = np.tile([False, True], (len(self.blocks), self.trials_per_block // 2))
        return list(np.random.default_rng(seed).permuted(order, axis=1).ravel().tolist())

    def get_block(self, index: int) -> Block:
        return self.blocks[index // self.trials_per_block]

    def draw_trial(self, seed: int, index: int) -> Trial:
        signal = self.draw_stimuli(seed)[index]
        rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(index,)))
        return Trial(self.get_block(index), signal, self.model.trace(rng, signal=signal))

    def compute_ideal_response(self, trial: Trial) -> bool:
        return bool(trial.trace.output[-1] > self.model.roc(beta=trial.block.optimal_beta).threshold)


class TrialRow(NamedTuple):
    """A row of the file."""

    participant: str
    session: int
    trial: int
    block: str
    optimal_beta: float
    stimulus: int
    response: int
    points: float
    response_ms: int
    timed: int
    evidence: float
    ideal_response: int
    ideal_points: float


class Watch:
    """One student's session of a task. It resumes from their file, if that exists."""

    def __init__(self, task: Task, name: str, output_directory: Path) -> None:
        prepare_directory(output_directory)
        self.task, self.name, self.path = task, name, output_directory / f"{build_file_stem(name)}.csv"
        self.lines: list[str] = []
        self.rows: list[TrialRow] = []
        self.seed = secrets.randbelow(10**9)
        self._read_file()

    def _read_file(self, min_row_count: int = 0) -> None:
        """Load the file. If it is invalid, raise InputError and leave this session unchanged."""
        try:
            lines = self.path.read_text(encoding="utf-8-sig").splitlines() if self.path.exists() else []
            header, *cell_rows = csv.reader(lines or [",".join(TrialRow._fields)])
            types = TrialRow.__annotations__.values()
            rows = [
                TrialRow(*(parse(cell) for parse, cell in zip(types, cells, strict=True)))
                for cells in cell_rows
                if cells
            ]
            seed = rows[0].session if rows else self.seed
            expected = [
                (round(self.task.get_block(index).optimal_beta, 6), signal)
                for index, signal in enumerate(self.task.draw_stimuli(seed)[: len(rows)])
            ]
            actual = [(round(row.optimal_beta, 6), row.stimulus) for row in rows]
            is_valid = tuple(header) == TrialRow._fields and actual == expected and len(rows) >= min_row_count
        except ValueError, csv.Error:
            is_valid = False
        if not is_valid:
            raise InputError(
                f"{self.path} has been edited, or comes from another version of the task, so it is left as "
                "it is. Move it away, or use another name."
            )
        self.lines, self.rows, self.seed = lines, rows, seed

    @property
    def answered_count(self) -> int:
        return len(self.rows)

    @property
    def csv_text(self) -> str:
        return "".join(f"{line}\n" for line in self.lines)

    def draw_next_trial(self) -> Trial:
        return self.task.draw_trial(self.seed, self.answered_count)

    def record(self, response: bool, milliseconds: int, *, timed: bool) -> bool:
        """Save the response to the next trial. Return False if another tab has already answered it."""
        with lock_directory(self.path.parent):
            index, trial = self.answered_count, self.draw_next_trial()
            if index and not self.path.exists():
                raise InputError(
                    f"{self.path} has been moved or deleted, so this answer is not saved. "
                    "Put the file back and answer again, or reload the page to begin again."
                )
            self._read_file(min_row_count=index)
            if self.answered_count != index:
                return False
            ideal_response = self.task.compute_ideal_response(trial)
            row = TrialRow(
                # Keep the first spelling, or the analysis would count two participants.
                participant=self.rows[0].participant if self.rows else self.name,
                session=self.seed,
                trial=index + 1,
                block=trial.block.name,
                optimal_beta=trial.block.optimal_beta,
                stimulus=int(trial.signal),
                response=int(response),
                points=trial.get_points(response),
                response_ms=milliseconds,
                timed=int(timed),
                evidence=float(trial.trace.output[-1]),
                ideal_response=int(ideal_response),
                ideal_points=trial.get_points(ideal_response),
            )
            header, line = format_csv([row._asdict()]).splitlines(keepends=True)
            replace_files(self.path.parent, {self.path.name: (self.csv_text or header) + line})
            self._read_file()
            return True
