"""`sdt analyze` as a subprocess, and its output files and figures."""

import csv
import json

import numpy as np
import pytest
from matplotlib.text import Text

from sdt import analyze, html_report
from sdt.cli.terminal import print_blocks
from sdt.plots.style import render_figure
from sdt.report.analysis_text import describe_analysis

LABELS = ["$x_", "$x_$", "=1+1", "_a"]
RESPONSE_OPTIONS = ("--truth", "t", "--response", "r")


def read_csv(path):
    return list(csv.DictReader(path.read_text("utf-8").splitlines()))


@pytest.fixture
def trials(tmp_path):
    path = tmp_path / "trials.csv"
    rows = [f"{label},{truth},{response}" for label in LABELS for truth, response in ("11", "11", "10", "00")]
    path.write_text("\n".join(["id,t,r", *rows, "single,1,1", "single,0,"]))
    return path


def test_it_prints_and_saves_with_labels_as_text(cli, trials, tmp_path):
    process = cli("analyze", trials, *RESPONSE_OPTIONS, "--by", "id")
    assert "Used 17 of 18 rows. Left out: 1 no response." in process.stdout
    assert "log-linear correction" in process.stdout
    assert "no measures for 'single'" in process.stderr
    output_directory = tmp_path / "results" / "trials-analysis"
    assert {path.name for path in output_directory.glob("[!.]*")} == {
        "analysis.json",
        "analysis.pdf",
        "analysis.png",
        "groups.csv",
        "report.html",
    }
    table = [(row["id"], row["hits"]) for row in read_csv(output_directory / "groups.csv")]
    assert table == [("$x_", "2"), ("$x_$", "2"), ("'=1+1", "2"), ("_a", "2"), ("single", "")]


def test_json_alone_writes_no_files(cli, trials, tmp_path):
    process = cli(
        "analyze",
        trials,
        *RESPONSE_OPTIONS,
        "--where",
        "id!=single,_a",
        "--where",
        "id==1+1,_a,$x_",
        "--json",
    )
    document = json.loads(process.stdout)
    (group,) = document["groups"]
    assert (document["format"], group["group"], group["signal_trials"], group["hits"]) == (1, None, 6, 4)
    assert list(tmp_path.iterdir()) == [trials]


def test_an_unknown_column_lists_the_columns(cli, trials, tmp_path):
    process = cli("analyze", trials, "--truth", "t", "--score", "marker", status=2)
    assert "no column 'marker'. Its columns are 'id', 't', 'r'" in process.stderr
    assert list(tmp_path.iterdir()) == [trials]


def test_blocks_csv_lists_each_block_with_its_optimal_beta(cli, tmp_path):
    rng = np.random.default_rng(0)
    files, hits = [tmp_path / f"{name}.csv" for name in ("ann", "bo")], []
    for path in files:
        lines = ["participant,block,optimal_beta,stimulus,response"]
        for block, beta in enumerate((1, 3, 1 / 3, 1), 1):
            truth = rng.integers(0, 2, 100)
            yes = rng.normal(truth) > np.log(beta) / 2 + 0.5
            hits.append(str((truth & yes).sum()))
            lines += [f"{path.stem},{block},{beta},{t},{int(r)}" for t, r in zip(truth, yes, strict=True)]
        path.write_text("\n".join(lines))
    options = (
        "--truth stimulus --response response --by participant --block block --optimal-beta optimal_beta"
    )
    assert "Obtained β" in cli("analyze", *files, *options.split(), "--out", "out").stdout
    blocks = read_csv(tmp_path / "out" / "blocks.csv")
    assert [row["block"] for row in blocks] == ["3", "1", "4", "2"] * 2
    assert [row["hits"] for row in blocks] == [hits[index] for index in (2, 0, 3, 1, 6, 4, 7, 5)]
    assert [float(row["optimal_beta"]) for row in blocks] == [1 / 3, 1, 1, 3] * 2
    assert all(float(row["obtained_beta_low"]) < float(row["obtained_beta"]) for row in blocks)


def test_the_trials_of_a_run_reproduce_its_counts(cli, tmp_path):
    (tmp_path / "a.toml").write_text(
        'seed = 3\ntrials = 2000\nbetas = [0.25, 1]\n[model]\nkind = "gaussian"\nd_prime = 1\n'
        '[sweep]\n"model.d_prime" = [1, 2]\n'
    )
    process = cli("run", "a.toml", "--save-trials", "--out", "run", "--no-figures", "--json")
    conditions = json.loads(process.stdout)["conditions"]
    for index, column in enumerate(("response_beta_0.25", "response_beta_1")):
        groups = analyze(
            tmp_path / "run" / "trials.csv", truth="stimulus", response=column, by="condition"
        ).groups
        for group, condition in zip(groups, conditions, strict=True):
            for cell in ("hits", "misses", "false_alarms", "correct_rejections"):
                assert group[cell] == condition["points"][index][cell]


def test_labels_stay_text_in_the_figure(trials):
    figure = analyze(trials, truth="t", response="r", by="id").figure()
    assert [text.get_text() for text in figure.legends[0].get_texts()] == [*LABELS, "Mean"]
    labels = [text for text in figure.findobj(Text) if text.get_text() in LABELS]
    assert len(labels) >= 2 * len(LABELS)
    assert not any(text.get_parse_math() for text in labels)
    assert render_figure(figure, "pdf").startswith(b"%PDF")


@pytest.mark.parametrize(("groups", "size"), [(1, 200), (1, 2), (2, 2), (25, 40)])
@pytest.mark.parametrize(
    "kind", [{"score": "s"}, {"rating": "s"}, {"response": "r"}, {"response": "r", "prior": "p"}], ids=str
)
def test_every_kind_of_analysis_is_printed_and_drawn(kind, groups, size, capsys):
    rng = np.random.default_rng(1)
    row = np.arange(groups * size)
    score = rng.integers(0, 4, len(row)) + row % 2
    data = {"g": row // size, "t": row % 2, "s": score, "r": score > 2, "p": (row // 2 % 3 + 1) / 4}
    analysis = analyze(data, truth="t", by="g", correction="none", **kind)
    print_blocks(describe_analysis(analysis))
    printed = capsys.readouterr().out
    assert f"Used {len(row):,} of" in printed
    assert "nan" not in printed and "None" not in printed
    assert analysis.figure().axes[0].get_ylabel() == "Hit rate"
    assert "NaN," not in html_report(analysis).partition("const curves")[2]
