"""Every value of a response or scale column is interpreted explicitly, or causes an error."""

import pickle

import pytest

from sdt import InputError, analyze

CELLS = ("hits", "misses", "false_alarms", "correct_rejections")


def analyze_values(values, role="response", columns=None, **options):
    """Analyse `values` on trials that alternate between signal and noise."""
    data = {"t": [1 - index % 2 for index in range(len(values))], "x": values} | (columns or {})
    return analyze(data, truth="t", **{role: "x"}, **options)


def get_counts(analysis):
    return [analysis.groups[0][cell] for cell in CELLS]


@pytest.mark.parametrize("code", ["-1", "99", "timeout", "No response", "?", "-", "['f', 'j']"])
def test_a_code_is_never_the_implied_no(code):
    values = ["f", code, code, "f"]
    with pytest.raises(InputError, match=r"is neither yes nor no.*missing="):
        analyze_values(values, yes="f")
    with pytest.raises(InputError, match=r"is neither yes nor no.*missing="):
        analyze_values(values, columns={"key": ["f"] * 4}, yes_column="key")
    assert get_counts(analyze_values(values, yes="f", no=code)) == [1, 1, 1, 1]
    assert get_counts(analyze_values(values, yes="f", missing=code, unanswered="omit")) == [1, 0, 1, 0]


@pytest.mark.parametrize(("yes", "no"), [("1", "-1"), ("+", "-"), ("70", "74")])
def test_a_complementary_label_is_the_implied_no(yes, no):
    assert get_counts(analyze_values([yes, no, no, no], yes=yes)) == [1, 1, 0, 2]


def test_a_full_stop_can_be_a_response_key():
    values = ["z", ".", ".", "."]
    assert get_counts(analyze_values(values, yes="z", no=".")) == [1, 1, 0, 2]
    assert get_counts(analyze_values(values, columns={"ok": [1, 1, 0, 1]}, correct="ok")) == [1, 1, 0, 2]
    assert get_counts(analyze_values(values, columns={"key": list("zz..")}, yes_column="key")) == [2, 0, 1, 1]


@pytest.mark.parametrize(("third", "score"), [("0", 0), ("space", 0), ("['f', 'j']", 1), ("-1", 1)])
def test_a_third_response_is_not_scored(third, score):
    arguments = {"values": ["f", "j", "j", third], "columns": {"ok": [1, 1, 0, score]}, "correct": "ok"}
    with pytest.raises(InputError, match=r"row 3, column 'x'.*missing="):
        analyze_values(**arguments)
    assert get_counts(analyze_values(**arguments, missing=third)) == [1, 1, 0, 1]


@pytest.mark.parametrize("codes", [[-1], [9], [99], [-9], [999], [98, 99], [-9, -1], [-99, 99]], ids=str)
def test_an_isolated_rating_requires_an_option(codes):
    values = [6, 1, 5, 2, 4, 3, *codes]
    with pytest.raises(InputError, match=r"is isolated.*missing=.*order="):
        analyze_values(values, "rating")
    assert analyze_values(values, "rating", missing=codes).groups[0]["ratings"] == [1, 2, 3, 4, 5, 6]
    assert analyze_values(values, "rating", order=sorted(values)).groups[0]["ratings"] == sorted(values)


@pytest.mark.parametrize(
    "values",
    [
        [-1, 0, 1, 2],
        [-3, -2, -1, 1, 2, 3],
        [-1, 1],
        [-1, 1, 3, 5],
        [1, 3, 5, 7, 9],
        [0, 30, 60, 99],
        [1, 2, 6],
    ],
    ids=str,
)
def test_an_ordinary_scale_is_used_as_it_is(values):
    assert analyze_values(values, "rating").groups[0]["ratings"] == values


@pytest.mark.parametrize("role", ["rating", "score"])
def test_order_ranks_the_labels(role):
    values, order = ["severe", "none", "Mild", "mild", "NA"], ["none", "mild", "severe"]
    analysis = analyze_values(values, role, order=order)
    assert (analysis.groups[0]["auc"], analysis.rows["used"]) == (7 / 8, 4)
    with pytest.raises(InputError, match="'severe' is not in order="):
        analyze_values(values, role, order=order[:2])


def test_missing_applies_to_scores_and_not_to_valid_responses():
    assert analyze_values([2, 1, -999, "late"], "score", missing=[-999, "late"]).rows["used"] == 2
    analysis = analyze_values([1, 0, 0, 1], columns={"c": [2, 1, 0, 1]}, confidence="c", missing=0)
    assert (get_counts(analysis), analysis.groups[0]["roc_signal_trials"]) == ([1, 1, 1, 1], 1)


def test_codings_account_for_every_row():
    analysis = analyze_values(["f", "['f', 'f']", "j", None, "-1", "J"], yes="f", missing=-1)
    codings = [(each["value"], each["meaning"], each["rows"]) for each in analysis.codings[2:]]
    assert sorted(codings) == [
        ("", "no response", 1),
        ("-1", "no response", 1),
        ("J", "no", 1),
        ("['f', 'f']", "yes", 1),
        ("f", "yes", 1),
        ("j", "no", 1),
    ]
    assert pickle.loads(pickle.dumps(analysis)).to_dict() == analysis.to_dict()


def test_a_value_matches_its_text_before_an_equal_number(tmp_path):
    paths = [tmp_path / "a.csv", tmp_path / "b.csv"]
    paths[0].write_text("id,t,r\n1.1,1,1\n1.1,0,0\n02,1,0\n02,0,0\n")
    paths[1].write_text("id,t,r\n1.10,1,1\n1.10,0,1\n")

    def list_groups(value):
        analysis = analyze(paths, truth="t", response="r", by="id", where={"id": value})
        return [group["group"] for group in analysis.groups]

    assert [list_groups(value) for value in (1.1, "1.10", 2)] == [["1.1"], ["1.10"], ["02"]]
    with pytest.raises(InputError, match=r"'1\.100' is ambiguous"):
        list_groups("1.100")
    analysis = analyze(paths, truth="id", signal="1.1", noise=["1.10", 2], response="r")
    assert get_counts(analysis) == [1, 1, 2, 2]


def test_outcome_names_are_checked_against_their_positions():
    data = {"nHits": [17], "n_FA": [8], "other": [3], "CRs": [12]}
    with pytest.raises(InputError, match="'n_FA' in the position of misses"):
        analyze(data, counts=list(data))
    assert get_counts(analyze(data, counts=["nHits", "other", "n_FA", "CRs"])) == [17, 3, 8, 12]
