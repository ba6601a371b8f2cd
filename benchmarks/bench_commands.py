"""Whole commands, start-up included."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from harness import Case

SDT = [sys.executable, "-m", "sdt"]
FLOORS = {
    "import numpy": "import numpy",
    "import scipy.special": "import scipy.special",
    "an empty figure, as PNG and PDF": (
        "from matplotlib.figure import Figure; empty = Figure(); "
        "empty.savefig('a.png'); empty.savefig('a.pdf')"
    ),
}
NUMPY, SCIPY, FIGURE = FLOORS

_temporary_directory = tempfile.TemporaryDirectory()
run_command = partial(subprocess.run, check=True, cwd=_temporary_directory.name, stdout=subprocess.DEVNULL)


def create_command_case(arguments, floor=None, target=None):
    peers = {floor: partial(run_command, [sys.executable, "-c", FLOORS[floor]])} if floor else {}
    return Case(
        f"`sdt {arguments}`",
        lambda _: (partial(run_command, [*SDT, *arguments.split()]), peers),
        1,
        target,
        grows=False,
    )


def write_config(name, model, extra_toml=""):
    path = Path(_temporary_directory.name, f"{name}.toml")
    path.write_text(f"seed = 1\ntrials = 1000\nbetas = [0.5, 1, 2]\nmodel = {{{model}}}\n{extra_toml}")
    return path


def build_sweep_calls(condition_count):
    path = write_config(
        condition_count,
        'kind = "gaussian"',
        f"sweep.model.d_prime = {[1 + step / condition_count for step in range(condition_count)]}",
    )
    return partial(run_command, [*SDT, "run", path]), {}


CASES = [
    create_command_case("--help", NUMPY, 1 / 3),
    create_command_case("run", NUMPY),
    create_command_case("run ideal_observer", FIGURE, 1 / 2.5),
    create_command_case("run ideal_observer --json", SCIPY),
    create_command_case("run swerling", FIGURE),
    create_command_case("run ideal_observer --trials 1e6 --save-trials --no-figures", SCIPY),
    create_command_case("calc --pd 0.9 --pfa 1e-8 --pulses 10 --swerling 3", SCIPY),
    create_command_case("power power_study", FIGURE),
    create_command_case("schema", SCIPY),
    create_command_case("figures"),
    Case("`sdt run`, a sweep of small conditions", build_sweep_calls, 1000),
]


def list_memory_cases():
    yield (
        "`sdt run`, 10⁹ trials",
        [*SDT, "run", "ideal_observer", "--trials", "1e9", "--out", Path(_temporary_directory.name, "large")],
        300,
    )
    pulses = write_config(
        "pulses", 'kind = "radar", snr_db = -12, pulses = 1000, waveform = "tone", waveform_length = 8'
    )
    yield (
        "`sdt run`, 10⁴ trials of 1,000 sampled pulses",
        [*SDT, "run", pulses, "--trials", "1e4", "--json"],
        300,
    )
