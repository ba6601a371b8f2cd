import csv
import re
import socket
import subprocess
import sys
from decimal import ROUND_HALF_DOWN, ROUND_HALF_EVEN, ROUND_HALF_UP, Decimal
from math import log
from pathlib import Path
from statistics import NormalDist

import numpy as np
import pytest
from markupsafe import escape

import sdt
from sdt.teaching.course import BUNDLED_DIRECTORY, resolve_course
from sdt.teaching.problems import create_problem_set

Z = NormalDist()


@pytest.mark.parametrize("selector", ["3", "likelihood_ratio", "Likelihood-Ratio", "3_likelihood_ratio"])
def test_a_lesson_is_selected_by_its_number_and_its_name(selector):
    assert resolve_course(selector)[1] == "/3_likelihood_ratio/"


def test_an_unknown_lesson_lists_the_known_ones(cli):
    assert "8 or operator" in cli("teach", "9", status=2).stderr


def test_a_busy_port_is_named(cli):
    pytest.importorskip("marimo")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        assert f"port {port}: address already in use" in cli("teach", "--port", port, status=2).stderr


def test_a_missing_extra_says_how_to_install_it():
    script = "import sys; sys.modules['marimo'] = None; from sdt.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", script, "teach"], capture_output=True, encoding="utf-8")
    assert done.returncode == 2
    assert 'pip install ".[teach]"' in done.stderr


def test_copied_lessons_make_a_course_and_are_never_overwritten(cli, tmp_path):
    cli("teach", "--copy", "mine")
    course_directory = tmp_path / "mine"
    assert {path.name for path in course_directory.iterdir()} == {
        path.name for path in BUNDLED_DIRECTORY.glob("*.py")
    }
    (course_directory / "1_outcomes.py").write_text(
        edited := '"""Mine"""\nimport marimo\napp = marimo.App()\n'
    )
    (course_directory / "10_more.py").write_text(edited)
    (course_directory / "helper.py").write_text("x = 1")
    assert "exists already" in cli("teach", "--copy", "mine", status=2).stderr
    assert (course_directory / "1_outcomes.py").read_text() == edited
    lessons, start_path = resolve_course(str(course_directory / "7_radar.py"))
    assert (len(lessons), lessons[0].title, lessons[-1].path.name, start_path) == (
        9,
        "Mine",
        "10_more.py",
        "/7_radar/",
    )


def solve_problem(number, numbers):
    """Solve problem `number` from the numbers in its question alone."""
    match number, numbers:
        case 1, [hits, misses, alarms, rejections]:
            return Z.inv_cdf(hits / (hits + misses)) - Z.inv_cdf(alarms / (alarms + rejections))
        case 2, [hit, alarm]:
            return -(Z.inv_cdf(hit) + Z.inv_cdf(alarm)) / 2
        case 3, [d_prime, slope]:
            return Z.cdf(d_prime / 2 - log(slope) / d_prime)
        case 4, [percent, miss, alarm]:
            return (100 - percent) / percent * alarm / miss
        case 5, [one_in, hit, alarm]:
            return hit / (hit + alarm * (one_in - 1))
        case 6, values:
            return sum(signal > noise for signal in values[:4] for noise in values[4:]) / 20
        case 7, [0, 1, mean, sigma, threshold]:
            return (mean - threshold) / sigma + threshold


def test_the_key_follows_from_the_text_of_each_problem():
    for seed in range(40):
        *problems, radar = create_problem_set(np.random.default_rng(seed))
        for number, problem in enumerate(problems, start=1):
            numbers = list(map(float, re.findall(r"\d+(?:\.\d+)?", problem.question)))
            assert problem.answer == pytest.approx(solve_problem(number, numbers), abs=1e-9), problem.question
        pulses, swerling, hit, _ = map(float, re.findall(r"[0-9]+(?:\.\d+)?", radar.question))
        rate = 10.0 ** -int(re.search("10⁻(.)", radar.question)[1].translate(str.maketrans("⁴⁵⁶⁷⁸", "45678")))
        model = sdt.Radar(snr_db=radar.answer, pulses=int(pulses), swerling=int(swerling))
        assert model.roc(false_alarm_rate=rate).hit_rate == pytest.approx(hit)


