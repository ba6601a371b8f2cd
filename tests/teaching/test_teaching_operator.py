import csv
import json
from statistics import NormalDist

import numpy as np
import pytest
from markupsafe import escape

pytest.importorskip("anywidget")

import sdt
from sdt.errors import InputError
from sdt.teaching.console import Console
from sdt.teaching.operator_results import render_results
from sdt.teaching.watch import Block, Task, Watch

SHAPE = np.hanning(9)
BLOCKS = [
    Block("Even", "", sdt.Payoffs()),
    Block("Bold", "", sdt.Payoffs(miss=-7)),
    Block("Wary", "", sdt.Payoffs(false_alarm=-7)),
]


def create_task(trials_per_block=4):
    return Task(sdt.MatchedFilter(snr_db=5, waveform=SHAPE), BLOCKS, trials_per_block)


def answer_trials(session, decide, trial_count=None):
    for _ in range(trial_count or session.task.trial_count - session.answered_count):
        assert session.record(bool(decide(session.draw_next_trial())), 500, timed=True)
    return session


def read_rows(path):
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines()))


def test_the_ideal_observer_has_the_rates_of_theory_on_the_traces_displayed():
    task, d_prime = create_task(600), (2 * 10**0.5) ** 0.5
    for index, beta in enumerate([1, 0.25, 4]):
        trials = [task.draw_trial(1, 600 * index + number) for number in range(600)]
        threshold = np.log(beta) / d_prime + d_prime / 2
        expected = np.array(
            [trial.trace.received @ SHAPE / np.linalg.norm(SHAPE) > threshold for trial in trials]
        )
        assert expected.tolist() == list(map(task.compute_ideal_response, trials))
        signal = np.array([trial.signal for trial in trials])
        assert signal.sum() == 300
        for responses, mean in ((expected[signal], d_prime), (expected[~signal], 0)):
            rate = NormalDist().cdf(mean - threshold)
            assert responses.mean() == pytest.approx(rate, abs=4 * (rate * (1 - rate) / 300) ** 0.5)


def test_a_student_resumes_under_the_same_name_however_capitalised(tmp_path):
    first = answer_trials(Watch(create_task(), "Ada Lovelace", tmp_path), lambda trial: True, 5)
    resumed = Watch(create_task(), "ada lovelace", tmp_path)
    assert resumed.answered_count == 5
    assert np.array_equal(resumed.draw_next_trial().trace.received, first.draw_next_trial().trace.received)
    saved = read_rows(answer_trials(resumed, lambda trial: False).path)
    assert [row["trial"] for row in saved] == [str(number) for number in range(1, 13)]
    assert {row["participant"] for row in saved} == {"Ada Lovelace"}
    assert sorted(float(row["points"]) for row in saved[:4]) == [-1, -1, 1, 1]


def test_two_tabs_cannot_answer_one_trial_twice(tmp_path):
    first, second = Watch(create_task(), "Ada", tmp_path), Watch(create_task(), "Ada", tmp_path)
    assert first.record(True, 1, timed=True)
    assert not second.record(False, 1, timed=True)
    assert second.record(False, 1, timed=True)
    assert [row["response"] for row in read_rows(first.path)] == ["1", "0"]
    assert Watch(create_task(), "Ada", tmp_path).answered_count == 2


def test_a_file_saved_again_by_a_spreadsheet_still_resumes(tmp_path):
    path = answer_trials(Watch(create_task(), "Zoë", tmp_path), lambda trial: True, 3).path
    path.write_bytes(
        path.read_text(encoding="utf-8").replace("\n", "\r\n").replace(".0,", ",").encode("utf-8-sig")
    )
    assert len(read_rows(answer_trials(Watch(create_task(), "Zoë", tmp_path), lambda trial: True).path)) == 12


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:-30],
        lambda text: text.replace(",", ";"),
        lambda text: text + text.splitlines(keepends=True)[-1],
        lambda text: text.replace("0.25", "0.5"),
        lambda text: text.replace("trial,block", "block,trial"),
        lambda text: "my notes",
    ],
)
def test_a_damaged_file_is_rejected_and_unchanged(tmp_path, damage):
    path = answer_trials(Watch(create_task(), "Ada", tmp_path), lambda trial: True).path
    path.write_text(damaged := damage(path.read_text()))
    with pytest.raises(InputError, match="left as it is"):
        Watch(create_task(), "Ada", tmp_path)
    assert path.read_text() == damaged


