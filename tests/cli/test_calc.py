import json
from math import log, log10

import pytest
from scipy import stats
from typer.testing import CliRunner

from sdt import InputError
from sdt.cli import app

RADAR = "--frequency 10e9 --peak-power 1e6 --pulse-width 10e-6 --gain-db 20"


def calc(line):
    result = CliRunner().invoke(app, ["calc", *line.split(), "--json"], catch_exceptions=False)
    return json.loads(result.stdout, parse_constant=pytest.fail)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (
            "--hit-rate 0.7 --false-alarm-rate 0.2",
            {"d_prime": 1.3660, "criterion": 0.1586, "log_beta": 0.2167},
        ),
        ("--d-prime 3 --beta 20.085537", {"hit_rate": 0.6915, "false_alarm_rate": 0.0062}),
        ("--d-prime 40 --criterion 40", {"beta": None, "log_beta": 1600}),
        ("--pfa 1e-6 --pulses 1", {"threshold": log(1e6), "threshold_db": 10 * log10(log(1e6))}),
        ("--pfa 1e-8 --snr-db 13", {"hit_rate": 0.6287}),
        ("--pfa 0.000001% --snr 13 --swerling 5", {"hit_rate": 0.6287, "swerling": 0}),
        ("--pd 50% --snr 0 --swerling 1", {"false_alarm_rate": 0.25}),
        ("--pd 20% --snr 0 --reference-cells 1", {"false_alarm_rate": 1 / 9, "threshold": 8}),
        ("--pfa 1e-6 --snr 12.4 --integration coherent --phase known", {"hit_rate": 0.8733}),
        (
            "--pfa 1e-6 --pd 90% --pulses 5 --integration binary --required-detections 3",
            {"threshold": 5.37037},
        ),
        (
            "--pfa 0.01 --snr 10.3 --swerling 1 --clutter-shape 1.5",
            {"hit_rate": 0.53318, "threshold": 7.34462},
        ),
        ("--pfa 0.01 --pd 0.533180983633 --swerling 1 --clutter-shape 1.5", {"snr_db": 10.3}),
        (
            "--pfa 0.01 --pd 0.752414970493 --reference-cells 24 --method ordered-statistic "
            "--pulses 4 --swerling 4",
            {"snr_db": 4.6, "threshold": 2.136675, "rank": 18},
        ),
        (
            "--pfa 1e-4 --pd 0.7 --snr 7.2 --reference-cells 16 --method greatest_of",
            {"pulses": 10, "hit_rate": 0.702973},
        ),
        (
            "--pfa 0.25 --snr 0 --reference-cells 2 --interferers 1 --interferer-snr-db 0",
            {"threshold": 2, "actual_false_alarm_rate": 1 / 6, "hit_rate": 1 / 3},
        ),
        ("--pfa 0.1 --snr 7 --signals 32 --rule ideal", {"hit_rate": 0.7081}),
        ("--pfa 1e-6 --pd 0.5 --swerling 1", {"snr_db": 10 * log10(log(1e-6) / log(0.5) - 1)}),
        ("--pfa 1e-6 --pd 0.5 --pulses 10 --integration coherent", {"integration_gain_db": 10}),
        ("--pfa 1e-8 --pd 0.62 --snr-db 3 --integration coherent", {"pulses": 10, "hit_rate": 0.6287}),
        ("--pfa 1e-6 --snr-db 60 --pulses 10", {"hit_rate": 1}),
        ("--pfa 0.00390625 --reference-cells 8 --snr-db -300", {"threshold": 8, "hit_rate": 1 / 256}),
        (
            "--pfa 0.01 --reference-cells 1 --pd 0.5",
            {"snr_db": 10 * log10(98), "cfar_loss_db": 10 * log10(98 / (log(0.01) / log(0.5) - 1))},
        ),
    ],
)
def test_answers(line, expected):
    answers = calc(line)
    assert {key: answers[key] for key in expected} == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "give two of --hit-rate"),
        ("--snr-db 3", "needs --false-alarm-rate"),
        ("--d-prime 1 --pulses 2", "--d-prime cannot go with --pulses"),
        ("--pd 1 --pfa 0.1", "hit_rate must be a number between 0 and 1"),
        ("--pfa 1e-6 --pd 0.9 --snr-db 1 --pulses 2", "at most two"),
        ("--pfa 1e-6 --swerling 7", "swerling: should be at least 0 and at most 5"),
        (
            "--pfa 1e-6 --reference-cells 8 --integration coherent",
            "coherent cannot go with --reference-cells",
        ),
        ("--pfa 1e-6 --method greatest_of", "--method needs --reference-cells"),
        ("--pfa 1e-6 --integration binary --pulses 4", "required_detections: this key is required"),
        ("--pfa 1e-6 --snr 0:2:20", "--snr-db takes a range as FROM:TO:STEP"),
        ("--pfa 1e-6 --snr 0:20:0", "--snr-db takes a range as FROM:TO:STEP"),
        ("--pfa 1e-6 --snr 0:20:1e-9", "2 to 1,000 values"),
        ("--pfa 1e-6 --snr 5%", "--snr-db takes numbers"),
        ("--pfa 1e-6 --pulses 1:3:0.5", "--pulses takes integers"),
        ("--pfa 1e-6 --pulses 1e9999", "--pulses takes integers"),
        ("--pd 90 --snr 3", "hit_rate must be a number between 0 and 1"),
        ("--pd 0.5 --snr 60", "false_alarm_rate outside"),
        (
            "--pfa 1e-4 --pd 0.001 --reference-cells 8 --clutter-shape 0.2",
            "above the actual false-alarm rate",
        ),
        ("--snr 6 --frequency 1e9", "peak_power: this key is required"),
        (f"{RADAR} --snr 6 --range 1000", "give --range or --snr-db, not both"),
        (f"{RADAR} --pfa 1e-6", "the radar equation needs --range"),
        ("--pfa 1e-6 --pulses 1,,4", "--pulses takes integers"),
        ("--pfa 1e-6 --pulses 1,000", "commas only between them, not '000'"),
        ("--pfa 1e-6 --swerling 7,8", "at swerling = 7: "),
        (f"--pfa 1e-6 --pulses 1{',2' * 39} --snr-db 1{',2' * 39}", "1,600 combinations"),
        ("--pfa 1e-20 --reference-cells 1 --pd 0.9", "needs an SNR of 209.5 dB"),
    ],
)
def test_a_question_that_has_no_answer_says_why(line, message):
    with pytest.raises(InputError, match=message):
        calc(line)


