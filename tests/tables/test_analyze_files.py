"""A file in a common dialect gives the clean file's result, or a message that names the cause."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from sdt import InputError, analyze

CLEAN = """\
person,stimulus,answer,score
Zoë,present,yes,1.25
Zoë,absent,no,-0.5
Zoë,present,no,0.125
Zoë,absent,yes,1234.5
Al,present,yes,2.5
Al,absent,no,0.75
Al,present,yes,1500.25
Al,absent,no,0.3
"""
HEADER, *LINES = CLEAN.splitlines(keepends=True)
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
TRUTH = {"truth": "stimulus", "signal": "present", "by": "person"}


@pytest.fixture
def write_file(tmp_path):
    def write(content, name="data [1].csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def assert_clean_result(data, **options):
    scores = analyze(data, **TRUTH, score="score", **options)
    assert [(group["group"], group["auc"]) for group in scores.groups] == [("Al", 1), ("Zoë", 0.5)]
    assert [roc.counts.scores.tolist() for roc in scores.rocs] == [
        [0.3, 0.75, 2.5, 1500.25],
        [-0.5, 0.125, 1.25, 1234.5],
    ]
    responses = analyze(data, **TRUTH, response="answer", yes="yes", **options)
    cells = [[group[cell] for cell in ("hits", "misses", "false_alarms")] for group in responses.groups]
    assert cells == [[2, 0, 0], [1, 1, 1]]
    assert scores.rows["used"] == responses.rows["used"] == 8
    return scores.rows["left_out"]


DIALECTS = {
    "clean": CLEAN,
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "UTF-16 with a byte-order mark": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "commas in a tab-separated header": CLEAN.replace(",", "\t").replace(
        "score", "score\tHow sure (1, 2, 3, 4)"
    ),
    "zlib signature": "".join(f"x^,{line}" for line in [HEADER, *LINES]),
    "aligned columns": CLEAN.replace(",", "   "),
    "title of column names": "person stimulus answer score\n" + CLEAN,
    "quotation mark inside a cell": CLEAN.replace("\n", ',5" screen\n'),
    "very long cell": CLEAN.replace("score", "score,image").replace("1.25", '1.25,"' + "x," * 100_000 + '"'),
    "CR": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r", 3),
    "line break in the header": CLEAN.replace("score", 'score,"time\n(s)"'),
    "very long title": "x" * 300_000 + "\n" + CLEAN,
    "lists of keys": CLEAN.replace("yes", "['yes']"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": SEMICOLONS,
    "decimal commas between tabs": SEMICOLONS.replace(";", "\t"),
    "comma in a column's name": SEMICOLONS.replace("score", "score;time (s, raw)"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "thousands points": SEMICOLONS.replace("1234,5", "1.234,5"),
    "thousands spaces": SEMICOLONS.replace("1234,5", "1\xa0234,5"),
    "title": 'Study 2; "person, stimulus\n\n' + CLEAN,
    "sep line": "sep=;\n" + SEMICOLONS,
    "stray spaces": CLEAN.replace(",", " , "),
    "letter case": HEADER.upper() + "".join(LINES[:6]) + "AL,Present,YES,1500.25\n" + LINES[7],
    "decomposed accent": CLEAN.replace("Zoë", "Zoe\u0308", 1),
    "minus sign": CLEAN.replace("-", "−"),
    "trailing separators": HEADER + "".join(LINES).replace("\n", ",\n"),
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "line break in an unused cell": CLEAN.replace("score", "score,note").replace("1.25", '1.25,"a\nb, c"'),
    "Latin-1 in an unused cell": CLEAN.replace("score", "score,note").encode().replace(b"1.25", b"1.25,\xe9"),
}


@pytest.mark.parametrize("kind", DIALECTS)
def test_an_ordinary_file_gives_the_clean_result(write_file, kind):
    assert assert_clean_result(write_file(DIALECTS[kind])) == {}


def test_rows_excluded_are_counted_by_reason(write_file):
    text = HEADER + "Zoë,,space,\n" + "".join(LINES[:4]) + "\n,,,\n\ufeff" + HEADER + "".join(LINES[4:])
    assert assert_clean_result(write_file(text)) == {"repeated_header": 1, "blank": 2, "no_truth": 1}


def test_each_of_several_files_has_its_own_dialect_and_column_order(write_file):
    reversed_columns = "".join(";".join(line.split(";")[::-1]) + "\n" for line in SEMICOLONS.splitlines()[:5])
    files = [write_file(reversed_columns, "a.csv"), write_file(HEADER + "".join(LINES[4:]), "b.csv")]
    assert_clean_result(files)
    by_file = analyze(files, truth="stimulus", signal="present", score="score", by_file=True)
    assert [(group["group"], group["auc"]) for group in by_file.groups] == [
        (str(files[0]), 0.5),
        (str(files[1]), 1),
    ]
    with pytest.raises(InputError, match="given twice"):
        analyze(files * 2, **TRUTH, score="score")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le"])
def test_another_encoding_is_named_not_guessed(write_file, encoding):
    path = write_file(CLEAN.encode(encoding))
    with pytest.raises(InputError, match=r"not UTF-8.*encoding="):
        analyze(path, **TRUTH, score="score")
    assert_clean_result(path, encoding=encoding)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (HEADER, "there are no trials"),
        (CLEAN.replace("score", "scores"), "no column 'score'. Its columns are 'person', .* mean 'scores'"),
        (CLEAN.replace("answer", "score"), "2 columns named 'score'"),
        (CLEAN.replace("0.125", "0,125"), "line 4: the row has more cells than the header"),
        ("Title\n\n" + CLEAN.replace("0.125", "about 3"), "row 6, column 'score': 'about 3' is not a number"),
        (CLEAN.replace("1234.5", '"1,234"'), "'1,234' has a comma, but other numbers .* have a point"),
        (HEADER + 'a,present,,"1,234"\na,absent,,987\n', "'1,234' may contain thousands or decimals"),
        (CLEAN.replace("Al,present", "Al,presnet", 1), "row 6, column 'stimulus': 'presnet' is neither"),
        (CLEAN + "stimulus,person,answer,score\npresent,Al,yes,1\n", "row 10: another header"),
        (CLEAN.replace("Al,", '"Al,', 1), "quotation mark"),
        (CLEAN.replace("0.125", "0.125,,,7"), "line 4: the row has more cells"),
        (CLEAN + "Al;absent;no;0,3\n", "line 10: the cells are separated by ';'"),
        (CLEAN.replace("\n", ",512\n").replace(",0.125", ""), "row 4: the row has fewer cells"),
        (CLEAN.replace(",", " ").replace("no 0.125", "0.125"), "line 4: the row has fewer cells"),
        (CLEAN.replace(",", ":"), "specify separator="),
        (CLEAN.replace("absent", "present"), "there are no noise trials"),
    ],
)
def test_an_ambiguous_or_malformed_file_is_rejected_with_its_cause(write_file, text, message):
    with pytest.raises(InputError, match=message):
        analyze(write_file(text), **TRUTH, score="score")


@pytest.mark.parametrize("name", ["data.xlsx", "data.parquet"])
def test_a_damaged_binary_file_is_rejected(write_file, name):
    with pytest.raises(InputError, match="cannot be read as"):
        analyze(write_file(CLEAN, name), **TRUTH, score="score")


def write_workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"strings_to_numbers": True}) as workbook:
        for name, text in sheets.items():
            sheet = workbook.add_worksheet(name)
            for row, line in enumerate(text.splitlines()):
                sheet.write_row(row, 1, line.split(","))
    return path


def test_a_workbook_is_read_from_the_one_sheet_with_the_columns(tmp_path):
    assert_clean_result(
        write_workbook(tmp_path / "a.xlsx", notes="Run in May", empty="", data="\nTitle\n\n" + CLEAN)
    )
    ambiguous = write_workbook(tmp_path / "b.xlsx", pilot=HEADER + LINES[0], main=CLEAN)
    with pytest.raises(InputError, match="'pilot', 'main': select one, as in sheet='pilot'"):
        analyze(ambiguous, **TRUTH, score="score")
    assert_clean_result(ambiguous, sheet="main")
    with pytest.raises(InputError, match="row 6, column 'score': 'x'"):
        analyze(
            write_workbook(tmp_path / "c.xlsx", a="\n\n" + CLEAN.replace("0.125", "x")),
            **TRUTH,
            score="score",
        )


def test_a_workbook_keeps_every_digit(tmp_path):
    path = write_workbook(tmp_path / "a.xlsx", data="t,s\n1,3e-200\n1,5e-200\n0,1e-200\n0,4e-200")
    assert analyze(path, truth="t", score="s").groups[0]["auc"] == 3 / 4


def test_parquet_frames_and_columns_give_the_clean_result(write_file, tmp_path):
    frame = pl.read_csv(CLEAN.encode())
    frame.write_parquet(tmp_path / "a.parquet")
    pandas = pd.read_csv(write_file(CLEAN))
    lists = frame.to_dict(as_series=False)
    arrays = {name: np.array(values) for name, values in lists.items()}
    for data in (
        frame,
        frame.lazy(),
        frame.to_dict(),
        pandas,
        dict(pandas),
        pandas.convert_dtypes(),
        lists,
        arrays,
    ):
        assert_clean_result(data)
    assert_clean_result(tmp_path / "a.parquet")
    assert_clean_result(pandas.astype({"person": "category"}))


def test_missing_values_in_columns_are_excluded_and_counted():
    columns = {"t": [True, False, None, True, False], "s": [2, 1, 5, float("nan"), 3]}
    for data in (columns, pd.DataFrame(columns).convert_dtypes(), pl.DataFrame(columns, strict=False)):
        analysis = analyze(data, truth="t", score="s")
        assert analysis.rows == {"read": 5, "used": 3, "left_out": {"no_truth": 1, "no_score": 1}}
        assert analysis.groups[0]["auc"] == 0.5
    with pytest.raises(InputError, match="'t' has 2, 's' has 3"):
        analyze({"t": [0, 1], "s": [1, 2, 3]}, truth="t", score="s")


def test_typed_columns_are_scores_only_if_they_contain_numbers():
    for scores in (pl.Series([True, False]), pl.Series(["10", "9"], dtype=pl.Categorical)):
        for kind in ("score", "rating"):
            assert analyze({"t": [1, 0], "s": scores}, truth="t", **{kind: "s"}).groups[0]["auc"] == 1
    with pytest.raises(InputError, match="'1970-01-02' is not a number"):
        analyze({"t": [1, 0], "s": pl.Series([1, 2], dtype=pl.Date)}, truth="t", score="s")


def test_column_names_are_never_patterns_or_internal_names(write_file):
    path = write_file("row,^.*$,*\n1,2,a\n0,1,a\n")
    assert analyze(path, truth="row", score="^.*$", by="*").groups[0]["auc"] == 1


def test_a_row_of_the_column_names_may_be_a_hit(write_file):
    path = write_file("signal,yes\nsignal,yes\nnoise,no\nsignal,no\n")
    assert analyze(path, truth="signal", signal="signal", response="yes", yes="yes").groups[0]["hits"] == 1


@pytest.mark.parametrize(("separator", "character"), [(":", ":"), ("tab", "\t"), ("space", "  ")])
def test_the_separator_can_be_specified(write_file, separator, character):
    assert_clean_result(write_file(CLEAN.replace(",", character)), separator=separator)
    with pytest.raises(InputError, match="separator= must be tab"):
        analyze(write_file(CLEAN), **TRUTH, score="score", separator="::")


def test_a_data_row_is_not_used_as_a_header_of_numbers(write_file):
    path = write_file("1,1,1\n2,0,3\n3,0,1\n4,1,5\n")
    with pytest.raises(InputError, match="no_header=True"):
        analyze(path, truth="2", score="3")
    analysis = analyze(path, truth="2", score="3", no_header=True)
    assert (analysis.rows["used"], analysis.groups[0]["auc"]) == (4, 5 / 8)


def test_merged_cells_are_filled_and_other_empty_cells_are_not(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as workbook:
        workbook.add_worksheet("notes").merge_range("C4:C9", "text")
        sheet = workbook.add_worksheet("data")
        sheet.write_row("C3", ["id", "t", "s"])
        sheet.merge_range("C4:C5", "a")
        sheet.merge_range("C6:C7", "b")
        sheet.write_column("D4", [1, 0, 1, 0, 1])
        sheet.write_column("E4", [2, 1, 1, 2, 9])
    analysis = analyze(tmp_path / "a.xlsx", truth="t", score="s", by="id")
    assert {group["group"]: group["auc"] for group in analysis.groups} == {"a": 1, "b": 0}
    assert analysis.rows["left_out"] == {"no_group": 1}
