"""Files modelled on PsychoPy, jsPsych, E-Prime, MATLAB and spreadsheet exports, with known results."""

import json
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

from sdt import InputError
from sdt.cli import app
from sdt.errors import get_command_text

CASES = Path(__file__).parents[1] / "cases"
CELLS = ("hits", "misses", "false_alarms", "correct_rejections")
TIMEOUT_CODE = "timeout_code.csv --truth item --signal old --correct correct --response key_press"
WORDED = "worded.csv --truth item --signal old --response said --yes old --confidence sure"
MANY_GO = "many_go.csv --truth letter --noise Z --response pressed"
NO_HEADER = "no_header.dat --truth 2 --response 3"


def run_command(arguments, *options):
    name, *rest = shlex.split(arguments)
    return CliRunner().invoke(app, ["analyze", str(CASES / name), *rest, *options], catch_exceptions=False)


def analyze_case(arguments):
    return json.loads(run_command(arguments, "--json").stdout)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (
            "double_press.csv --truth kind --signal target --response press.keys --yes space --unanswered no",
            [16, 4, 5, 15],
        ),
        (f"{TIMEOUT_CODE} --missing -1", [14, 3, 4, 13]),
        ("count_order.csv --counts Hit,FA,Miss,CR", [17, 3, 8, 12]),
        ('total.csv --where "participant!=p3"', [70, 30, 17, 83]),
        ("total.csv --where participant=Total", [95, 55, 40, 110]),
        (MANY_GO, [28, 4, 3, 7]),
        ("dots.csv --truth status --signal old --response said --yes old", [9, 3, 2, 10]),
        ("spaces.dat --truth old --response resp", [8, 2, 3, 7]),
        (f"{NO_HEADER} --no-header", [8, 2, 3, 7]),
    ],
)
def test_counts(arguments, expected):
    (group,) = analyze_case(arguments)["groups"]
    assert [group[cell] for cell in CELLS] == expected


@pytest.mark.parametrize(
    ("arguments", "expected_groups", "expected_row_count"),
    [
        ("total_note.csv --by participant", ["p1", "p2", "p3"], 3),
        ("grand_total.csv --by participant", ["p1", "p2", "p3"], 3),
        ('ids.csv --by participant --where "participant!=1.1"', ["1.10", "1.2"], 2),
        ("merged.xlsx --by participant", ["p1", "p2"], 4),
    ],
)
def test_groups(arguments, expected_groups, expected_row_count):
    document = analyze_case(arguments)
    assert [group["group"] for group in document["groups"]] == expected_groups
    assert document["rows"]["used"] == expected_row_count


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (TIMEOUT_CODE, "add --missing -1."),
        ("timeout_code.csv --truth item --signal old --rating key_press", "add --missing -1."),
        ("ditto.csv --truth truth --response yes", "line 3: a quotation mark"),
        ("comma_unquoted.csv --truth truth --score score", "line 2: the row has more cells than the header"),
        (WORDED, "lowest to highest in --order"),
        (NO_HEADER, "has no header, add --no-header"),
        ("session.mat --truth target --response said", "is a MATLAB file"),
        ("eprime_log.txt --truth Kind --signal old --response Probe.RESP --yes f", "is an E-Prime log"),
        ("sheets.xlsx --truth lesion --rating ill_rating", "Only sheet 'ill' of"),
    ],
)
def test_the_error_names_the_cause(arguments, expected):
    with pytest.raises(InputError) as error:
        analyze_case(arguments)
    assert expected in get_command_text(error.value)
    assert "--" not in str(error.value)


def test_ordered_confidence_labels():
    (group,) = analyze_case(f"{WORDED} --order low,high")["groups"]
    assert group["auc"] == pytest.approx(0.8177, abs=5e-5)


def test_the_output_lists_the_meaning_of_each_value(tmp_path):
    output = run_command(MANY_GO, "--no-figures", "--out", str(tmp_path / "out")).stdout
    assert "Rows by 'letter': signal = 'A' (4), 'B' (2)," in output
    assert "; noise = 'Z' (10).\nRows by 'pressed': yes = '1' (31); no = '0' (11)." in output


def test_notes_name_command_line_options():
    assert analyze_case("total.csv")["notes"][0].endswith("add --summary-rows keep.")
