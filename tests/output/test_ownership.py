"""The ownership rule of docs/output.md, through the commands."""

import json
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

import sdt.cli.power
import sdt.cli.run
from experiments import build_experiment, write_toml
from sdt.cli import app
from sdt.errors import InputError
from sdt.output.directory import MANIFEST_NAME

RUN = "run a.toml --no-figures"
OUT = Path("out")


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_toml(tmp_path / "a.toml", build_experiment(trials=200))


def invoke_command(command):
    result = CliRunner().invoke(app, command.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def read_files(directory):
    return {path.name: path.read_bytes() for path in Path(directory).iterdir() if path.is_file()}


def get_early_refusal(command):
    """Return the error message, and assert that nothing was simulated or changed."""
    before = read_files(OUT)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(InputError) as raised:
        patch.setattr(sdt.cli.run, "simulate_study", lambda *_: pytest.fail("simulated"))
        patch.setattr(sdt.cli.power, "run_power_study", lambda *_: pytest.fail("simulated"))
        invoke_command(command)
    assert read_files(OUT) == before
    return str(raised.value)


def test_a_refusal_names_every_user_file_and_force_replaces_only_those():
    invoke_command(f"{RUN} --out out")
    conflicting = ["trials.csv", "report.html", "figure.png", "points.csv"]
    unrelated = ["figure.svg", "condition-2-photo.png"]
    for name in conflicting + unrelated:
        (OUT / name).write_text("user")
    message = get_early_refusal("run a.toml --out out --save-trials")
    assert sorted(name for name in read_files(OUT) if name in message) == sorted(conflicting)
    invoke_command("run a.toml --out out --save-trials --seed 9 --force")
    assert sorted(name for name, data in read_files(OUT).items() if data == b"user") == sorted(unrelated)


@pytest.mark.parametrize("is_edited", [False, True])
def test_force_removes_another_jobs_file_only_if_it_is_unchanged_and_was_named(is_edited):
    invoke_command(f"{RUN} --out out --save-trials")
    invoke_command(f"{RUN} --out out")
    assert (OUT / "trials.csv").exists()
    if is_edited:
        (OUT / "trials.csv").write_text("user")
    assert ("trials.csv" in get_early_refusal(f"{RUN} --out out --seed 9")) != is_edited
    invoke_command(f"{RUN} --out out --seed 9 --force")
    assert (OUT / "trials.csv").exists() == is_edited


@pytest.mark.parametrize(
    ("command", "directory", "name"),
    [
        (RUN, "a", "points.csv"),
        ("power a.toml --runs 3 --no-figures", "a-power", "conditions.csv"),
        ("analyze t.csv --truth t --response r --no-figures", "t-analysis", "groups.csv"),
    ],
)
def test_without_out_an_edited_file_sends_the_rerun_to_the_next_directory(command, directory, name):
    Path("t.csv").write_text("t,r\n" + "0,0\n0,1\n1,1\n1,0\n1,1\n" * 5)
    invoke_command(command)
    invoke_command(command)
    original = read_files(f"results/{directory}")
    Path("results", directory, name).write_text("edited")
    invoke_command(command)
    invoke_command(command)
    assert sorted(path.name for path in Path("results").iterdir()) == [directory, f"{directory}-2"]
    assert read_files(f"results/{directory}") == original | {name: b"edited"}
    assert read_files(f"results/{directory}-2") == original


def test_an_input_is_never_replaced_or_removed():
    invoke_command(f"{RUN} --out out")
    original = read_files(OUT)
    invoke_command("run out/result.json --no-figures --out out")
    assert "replace the input" in get_early_refusal("run out --no-figures --out out --seed 9 --force")
    invoke_command("power out/result.json --runs 3 --no-figures --out out --force")
    assert all(read_files(OUT)[name] == original[name] for name in ("result.json", "points.csv"))
    assert "replace the input" in get_early_refusal("power out/power.json --runs 4 --out out --force")


def test_a_read_only_file_or_a_directory_is_not_replaced_even_with_force():
    invoke_command(f"{RUN} --out out")
    (OUT / "points.csv").chmod(0o444)
    invoke_command(f"{RUN} --out out")
    (OUT / "trials.csv").mkdir()
    message = get_early_refusal(f"{RUN} --out out --seed 9 --save-trials --force")
    assert "points.csv is read-only" in message and "trials.csv is not a regular file" in message


def test_force_without_out_never_reaches_a_numbered_directory():
    invoke_command(RUN)
    invoke_command(f"{RUN} --seed 8")
    Path("results/a/points.csv").chmod(0o444)
    assert "a-3" in invoke_command(f"{RUN} --seed 9 --force")


def test_files_of_the_released_version_belong_to_the_user():
    OUT.mkdir()
    shutil.copy(Path(__file__).parents[1] / "stored/format-1/results/yes_no.json", OUT / "result.json")
    (OUT / "figure.png").write_text("released")
    assert "result.json is not recorded" in get_early_refusal(f"{RUN} --out out")
    invoke_command(f"{RUN} --out out --force")
    assert (OUT / "figure.png").read_text() == "released"


def test_without_a_manifest_only_identical_files_are_adopted():
    invoke_command(f"{RUN} --out out")
    original = read_files(OUT)
    (OUT / MANIFEST_NAME).unlink()
    invoke_command(f"{RUN} --out out")
    assert read_files(OUT) == original
    (OUT / MANIFEST_NAME).unlink()
    (OUT / "points.csv").write_text("edited")
    shutil.copytree(OUT, "results/a")
    with pytest.raises(InputError, match=r"points\.csv is not recorded"):
        invoke_command(f"{RUN} --out out")
    assert "a-2" in invoke_command(RUN)
    assert (OUT / "points.csv").read_text() == Path("results/a/points.csv").read_text() == "edited"


def test_figures_names_every_conflict_and_keeps_read_only_files():
    invoke_command("figures a.toml --out out")
    (OUT / "a.csv").write_text("edited")
    (OUT / "a.csv").chmod(0o444)
    (OUT / "a.svg").write_text("user")
    message = get_early_refusal("figures a.toml --out out --svg")
    assert "a.csv is read-only" in message and "a.svg was not made by sdt figures" in message


PLUGIN = """
from typing import Literal
import sdt

class Custom(sdt.Gaussian):
    kind: Literal["{kind}"] = "{kind}"
"""


def test_the_plugin_option_is_repeatable_and_an_edited_plugin_is_another_job(cli):
    for kind in ("first", "second"):
        Path(f"{kind}.py").write_text(PLUGIN.format(kind=kind))
    write_toml(Path("a.toml"), build_experiment(trials=200, model={"kind": "first", "d_prime": 1}))
    options = ["a.toml", "--plugin", "first.py", "--plugin", "second.py"]
    cli("run", *options, "--no-figures")
    assert json.loads(Path("results/a/result.json").read_bytes())["experiment"]["model"]["kind"] == "first"
    Path("first.py").write_text(PLUGIN.format(kind="first") + "# edited")
    assert "a-2" in cli("run", *options, "--no-figures").stdout
    assert json.loads(cli("power", *options, "--runs", 2, "--json").stdout)["conditions"][0]["runs"] == 2
    assert "a" in cli("figures", *options, "--list").stdout.split()