def test_the_table_and_the_exit_status(cli):
    rows = [line.split() for line in cli("calc", "--pfa", "1e-8", "--snr-db", "13").stdout.splitlines()]
    assert ["false-alarm", "rate", "1e-08", "given"] in rows
    assert [float(row[2]) for row in rows if row[:1] == ["hit"]] == pytest.approx([0.6287], abs=1e-4)
    assert "--snr-db" in cli("calc", "--pfa", "1e-8", "--snr-db", "nan", status=2).stderr


def test_two_rates_also_give_the_snr_of_one_steady_pulse(cli):
    answers = calc("--pd 0.9 --pfa 1e-6")
    assert answers["d_prime"] == pytest.approx(stats.norm.ppf(0.9) + stats.norm.isf(1e-6))
    assert answers["snr_db"] == pytest.approx(13.18, abs=0.005)
    assert stats.ncx2.sf(2 * log(1e6), 2, 2 * 10 ** (answers["snr_db"] / 10)) == pytest.approx(0.9)
    assert "steady target" in cli("calc", "--pd", "0.9", "--pfa", "1e-6").stdout
    assert "snr_db" not in calc("--pd 0.1 --pfa 0.2")


def test_coherent_answers_state_that_the_phase_is_unknown(cli):
    line = "--pfa 1e-6 --snr-db 12.4 --integration coherent"
    assert calc(line)["phase"] == "unknown"
    assert ["phase", "unknown"] in [row.split() for row in cli("calc", *line.split()).stdout.splitlines()]


