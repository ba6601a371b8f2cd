"""`analyze` on each kind of input, against reference values and direct counts."""

import json
from collections import Counter

import numpy as np
import pytest
from pytest import approx
from scipy.stats import norm

import sdt
from sdt import InputError, analyze

CELLS = ("hits", "misses", "false_alarms", "correct_rejections")
SCORES = {"truth": "t", "score": "s"}
RESPONSES = {"truth": "t", "response": "r"}


def get_counts(group):
    return [group[cell] for cell in CELLS]


@pytest.fixture
def analyze_rows(tmp_path):
    """Return a function that analyses a CSV file of space-separated rows."""

    def analyze_text(rows, **options):
        path = tmp_path / "data.csv"
        path.write_text("\n".join(rows.split()), encoding="utf-8")
        return analyze(path, **options)

    return analyze_text


@pytest.mark.parametrize(
    ("signal", "noise", "area"),
    [
        ("1 2 5", "3 4 6", 2 / 9),
        ("2 3 2", "2 1 3 2", 5 / 8),
        ("3e-200 5e-200", "1e-200 4e-200", 3 / 4),
        ("inf Inf 1", "Infinity 0 -inf", 7 / 9),
        ("1 1 0.4", "1 0.2", 2 / 3),
        ("4", "1 3 6", 2 / 3),
    ],
)
def test_known_areas(analyze_rows, signal, noise, area):
    rows = [f"1,{score}" for score in signal.split()] + [f"0,{score}" for score in noise.split()]
    (group,) = analyze_rows("t,s " + " ".join(rows), **SCORES).groups
    assert group["auc"] == approx(area, abs=1e-15)
    assert (group["auc_interval"] is None) == bool(group["auc_interval_reason"]) == (signal == "4")


def test_which_label_means_signal_is_never_guessed(analyze_rows):
    rows = "t,s present,8 silent,3 present,4 silent,5 present,9"
    assert analyze_rows(rows, **SCORES, signal="Present").groups[0]["auc"] == approx(5 / 6)
    with pytest.raises(InputError, match="contains 'present', 'silent': specify which label means signal"):
        analyze_rows(rows, **SCORES)
    with pytest.raises(InputError, match="contains 'present', 'silent', and not 'tone'"):
        analyze_rows(rows, **SCORES, signal="tone")
    with pytest.raises(InputError, match="contains '1', '2': specify which"):
        analyze_rows("t,s 1,1 2,2", **SCORES)
    with pytest.raises(InputError, match="contains 'no', 'yes': specify which label means yes"):
        analyze_rows("t,r 1,yes 0,no", **RESPONSES)


def test_spellings_of_zero_and_one_are_one_label(analyze_rows):
    assert get_counts(analyze_rows("t,r 1,TRUE 1.0,1 true,0 0,false 0.0,1e0", **RESPONSES).groups[0]) == [
        2,
        1,
        1,
        1,
    ]


def test_several_labels_may_mean_signal_or_noise(analyze_rows):
    rows = "t,r faint,1 loud,1 catch,0 none,1"
    named = analyze_rows(rows, **RESPONSES, signal=["faint", "loud"], noise=["catch", "none"])
    assert get_counts(named.groups[0]) == [2, 0, 1, 1]
    with pytest.raises(InputError, match="is neither signal nor noise"):
        analyze_rows(rows, **RESPONSES, signal=["faint", "loud"])


def test_a_missing_score_is_excluded_and_counted(analyze_rows):
    analysis = analyze_rows("t,s 1,2 1, 0,NaN 0,NA 0,1", **SCORES)
    assert analysis.rows == {"read": 5, "used": 2, "left_out": {"no_score": 3}}


def test_counts_multiply_their_rows(analyze_rows):
    rows = "t,s,n 1,1,15000 1,2,22500 1,2,22500 0,1,40000 0,2,20000 0,3,0"
    for kind in ("score", "rating"):
        (group,) = analyze_rows(rows, truth="t", count="n", **{kind: "s"}).groups
        assert (group["auc"], group["signal_trials"]) == (approx(17 / 24), 60000)


@pytest.mark.parametrize(("count", "message"), [("-1", "whole"), ("2.5", "whole"), ("1.000", "thousands")])
def test_a_count_must_be_an_unambiguous_integer(analyze_rows, count, message):
    with pytest.raises(InputError, match=f"row 3, column 'n'.*{message}"):
        analyze_rows(f"t,r,n 1,1,3 0,1,{count}", **RESPONSES, count="n")