def test_special_names_stay_text_and_a_class_pools_in_one_command(tmp_path, cli):
    names = ["../Ada", "Ada?", "=1+1", "<b>Bo</b>", 'O\'Neil, "Jo"', "李雷", "NA", "007", "7", "𠮷" * 100]
    sessions = [
        answer_trials(Watch(create_task(), name, tmp_path / "class"), lambda trial: trial.signal)
        for name in names
    ]
    assert set((tmp_path / "class").iterdir()) == {session.path for session in sessions}
    for name, session in zip(names, sessions, strict=True):
        assert f"Results for {escape(name)}<" in render_results(session).view
    options = ["--truth", "stimulus", "--response", "response", "--optimal-beta", "optimal_beta", "--json"]
    process = cli("analyze", *(session.path for session in sessions), *options, "--by", "participant")
    groups = json.loads(process.stdout)["groups"]
    assert len(groups) == len(names)
    assert all((group["hits"], group["false_alarms"]) == (6, 0) for group in groups)
    assert read_rows(sessions[2].path)[0]["participant"] == "'=1+1"


@pytest.mark.parametrize(
    "decide", [lambda t: True, lambda t: False, lambda t: t.signal, lambda t: not t.signal]
)
def test_results_are_displayed_for_students_whom_no_model_fits(tmp_path, decide):
    reply = render_results(answer_trials(Watch(create_task(), "Ada", tmp_path), decide))
    assert "d′ is <b>not measurable" in reply.status
    assert "nan" not in reply.status + reply.view.partition("<a ")[0]
    assert "inf" not in reply.status + reply.view.partition("<a ")[0]


def test_practice_is_not_saved_and_a_trace_does_not_reveal_its_stimulus(tmp_path):
    console = Console(create_task(), tmp_path, 2, 0.8)
    with pytest.raises(InputError, match="type a name"):
        console.handle_request({"action": "sign_in", "name": "  "})
    console.handle_request({"action": "sign_in", "name": "Ada"})
    for number in range(6):
        view = console.handle_request({"action": "show_trace"}).view
        assert sdt.plots.COLORS["signal"] not in view
        assert ('class="timed"' in view) == (number >= 2)
        console.handle_request({"action": "yes", "milliseconds": 1})
        assert console.session.answered_count == max(number - 1, 0)


class Tab:
    """Stores the console's state across reloads, as the browser does."""

    def __init__(self, directory, **fields):
        self.directory, self.state = directory, {}
        self.console = Console(create_task(), directory, 2, 0.8)
        self.send_action("sign_in", name="Ada", **fields)

    def send_action(self, action, **fields):
        reply = self.console.handle_request(
            {"action": action, "state": self.state, "milliseconds": 1} | fields
        )
        self.state = reply.state
        return reply

    def answer_trials(self, count):
        for _ in range(count):
            self.send_action("show_trace")
            self.send_action("yes")

    def reload_page(self):
        self.console = Console(create_task(), self.directory, 2, 0.8)
        return self.send_action("resume")


def test_a_reload_keeps_the_practice_position_and_the_untimed_setting(tmp_path):
    tab = Tab(tmp_path, untimed="on")
    tab.answer_trials(1)
    tab.reload_page()
    assert "Practice: trial 2 of 2" in tab.send_action("show_trace").view
    tab.answer_trials(2)
    assert "1 trials are saved" in tab.reload_page().status
    tab.answer_trials(1)
    assert [row["timed"] for row in read_rows(tab.console.session.path)] == ["0", "0"]


def test_a_timed_trace_that_is_displayed_again_is_announced_and_saved_as_untimed(tmp_path):
    tab = Tab(tmp_path)
    tab.answer_trials(3)
    assert "seen this trace" not in tab.send_action("show_trace").status
    tab.reload_page()
    assert "seen this trace" in tab.send_action("show_trace").status
    tab.send_action("no")
    tab.answer_trials(1)
    assert [row["timed"] for row in read_rows(tab.console.session.path)] == ["1", "0", "1"]


def test_a_moved_file_is_reported_and_can_be_put_back(tmp_path):
    tab = Tab(tmp_path / "out")
    tab.answer_trials(4)
    path = tab.console.session.path
    moved = path.rename(tmp_path / "moved.csv")
    with pytest.raises(InputError, match="has been moved or deleted"):
        tab.answer_trials(1)
    moved.rename(path)
    tab.send_action("yes")
    assert len(read_rows(path)) == 3
    path.unlink()
    assert "has been moved or deleted" in tab.reload_page().status
