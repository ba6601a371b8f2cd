"""The screens of the operator task: sign-in, briefing, trace, feedback and results."""

import os
import secrets
from dataclasses import replace
from pathlib import Path

import numpy as np
from markupsafe import Markup

from sdt.teaching import OUTPUT_DIRECTORY_VARIABLE
from sdt.teaching.chart import Axis, Chart
from sdt.teaching.markup import get_macros, render_prose
from sdt.teaching.names import MAX_NAME_LENGTH, normalize_name
from sdt.teaching.operator_results import render_results
from sdt.teaching.pictures import OUTCOMES, render_outcome_table
from sdt.teaching.watch import Task, Trial, Watch
from sdt.teaching.widget import FormWidget, Reply, Request

_MACROS = get_macros("console")
_SIGN_IN_REPLY = Reply("", _MACROS.render_sign_in(MAX_NAME_LENGTH), state={})

_displayed_trials: set[tuple[int, int]] = set()
"""The seed and index of each trial that any tab of this server has displayed."""


class Console:
    """The operator task in one browser tab. Practice trials are drawn for each tab, and are not saved."""

    def __init__(
        self, task: Task, output_directory: Path, practice_trial_count: int, exposure_seconds: float
    ) -> None:
        self.task, self.output_directory, self.exposure_seconds = task, output_directory, exposure_seconds
        self.practice_task = replace(task, blocks=task.blocks[:1], trials_per_block=practice_trial_count)
        self.echo = task.model.trace(np.random.default_rng(0), signal=True).signal
        self.session: Watch | None = None
        self.practice_trials: list[Trial] = []
        self.current_trial: Trial | None = None
        self.is_timed, self.is_repeat = True, False
        self.max_width: int | None = None

    def handle_request(self, request: Request) -> Reply:
        self.max_width = request.get("max_width")
        match request.get("action"), self.session:
            case "sign_in", _:
                name, practice_count = normalize_name(request["name"]), self.practice_task.trial_count
                reply = self._sign_in(name, "untimed" not in request, practice_count)
            case "resume", _:
                reply = self._sign_in(**request["state"])
            case "show_trace", Watch() as session:
                reply = self._show_trace(session)
            case "yes" | "no" as action, Watch() as session if self.current_trial:
                reply = self._record_response(
                    session, self.current_trial, action == "yes", int(request["milliseconds"])
                )
            case "show_briefing", Watch() as session:
                reply = self._show_briefing(session)
            case _:
                self.session, reply = None, _SIGN_IN_REPLY
        if self.session is None:
            return reply
        state = {
            "name": self.session.name,
            "is_timed": self.is_timed,
            "practice_count": len(self.practice_trials),
            "saved_count": self.session.answered_count,
        }
        return reply._replace(state=state)

    def _sign_in(self, name: str, is_timed: bool, practice_count: int, saved_count: int = 0) -> Reply:
        """After a reload, the arguments are the state that the browser tab stored."""
        self.session, self.current_trial = None, None
        session = Watch(self.task, name, self.output_directory)
        if saved_count and not session.path.exists():
            message = f"{session.path} has been moved or deleted. Put it back to carry on, or begin again."
            return _SIGN_IN_REPLY._replace(status=message)
        self.session, self.is_timed = session, is_timed
        seed = secrets.randbelow(10**9)
        indices = range(0 if session.answered_count else min(practice_count, self.practice_task.trial_count))
        self.practice_trials = [self.practice_task.draw_trial(seed, index) for index in indices]
        if self.practice_trials:
            return self._show_practice_briefing()
        return self._show_briefing(
            session, f"Welcome back, {name}: {session.answered_count} trials are saved. "
        )

    def _show_practice_briefing(self) -> Reply:
        chart = self._create_chart("The echo without noise: one low bump, inside the gate")
        chart.line(np.arange(self.echo.size), self.echo, "signal", "The echo, without noise", width=3)
        title = f"Practice: {len(self.practice_trials)} trials"
        return Reply(
            "This is the echo that you are looking for. It always falls inside the shaded gate, and half of "
            "the traces hold it. Noise will be added to every trace. "
            "A practice trace stays until you answer.",
            _MACROS.render_briefing(title, chart.render_html(self.max_width), "First trace"),
        )

    def _show_briefing(self, session: Watch, notice: str = "") -> Reply:
        index = session.answered_count
        if index == self.task.trial_count:
            return render_results(session, self.max_width)
        block, number = self.task.get_block(index), index // self.task.trials_per_block + 1
        payoffs = render_outcome_table("Points", [f"{getattr(block.payoffs, key):+g}" for key in OUTCOMES])
        timing = f" Each trace shows for {self.exposure_seconds:g} seconds." * self.is_timed
        return Reply(
            notice + render_prose(f"{block.briefing} Half of the traces hold an echo.{timing}"),
            _MACROS.render_briefing(
                f"Block {number} of {len(self.task.blocks)}: {block.name}", payoffs, "Start"
            ),
        )

    def _create_chart(self, description: str) -> Chart:
        axes = Axis("Range", 0, self.echo.size - 1), Axis("Receiver voltage", -4, 5)
        chart = Chart(description, *axes, width=860, height=320)
        chart.area(np.flatnonzero(self.echo)[[0, -1]] + [-1, 1], 5, "guide", "Gate", opacity=0.16)
        return chart.line([0, self.echo.size], 0, "guide", width=1)

    def _describe_voltages(self, trial: Trial) -> str:
        """List the samples inside the gate, for screen readers."""
        voltages = trial.trace.received[self.echo != 0]
        return "Voltages in the gate: " + ", ".join(f"{voltage:.1f}" for voltage in voltages)

    def _plot_trace(self, trial: Trial) -> Chart:
        chart, received = (
            self._create_chart(f"A radar trace. {self._describe_voltages(trial)}"),
            trial.trace.received,
        )
        return chart.line(np.arange(received.size), received, "theory", width=1.8, css_class="trace")

    def _render_heading(self, session: Watch) -> Markup:
        if self.practice_trials:
            count = self.practice_task.trial_count
            return _MACROS.render_heading(
                f"Practice: trial {count - len(self.practice_trials) + 1} of {count}"
            )
        index, count = session.answered_count, self.task.trials_per_block
        block = self.task.get_block(index)
        return _MACROS.render_heading(f"{block.name}: trial {index % count + 1} of {count}", block.payoffs)

    def _show_trace(self, session: Watch) -> Reply:
        if self.practice_trials:
            trial, self.is_repeat = self.practice_trials[0], False
        else:
            trial, key = session.draw_next_trial(), (session.seed, session.answered_count)
            self.is_repeat = self.is_timed and key in _displayed_trials
            _displayed_trials.add(key)
        self.current_trial = trial
        is_timed = self.is_timed and not (self.practice_trials or self.is_repeat)
        chart = self._plot_trace(trial).render_html(self.max_width)
        return Reply(
            _MACROS.render_prompt(self._describe_voltages(trial), self.is_repeat),
            _MACROS.render_trial(
                self._render_heading(session), chart, self.exposure_seconds if is_timed else None
            ),
        )

    def _record_response(self, session: Watch, trial: Trial, response: bool, milliseconds: int) -> Reply:
        heading, score = self._render_heading(session), ""
        if self.practice_trials:
            del self.practice_trials[0]
            has_next_trial = bool(self.practice_trials)
        elif session.record(response, milliseconds, timed=self.is_timed and not self.is_repeat):
            has_next_trial = session.answered_count % self.task.trials_per_block > 0
            total = sum(row.points for row in session.rows)
            score = f" Points: **{trial.get_points(response):+g}**. Total so far: {total:g}."
        else:
            return self._show_briefing(
                session, "That trial was answered in another tab, so this one has caught up. "
            )
        self.current_trial = None
        chart = self._plot_trace(trial)
        if trial.signal:
            chart.line(
                np.arange(self.echo.size), trial.trace.signal, "signal", "The echo in this trace", width=3
            )
        truth = "There was an echo." if trial.signal else "It was only noise."
        return Reply(
            render_prose(f"**{OUTCOMES[trial.get_outcome(response)]}.** {truth}{score}"),
            _MACROS.render_feedback(heading, chart.render_html(self.max_width), has_next_trial),
        )


def operator_console(task: Task, *, practice_trials: int, glimpse_seconds: float) -> FormWidget:
    """Return the task's widget. It shows each trace for `glimpse_seconds`, and saves to `sdt teach --out`."""
    output_directory = Path(os.environ.get(OUTPUT_DIRECTORY_VARIABLE, "results/operator")).resolve()
    console = Console(task, output_directory, practice_trials, glimpse_seconds)
    return FormWidget("task", "The radar console", console.handle_request, initial_reply=_SIGN_IN_REPLY)