def test_a_table_of_counts_names_its_correction(analyze_rows):
    rows = "h,m,f,c 12,0,0,8"
    (default,) = analyze_rows(rows, counts=list("hmfc")).groups
    assert (default["d_prime"], default["correction"]) == (approx(3.3620438565417565), "log_linear")
    assert analyze_rows(rows, counts=list("hmfc"), correction="half_trial").groups[0]["d_prime"] == approx(
        3.2657849404747914
    )


def test_the_columns_of_counts_may_be_written_as_words():
    data = {"Hits": [7], "Misses": [1], "False alarms": [2], "CorrectRejections": [6]}
    (group,) = analyze(data, correction="log_linear").groups
    assert [group["d_prime"], group["criterion"]] == approx([1.5568773639514795, -0.18898288412596134])


def test_no_response_is_excluded_unless_it_may_mean_no(analyze_rows):
    timed_out = analyze_rows("t,r 1,y 1,None 0,n 0, 0,y 1,null", **RESPONSES, yes="y")
    assert (get_counts(timed_out.groups[0]), timed_out.rows["left_out"]) == ([1, 0, 1, 1], {"no_response": 3})
    go_no_go = "t,r 1,space 1,None 0,space 0,None 0,"
    with pytest.raises(InputError, match="unanswered='no'"):
        analyze_rows(go_no_go, **RESPONSES, yes="space")
    assert get_counts(analyze_rows(go_no_go, **RESPONSES, yes="space", unanswered="no").groups[0]) == [
        1,
        1,
        1,
        2,
    ]
    named = analyze_rows("t,r tone,tone tone,none none,none", **RESPONSES, signal="tone", yes="tone")
    assert get_counts(named.groups[0]) == [1, 1, 0, 1]


def test_a_third_key_is_not_counted_as_no(analyze_rows):
    with pytest.raises(InputError, match="row 5, column 'r': 'h' is neither yes nor no"):
        analyze_rows("t,r 1,f 0,g 0,g 1,h", **RESPONSES, yes="f")
    with pytest.raises(InputError, match="only one key can mean no"):
        analyze_rows("t,r,k 1,f,f 0,g,f 1,h,f", **RESPONSES, yes_column="k")


def test_filters_select_and_exclude_rows(analyze_rows):
    rows = "t,r,part,run 1,1,test,001 0,0,Test,001 1,0,practice,001 0,1,test,002"
    analysis = analyze_rows(rows, **RESPONSES, where={"part": ["test", "tset"]}, exclude={"run": 2})
    assert (get_counts(analysis.groups[0]), analysis.rows["left_out"]) == ([1, 0, 0, 1], {"filtered": 2})
    assert "no row has 'tset'" in analysis.notes[0]
    with pytest.raises(
        InputError, match="no row has 'main' in 'part', which contains 'test', 'Test', 'practice'"
    ):
        analyze_rows(rows, **RESPONSES, where={"part": "main"})


def test_groups_are_in_natural_order_and_names_stay_distinct(analyze_rows):
    names = ["1", "01", "1.1", "1.10", "2", "10", "NA", "p2", "p10"]
    rows = " ".join(f"{truth},{truth},{name}" for name in names[::-1] for truth in (0, 1))
    actual = [group["group"] for group in analyze_rows(f"t,s,g {rows}", **SCORES, by="g").groups]
    assert actual == ["01", "1", *names[2:]]


def test_a_group_of_one_class_has_a_reason_and_does_not_affect_the_others(analyze_rows):
    incomplete, complete = analyze_rows("t,s,g 1,1,a 1,2,b 0,1,b", truth="t", rating="s", by="g").groups
    assert (incomplete["auc"], incomplete["fits"], incomplete["reason"]) == (
        None,
        None,
        "there are no noise trials",
    )
    assert (incomplete["signal_trials"], complete["auc"], complete["fits"]["equal_variance"]["d_prime"]) == (
        1,
        1,
        None,
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"truth": "t"}, "specify the column of responses"),
        ({"score": "s"}, "with truth="),
        (SCORES | RESPONSES, "not both"),
        (SCORES | {"prior": "p"}, "prior= requires response="),
        ({"truth": "t", "score": "t"}, "cannot be both"),
        ({"truth": [0, 1], "score": [1, 2]}, "must be the name of a column"),
        (RESPONSES | {"prior": "s"}, "column 's': 50 is not a probability"),
        (RESPONSES | {"confidence": "c"}, "-1 is not a confidence"),
        (SCORES | {"models": ["proper_binormal"]}, "models= requires ratings"),
    ],
)
def test_invalid_options_are_rejected(options, message):
    with pytest.raises(InputError, match=message):
        analyze({"t": [0, 1], "r": [0, 1], "s": [50, 2], "c": [-1, 1]}, **options)


