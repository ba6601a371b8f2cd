"""Users' own models and observers are really used, and never stored as something else."""

import json
import subprocess
import sys
from typing import Literal

import numpy as np
import pytest

import sdt
from experiments import Z, build_experiment, run_condition, write_toml

PLUGIN = """
from typing import Literal
import sdt

class Cautious(sdt.Observer):
    kind: Literal["cautious"] = "cautious"
    margin: float = 0.3

    def compute_decision_variable(self, evidence, *, model, rng):
        return model.log_likelihood_ratio(evidence) - self.margin

class Stretched(sdt.Gaussian):
    kind: Literal["stretched"] = "stretched"
"""
PLUGIN_TABLE = build_experiment(
    model={"kind": "stretched", "d_prime": 1.5},
    observer={"kind": "cautious", "margin": 0.5},
    group={"participants": 2, "sd": {"observer.margin": 0.01}},
)


class Offset(sdt.Observer):
    margin: float = 0.3

    def compute_decision_variable(self, evidence, *, model, rng):
        return model.log_likelihood_ratio(evidence) - self.margin


@pytest.mark.parametrize(
    ("options", "expected_factor"),
    [
        ({}, np.exp(0.3)),
        ({"beta_factor": 2}, 2 * np.exp(0.3)),
        ({"belief": {"d_prime": 1}, "margin": 0}, np.exp(-0.375)),
    ],
)
def test_the_hook_decides_the_responses(options, expected_factor):
    condition = run_condition(observer=Offset(**options), trials=100_000)
    factor = condition.measures["beta_factor"]
    assert condition.verdict == "inconsistent" and factor.theory is None
    assert abs(np.log(factor.value / expected_factor)) < Z * np.ptp(np.log(factor.interval)) / (2 * 1.96)


@pytest.mark.parametrize(
    ("output", "message"), [(lambda x: x[:1], r"shape \(1,\)"), (lambda x: x * np.nan, "NaN")]
)
def test_a_hook_that_returns_no_valid_scores_is_named(output, message):
    class Broken(sdt.Observer):
        def compute_decision_variable(self, evidence, *, model, rng):
            return output(evidence)

    with pytest.raises(sdt.InputError, match=f"Broken.compute_decision_variable .* returned {message}"):
        run_condition(observer=Broken())


def test_the_observer_class_builds_the_kind_that_it_is_given():
    table = {"kind": "high_threshold", "detection_rate": 0.4}
    assert run_condition(observer=sdt.Observer(**table)) == run_condition(observer=table)


class Unnamed(sdt.Gaussian):
    pass


@pytest.mark.parametrize(
    "keys",
    [
        {"model": Unnamed(d_prime=1)},
        {"observer": Offset()},
        {"sweep": {"model": [Unnamed(d_prime=1), sdt.Logistic(shift=1)]}},
    ],
    ids=list,
)
def test_a_subclass_without_a_kind_opens_but_does_not_run_again(keys, tmp_path):
    result = sdt.run(build_experiment(trials=2000, **keys))
    (path := tmp_path / "result.json").write_text(json.dumps(result.to_dict()))
    stored = sdt.load_result(path)
    assert stored.to_dict() == result.to_dict()
    assert "custom " in sdt.html_report(stored)
    with pytest.raises(sdt.InputError, match=r"class (Unnamed|Offset) declares no kind of its own"):
        sdt.run(path)


def test_a_class_cannot_take_a_builtin_kind():
    class Impostor(sdt.Gaussian):
        kind: Literal["gaussian"] = "gaussian"

    with pytest.raises(sdt.InputError, match="Impostor declares kind = 'gaussian', which belongs to"):
        run_condition(model=Impostor(d_prime=1))
    assert type(sdt.run(build_experiment(trials=10)).models[0]) is sdt.Gaussian


def test_a_plugins_result_opens_without_it_and_names_it_when_run_again(cli, tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN)
    write_toml(tmp_path / "mine.toml", PLUGIN_TABLE)
    assert (
        "conditions: inconsistent"
        in cli("run", "mine.toml", "--plugin", "mine.py", "--out", "out", "--no-figures").stdout
    )
    assert "margin = 0.5" in sdt.html_report(sdt.load_result(tmp_path / "out"))
    message = cli("run", "out/result.json", "--json", status=2).stderr
    assert "unknown model 'stretched'" in message and "--plugin" in message
    rerun = cli("run", "out/result.json", "--plugin", "mine.py", "--json").stdout
    assert rerun == (tmp_path / "out" / "result.json").read_text()


def test_an_installed_entry_point_is_loaded(tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN)
    (metadata := tmp_path / "mine-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[sdt.plugins]\nmine = mine\n")
    command = [sys.executable, "-c", f"import sdt; print(sdt.run({PLUGIN_TABLE!r}).verdict)"]
    assert subprocess.check_output(command, cwd=tmp_path, text=True) == "inconsistent\n"