def test_lists_give_a_row_for_each_combination(cli):
    line = "--pfa 1e-6 --pd 0.5,0.9 --pulses 1,4,16 --swerling 1 --integration coherent"
    cases = [(hit_rate, pulses) for hit_rate in (0.5, 0.9) for pulses in (1, 4, 16)]
    expected = [10 * log10((log(1e-6) / log(hit_rate) - 1) / pulses) for hit_rate, pulses in cases]
    assert [row["snr_db"] for row in calc(line)["rows"]] == pytest.approx(expected)
    _, table, unit = cli("calc", *line.split()).stdout.split("\n\n")
    rows = [[float(cell) for cell in row.split()[:3]] for row in table.splitlines()[2:]]
    assert [tuple(row[:2]) for row in rows] == cases
    assert [row[2] for row in rows] == pytest.approx(expected, abs=0.01)
    assert "over the mean noise power of that sum" in unit


def test_a_table_of_pulses_keeps_the_hit_rates_that_were_asked_for():
    rows = calc("--pfa 1e-6 --snr-db 3 --pd 0.5,0.9")["rows"]
    assert [row["wanted_hit_rate"] for row in rows] == [0.5, 0.9]
    assert all(row["hit_rate"] > row["wanted_hit_rate"] for row in rows)


def test_the_radar_equation_converts_snr_to_range_and_back():
    assert calc(f"{RADAR} --snr 6")["range"] == pytest.approx(41_057, abs=0.5)
    assert calc(f"{RADAR} --range 41057")["snr_db"] == pytest.approx(6, abs=1e-3)
    changed = calc(f"{RADAR} --snr 6 --rcs 32 --loss-db 10 --noise-temperature 58")
    assert changed["range"] == pytest.approx(2 * 41_057, abs=1)
    solved = calc(f"{RADAR} --pfa 1e-6 --pd 0.9")
    assert solved["range"] == pytest.approx(41_057 * 10 ** ((6 - 13.18) / 40), rel=1e-3)
    assert calc(f"{RADAR} --pfa 1e-6 --range {solved['range']}")["hit_rate"] == pytest.approx(0.9)


def test_ranges_include_both_ends():
    rows = calc("--pfa 1e-6 --snr -0.3:0:0.1,9:7")["rows"]
    assert [row["snr_db"] for row in rows] == [-0.3, -0.2, -0.1, 0, 9, 8, 7]
    assert [row["hit_rate"] for row in calc("--pfa 1e-6 --pd 50%:90%:20%")["rows"]] == [0.5, 0.7, 0.9]


def test_an_impossible_combination_marks_only_its_row(cli):
    line = "--pfa 1e-6 --pd 0.9 --pulses 4 --integration coherent --swerling 1,2,3"
    rows = calc(line)["rows"]
    assert [(row["swerling"], "snr_db" in row, "error" in row) for row in rows] == [
        (1, True, False),
        (2, False, True),
        (3, True, False),
    ]
    assert "No answer at swerling = 2" in cli("calc", *line.split()).stdout
    output = cli("calc", "--pfa", "1e-6", "--pd", "0.9,1e-7", "--snr", "3").stdout
    assert "No answer at wanted_hit_rate = 1e-07" in output
    assert "pulses" in output.split("\n\n")[1]


def test_binary_integration_needs_more_snr_than_noncoherent_integration():
    rows = calc("--pfa 1e-6 --pd 0.9 --pulses 5 --integration binary,noncoherent --required-detections 3")[
        "rows"
    ]
    assert [row["snr_db"] for row in rows] == pytest.approx([8.629, 7.498], abs=5e-4)


def test_binary_integration_defaults_to_the_best_m():
    line = "--pfa 1e-6 --pd 0.9 --pulses 8 --swerling 2 --integration binary"
    best = min(calc(f"{line} --required-detections 1:8")["rows"], key=lambda row: row["snr_db"])
    assert calc(line) == best


def test_rank_applies_only_to_the_ordered_statistic_rows():
    rows = calc("--pfa 1e-4 --reference-cells 16 --method greatest_of,ordered_statistic --rank 9")["rows"]
    assert [row.get("rank") for row in rows] == [None, 9]
    assert all("threshold" in row for row in rows)