@pytest.mark.parametrize("seed", range(3))
def test_every_response_format_matches_a_direct_count(seed):
    rng = np.random.default_rng(seed)
    participant, day, truth, yes, confidence = (rng.integers(0, high, 6000) for high in (150, 2, 2, 2, 3))
    key = np.where(participant % 2, "f", "j")
    data = {
        "participant": participant,
        "day": day,
        "t": truth,
        "r": yes,
        "key": key,
        "confidence": confidence,
        "right": truth == yes,
    }
    data["pressed"] = np.where(yes, key, np.where(participant % 2, "j", "f"))
    data["scale"] = np.where(yes, 4 + confidence, 3 - confidence)
    expected_counts = Counter(
        zip(participant.tolist(), day.tolist(), truth.tolist(), yes.tolist(), strict=True)
    )
    options = {"truth": "t", "by": ["participant", "day"]}
    for response_options in (
        {"response": "r"},
        {"correct": "right"},
        {"response": "pressed", "yes_column": "key"},
    ):
        groups = analyze(data, **options, **response_options).measured
        assert len(groups) > 290
        for group in groups:
            labels = tuple(map(int, group["by"].values()))
            assert get_counts(group) == [
                expected_counts[*labels, *cell] for cell in ((1, 1), (1, 0), (0, 1), (0, 0))
            ]
    for kind in ({"rating": "scale"}, {"score": "scale"}, {"response": "r", "confidence": "confidence"}):
        for group in analyze(data, **options, **kind).measured:
            rows = (participant == int(group["by"]["participant"])) & (day == int(group["by"]["day"]))
            differences = data["scale"][rows & (truth == 1), None] - data["scale"][rows & (truth == 0)]
            assert group["auc"] == approx(np.mean(np.sign(differences) + 1) / 2)


def test_blocks_recover_a_conservative_observer():
    rng = np.random.default_rng(4)
    participant, beta = np.repeat([1, 2], 30_000), np.tile([0.25, 1, 4], 20_000)
    beta[participant == 2] = np.tile([0.5, 2], 15_000)
    truth = rng.integers(0, 2, len(participant))
    evidence = rng.normal(1.5 * truth)
    yes = norm.pdf(evidence - 1.5) / norm.pdf(evidence) > beta**0.5
    data = {"participant": participant, "t": truth, "r": yes, "beta": beta, "p": 1 / (1 + beta)}
    for options in ({"optimal_beta": "beta"}, {"prior": "p"}):
        three_blocks, two_blocks = analyze(data, **RESPONSES, by="participant", **options).groups
        assert [block["optimal_beta"] for block in three_blocks["blocks"]] == approx([0.25, 1, 4])
        for group in (three_blocks, two_blocks):
            fitted = group["obtained_beta"]["model_dependent"]
            # An interval is 3.9 standard errors wide.
            assert fitted["exponent"] == approx(0.5, abs=np.ptp(fitted["exponent_interval"]))
            for block in group["blocks"]:
                width = np.ptp(block["obtained_beta_interval"])
                assert block["obtained_beta"] == approx(block["optimal_beta"] ** 0.5, abs=width)


@pytest.fixture(scope="module")
def expected(reference_data):
    return json.loads((reference_data / "expected.json").read_text())


@pytest.mark.parametrize("marker", ["s100b", "ndka", "wfns"])
def test_areas_match_proc(reference_data, expected, marker):
    (group,) = analyze(
        reference_data / "scores_asah.csv", truth="outcome", signal="Poor", score=marker
    ).groups
    reference = expected["scores"]["scores_asah.csv"]["markers"][marker]
    actual = [group[name] for name in ("auc", "auc_standard_error", "average_precision")]
    assert actual == approx([reference[name] for name in ("auc", "se_delong", "average_precision")], abs=1e-9)


def assert_fits_match(group, reference):
    assert group["auc"] == approx(reference["empirical"]["auc"], abs=1e-9)
    assert group["auc_standard_error"] == approx(reference["empirical"]["se_delong"], abs=1e-9)
    for model, fit in group["fits"].items():
        actual = [fit["d_prime"], fit["sigma"], fit["auc"], fit["log_likelihood"], *fit["criteria"]]
        parameters = reference[model]
        assert actual == approx(
            [
                parameters["mean"],
                parameters.get("sd", 1),
                parameters["az"],
                parameters["loglik"],
                *parameters["criteria"],
            ],
            abs=1e-4,
        )


