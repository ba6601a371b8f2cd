"""Files written by released versions. They are never regenerated."""

import json
import shutil
from pathlib import Path

import pytest

import sdt

STORED = Path(__file__).parent / "stored" / "format-1"


def list_files(directory):
    return pytest.mark.parametrize("path", sorted((STORED / directory).iterdir()), ids=lambda path: path.stem)


def read_json(path):
    return json.loads(path.read_text(encoding="utf-8"))


def flatten_document(value, path=()):
    """Map the key path of every leaf to its value."""
    if not (isinstance(value, dict | list) and value):
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {key: leaf for name, item in items for key, leaf in flatten_document(item, (*path, name)).items()}


def find_missing_fields(stored, current):
    """List the key paths of `stored` that `current` lacks. List lengths and null values may differ."""
    if isinstance(stored, list) and isinstance(current, list):
        return [path for pair in zip(stored, current, strict=False) for path in find_missing_fields(*pair)]
    if not (isinstance(stored, dict) and isinstance(current, dict)):
        return []
    return [key for key in stored if key not in current] + [
        f"{key}.{path}"
        for key in stored
        if key in current
        for path in find_missing_fields(stored[key], current[key])
    ]


@list_files("results")
def test_a_stored_result_opens_with_every_value(path):
    result = sdt.load_result(path)
    assert flatten_document(read_json(path)).items() <= flatten_document(result.to_dict()).items()
    assert 'id="methods"' in sdt.html_report(result)


@list_files("results")
def test_a_stored_result_runs_again_with_every_field_and_the_same_theory(path):
    stored, rerun = read_json(path), sdt.run(path)
    assert find_missing_fields(stored, rerun.to_dict()) == []
    expected = [
        point["theory_hit_rate"] for condition in stored["conditions"] for point in condition["points"]
    ]
    assert [point["theory_hit_rate"] for point in rerun.points] == pytest.approx(expected)


@list_files("power")
def test_a_stored_power_study_is_drawn_and_runs_again_with_every_field(path, cli, tmp_path):
    cli("figures", path, "--out", "drawn")
    assert len((tmp_path / "drawn" / f"{path.stem}.csv").read_text(encoding="utf-8").splitlines()) > 3
    assert find_missing_fields(read_json(path), sdt.power(path).to_dict()) == []


@list_files("analyses")
def test_a_stored_analysis_repeats_with_every_field_and_the_same_counts(path):
    stored = read_json(path)
    is_counts = "hits" in stored["columns"]
    current = sdt.analyze(
        STORED / "inputs" / ("counts.csv" if is_counts else "trials.csv"),
        **({} if is_counts else stored["columns"]),
        by=list(stored["groups"][0]["by"]),
        where={rule["column"]: rule["values"] for rule in stored["filters"]},
    ).to_dict()
    assert find_missing_fields(stored, current) == []
    for stored_group, group in zip(stored["groups"], current["groups"], strict=True):
        for name in stored_group.keys() & {"hits", "false_alarms", "signal_trials", "d_prime", "auc"}:
            assert group[name] == pytest.approx(stored_group[name])


def test_stored_trials_give_the_counts_of_their_result():
    analysis = sdt.analyze(
        STORED / "inputs" / "saved_trials.csv", truth="stimulus", response="response", by="block"
    )
    points = sdt.load_result(STORED / "results" / "saved_trials.json").points
    for name in ("hits", "misses", "false_alarms", "correct_rejections"):
        assert [group[name] for group in analysis.groups] == [point[name] for point in points]


def test_a_stored_operator_file_is_analysed_and_continued(tmp_path):
    from sdt.teaching.watch import Block, Task, Watch

    (path,) = (STORED / "operator").iterdir()
    analysis = sdt.analyze(path, truth="stimulus", response="response", optimal_beta="optimal_beta")
    assert analysis.rows["used"] == 60

    blocks = [
        Block("", "", sdt.Payoffs(miss=miss, false_alarm=alarm))
        for miss, alarm in [(-1, -1), (-7, -1), (-1, -7)]
    ]
    copy = Path(shutil.copy(path, tmp_path))
    session = Watch(Task(sdt.MatchedFilter(snr_db=5, waveform="tone"), blocks, 50), "Ada Lovelace", tmp_path)
    assert session.record(True, 500, timed=True)
    *kept, added = copy.read_text(encoding="utf-8").splitlines()
    assert kept == path.read_text(encoding="utf-8").splitlines()
    assert added.split(",")[2] == "61"