def test_every_sheet_has_an_area_of_at_least_a_half_and_accepts_z_table_rounding():
    def look_up_z(count, total, rounding):
        return round(Z.inv_cdf(float((Decimal(count) / total).quantize(Decimal("0.01"), rounding))), 2)

    for seed in range(150):
        problems = create_problem_set(np.random.default_rng(seed))
        assert solve_problem(6, list(map(int, re.findall(r"\d+", problems[5].question)))) >= 0.5
        hits, misses, alarms, rejections = map(int, re.findall(r"\d+", problems[0].question))
        for rounding in (ROUND_HALF_UP, ROUND_HALF_DOWN, ROUND_HALF_EVEN):
            d_prime = look_up_z(hits, hits + misses, rounding) - look_up_z(
                alarms, alarms + rejections, rounding
            )
            assert problems[0].is_correct(d_prime), problems[0].question
        assert not problems[0].is_correct(problems[0].answer + 0.1)


def test_each_student_has_their_own_sheet_whoever_else_enrols(cli, tmp_path):
    def read_sheets(directory):
        return {
            path.name: path.read_text(encoding="utf-8")
            for path in (tmp_path / directory / "sheets").iterdir()
        }

    (tmp_path / "few.txt").write_text("Lovelace, Ada\n<b>Zoë</b>\n=1+1\n", encoding="utf-8")
    (tmp_path / "more.csv").write_bytes(
        '../Late,\r\n=1+1,\r\n\r\n"Lovelace, Ada",\r\n <b>Zoë</b>,'.encode("utf-8-sig")
    )
    cli("problems", "few.txt", "--seed", 3, "--out", "few")
    cli("problems", "more.csv", "--seed", 3, "--out", "more")
    assert len(read_sheets("more")) == 4
    assert read_sheets("few").items() < read_sheets("more").items()
    assert len({text.partition("<ol")[2] for text in read_sheets("more").values()}) == 4

    key = list(csv.DictReader((tmp_path / "few" / "key.csv").read_text(encoding="utf-8").splitlines()))
    assert {row["student"] for row in key} == {"Lovelace, Ada", "<b>Zoë</b>", "'=1+1"}
    (sheet,) = (text for text in read_sheets("few").values() if "&lt;b&gt;Zoë" in text)
    assert "<b>" not in sheet
    assert all(escape(row["question"]) in sheet for row in key if "Zoë" in row["student"])
    assert "<b>Zoë" not in (tmp_path / "few" / "key.html").read_text(encoding="utf-8")
    assert "is not empty" in cli("problems", "--students", 2, "--out", "few", status=2).stderr


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"Ada\nBo\nada\n", "line 3: ada is listed twice"), (b"Zo\xeb\n", "not UTF-8"), (b"\n", "not 0")],
)
def test_a_bad_list_of_names_writes_nothing(cli, tmp_path, content, cause):
    (tmp_path / "names.txt").write_bytes(content)
    assert cause in cli("problems", "names.txt", status=2).stderr
    assert not (tmp_path / "problems").exists()


def test_the_primers_table_is_right():
    primer = (Path(__file__).parents[2] / "docs" / "primer.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (\d.*) \|$", primer.replace("−", "-"), re.MULTILINE)
    assert len(rows) == 5
    model = sdt.Gaussian(d_prime=1.5)
    for beta, *printed in (map(float, row.split("|")) for row in rows):
        point = model.roc(beta=beta)
        exact = [point.threshold, point.false_alarm_rate, point.hit_rate, *model.densities(point.threshold)]
        assert printed == pytest.approx(exact, abs=5e-4)