def test_rating_fits_match_r(reference_data, expected):
    for name, reference in expected["ratings"].items():
        by = None if "all" in reference else "participant"
        groups = analyze(reference_data / name, truth="truth", rating="rating", count="count", by=by).groups
        assert len(groups) == len(reference)
        for group in groups:
            assert_fits_match(group, reference[group["group"] or "all"])


PSYCHOPY = {"truth": "corr_ans", "signal": "up"}
JSPSYCH = {"truth": "present", "where": {"test_part": ["test1", "test2"]}}
SHERMAN = {"truth": "Stimulus", "response": "Response"}
JSPSYCH_GROUPS = {"by_participant": "PROLIFIC_PID", "by_hide_proportion": "hide_proportion"}
SHERMAN_GROUPS = {"by_participant": "Subj_idx", "by_condition": "Condition"}


@pytest.mark.parametrize(
    ("name", "options", "groupings"),
    [
        ("psychopy_gabor_p01", PSYCHOPY | {"response": "trialResp.keys", "yes": "up"}, {}),
        ("psychopy_gabor_p02", PSYCHOPY | {"correct": "trialResp.corr"}, {}),
        (
            "jspsych_letter_detection",
            JSPSYCH | {"response": "response", "yes_column": "presence_key"},
            JSPSYCH_GROUPS,
        ),
        (
            "jspsych_letter_detection",
            JSPSYCH | {"correct": "correct", "confidence": "confidence"},
            JSPSYCH_GROUPS,
        ),
        ("confidence_database_sherman_2016", SHERMAN | {"confidence": "Confidence"}, SHERMAN_GROUPS),
        ("confidence_database_sherman_2016", SHERMAN | {"correct": "Accuracy"}, SHERMAN_GROUPS),
    ],
)
def test_raw_files_are_read_as_they_are(reference_data, expected, name, options, groupings):
    path, reference = reference_data / f"raw_{name}.csv", expected["raw"][f"raw_{name}.csv"]
    analysis = analyze(path, **options)
    (group,) = analysis.groups
    assert get_counts(group) == get_counts(reference["all"])
    assert analysis.rows["left_out"].get("no_response", 0) == reference["all"]["n_no_response"]
    assert group["d_prime"] == approx(
        (reference["all"]["uncorrected"] or reference["all"]["loglinear"])["dprime"]
    )
    if "fits" in group:
        assert_fits_match(group, reference["rating_fit"])
    for key, column in groupings.items():
        actual = {group["group"]: get_counts(group) for group in analyze(path, **options, by=column).groups}
        assert actual == {label: get_counts(counts) for label, counts in reference[key].items()}


def test_base_rate_counts_match_r(reference_data, expected):
    name = "yesno_broeder_schuetz_2009.csv"
    reference = expected["yesno"][name]
    (pooled,) = analyze(reference_data / name, prior="p_signal", block="condition").groups
    assert list(map(get_counts, pooled["blocks"])) == list(map(get_counts, reference["pooled"][::-1]))
    assert [block["optimal_beta"] for block in pooled["blocks"]] == approx([1 / 9, 1 / 3, 1, 3, 9])
    fit = pooled["obtained_beta"]["model_dependent"]["fit"]
    assert fit["g_squared"] == approx(reference["fits"]["pooled"]["unequal_variance"]["g2"], abs=1e-4)
    groups = analyze(reference_data / name, by=["participant", "condition"]).groups
    d_primes = [(row["uncorrected"] or row["loglinear"])["dprime"] for row in reference["rows"]]
    assert [group["d_prime"] for group in groups] == approx(d_primes, abs=1e-9)


@pytest.mark.parametrize("size", [5000, 100_000])
def test_long_groups_give_what_the_functions_give(size):
    rng = np.random.default_rng(2)
    truth, participant = rng.integers(0, 2, (2, size))
    score = rng.normal(truth * participant)
    for index, group in enumerate(
        analyze({"t": truth, "s": score, "g": participant}, **SCORES, by="g").groups
    ):
        for name, value in (
            sdt.empirical_roc(truth[participant == index], score[participant == index]).to_dict().items()
        ):
            assert group[name] == approx(value)
