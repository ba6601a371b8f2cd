"""Start-up imports, and the extension examples of docs/contributing.md. import-linter checks the layers."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import sdt
from experiments import Z, is_rate_at_least

PAGE = (Path(__file__).parents[1] / "docs" / "contributing.md").read_text(encoding="utf-8")
EXAMPLE_FILES = dict(re.findall(r'```\w+ title="(.+?)"\n(.*?)```', PAGE, re.DOTALL))
PLUGIN_OPTIONS = [part for name in EXAMPLE_FILES if name.endswith(".py") for part in ("--plugin", name)]


def list_loaded_modules(code):
    script = f"import sys\ntry:\n    {code}\nfinally:\n    print(*sys.modules, file=sys.stderr)"
    process = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, encoding="utf-8", check=True
    )
    return set(process.stderr.split())


@pytest.mark.parametrize(
    ("code", "excluded_modules"),
    [
        ("import sdt", {"numpy", "matplotlib", "scipy"}),
        ("import sdt.cli; sdt.cli.app(['--help'])", {"numpy", "matplotlib", "scipy", "pydantic"}),
        ("import sdt; sdt.run('ideal_observer')", {"matplotlib", "scipy.stats", "scipy.optimize", "polars"}),
        ("import sdt.analysis.slope", {"sdt.models"}),
    ],
)
def test_nothing_is_loaded_before_it_is_needed(code, excluded_modules):
    assert not list_loaded_modules(code) & excluded_modules


@pytest.mark.parametrize(
    ("name", "verdict", "measure", "expected"),
    [
        ("model", "consistent", "auc", 0.8),
        ("observer", "inconsistent", "beta_factor", 1.2214),
        ("design", None, "proportion_correct", 0.7731),
        ("fit", None, "stretch", 4),
    ],
)
def test_each_extension_works_in_run_power_and_the_report(name, verdict, measure, expected, cli, tmp_path):
    for file_name, text in EXAMPLE_FILES.items():
        assert len(text.splitlines()) <= 45
        (tmp_path / file_name).write_text(text, encoding="utf-8")
    cli("run", f"{name}.toml", *PLUGIN_OPTIONS, "--out", "run", "--save-trials")
    cli("power", f"{name}.toml", *PLUGIN_OPTIONS, "--out", "power", "--runs", 100, "--trials", 2000)

    # This process has not loaded the plugins.
    result, power = sdt.load_result(tmp_path / "run"), sdt.load_power(tmp_path / "power")
    estimate, recovery = (each.conditions[0].measures[measure] for each in (result, power))
    assert result.verdict == verdict
    assert abs(estimate.value - expected) < Z * (estimate.interval[1] - estimate.interval[0]) / (2 * 1.96)
    assert recovery.coverage is None or is_rate_at_least(round(100 * recovery.coverage), 100, 0.95)
    for stored, directory in ((result, "run"), (power, "power")):
        assert 'id="methods"' in sdt.html_report(stored)
        assert 'id="methods"' in (tmp_path / directory / "report.html").read_text(encoding="utf-8")
