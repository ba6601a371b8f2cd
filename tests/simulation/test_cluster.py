"""A real Dask scheduler and real worker processes, on loopback."""

import json
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from scipy import stats

import sdt
from experiments import build_experiment, write_toml
from sdt.errors import InputError
from sdt.registry import load_plugin
from sdt.simulation.cluster import open_dask_executor

PLUGIN_SOURCE = """
from typing import Literal
import sdt

OFFSET = 0.25

class Offset(sdt.Gaussian):
    kind: Literal["cluster_offset"] = "cluster_offset"
    gain: float = 1.0

    def draw(self, rng, size, *, signal):
        return self.gain * super().draw(rng, size, signal=signal) + OFFSET
"""


def wait_until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.005)


class Cluster:
    def __init__(self, directory, stack):
        distributed = pytest.importorskip("distributed", reason="needs the dask extra")
        self.directory, self.stack, self.workers = directory, stack, []
        self.scheduler_file = str(directory / "scheduler.json")
        # By default the scheduler spends 30 seconds on fetching a result from a killed worker.
        environment = os.environ | {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "2s"}
        self.start_process("scheduler", "--port", "0", environment=environment)
        self.client = stack.enter_context(
            distributed.Client(scheduler_file=self.scheduler_file, timeout=60, set_as_default=False)
        )

    def start_process(self, *arguments, environment=None):
        command = [sys.executable, "-m", "dask", *arguments, "--scheduler-file", self.scheduler_file]
        command += ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        process = self.stack.enter_context(
            subprocess.Popen(command, cwd=self.directory, env=environment, stderr=subprocess.DEVNULL)
        )
        self.stack.callback(process.kill)
        return process

    def start_worker(self, *arguments):
        self.workers.append(self.start_process("worker", "--nthreads", "1", "--no-nanny", *arguments))

    def set_worker_count(self, worker_count):
        while len(self.workers) < worker_count:
            self.start_worker()
        while len(self.workers) > worker_count:
            self.workers.pop().kill()
        wait_until(lambda: len(self.client.nthreads()) == worker_count)

    def count_pending_tasks(self):
        states = self.client.run_on_scheduler(
            lambda dask_scheduler: [task.state for task in dask_scheduler.tasks.values()]
        )
        return sum(state in ("no-worker", "queued", "processing") for state in states)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with ExitStack() as stack:
        yield Cluster(tmp_path_factory.mktemp("cluster"), stack)


def test_result_is_unchanged_when_a_worker_is_killed(cluster, tmp_path):
    cluster.set_worker_count(2)
    experiment = build_experiment(trials=4 * 10**6, sweep={"seed": [1, 2]})
    path = write_toml(tmp_path / "a.toml", experiment)
    command = [sys.executable, "-m", "sdt", "run", path, "--scheduler", cluster.client.scheduler.address]
    command += ["--json", "--no-figures", "--out", "out"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as process:
        wait_until(lambda: process.poll() is not None or cluster.count_pending_tasks() > 4)
        cluster.workers.pop().kill()
        assert not (tmp_path / "out" / "result.json").exists()
        stdout = process.stdout.read()
    assert process.returncode == 0
    assert len(cluster.client.nthreads()) == 1
    assert json.loads(stdout) == sdt.run(path, workers=1).to_dict()


def test_scipy_normal_and_plugin_class_run_on_the_cluster(cluster, tmp_path):
    cluster.set_worker_count(1)
    (tmp_path / "plugin.py").write_text(PLUGIN_SOURCE)
    load_plugin(tmp_path / "plugin.py")
    pair = sdt.DistributionPair(noise=stats.Normal(), signal=stats.Normal(mu=1, sigma=1))
    for model in (pair, {"kind": "cluster_offset", "d_prime": 1, "gain": 2}):
        experiment = build_experiment(model=model)
        result = sdt.run(experiment, executor=cluster.client.get_executor())
        assert result.to_dict() == sdt.run(experiment).to_dict()


def test_run_stops_when_every_worker_is_dead(cluster, monkeypatch):
    cluster.set_worker_count(1)
    monkeypatch.setattr("sdt.simulation.cluster._NO_WORKER_TIMEOUT_SECONDS", 1)
    with ThreadPoolExecutor(1) as thread, open_dask_executor(cluster.client.scheduler.address) as executor:
        run = thread.submit(sdt.run, build_experiment(trials=10**9), executor=executor)
        wait_until(cluster.count_pending_tasks)
        cluster.set_worker_count(0)
        with pytest.raises(InputError, match="no workers for 1 seconds"):
            run.result(timeout=60)


def test_late_worker_with_another_version_is_rejected(cluster):
    cluster.set_worker_count(0)
    with ThreadPoolExecutor(1) as thread:
        run = thread.submit(sdt.run, build_experiment(), executor=cluster.client.get_executor())
        wait_until(cluster.count_pending_tasks)
        cluster.start_worker(
            "--preload", "import sdt.simulation.cluster as module; module.__version__ = '0.0'"
        )
        with pytest.raises(InputError, match=r"has sdt 0\.0 instead of"):
            run.result(timeout=60)
    address = cluster.client.scheduler.address
    with pytest.raises(InputError, match=r"worker at tcp.* has sdt 0\.0"), open_dask_executor(address):
        pass
    cluster.set_worker_count(0)


def test_run_survives_a_period_without_workers(cluster):
    cluster.set_worker_count(0)
    wait_until(lambda: not cluster.count_pending_tasks())
    with ThreadPoolExecutor(1) as thread:
        run = thread.submit(sdt.run, build_experiment(), executor=cluster.client.get_executor(pure=False))
        wait_until(cluster.count_pending_tasks)
        cluster.start_worker()
        assert run.result(timeout=60).to_dict() == sdt.run(build_experiment()).to_dict()


def test_unreachable_scheduler_is_named(cli, tmp_path):
    pytest.importorskip("distributed", reason="needs the dask extra")
    with socket.socket() as unlistening_socket:
        unlistening_socket.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unlistening_socket.getsockname()[1]}"
        (line,) = cli("run", "ideal_observer", "--scheduler", address, status=2).stderr.splitlines()
    assert f"no Dask scheduler answers at {address}" in line
    assert not any(tmp_path.iterdir())


def test_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ValueError, match="needs the dask extra"), open_dask_executor("tcp://127.0.0.1:1"):
        pass
