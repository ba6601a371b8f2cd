"""Worker processes simulate the caller's model, or the run is rejected."""

import copy
import importlib
import multiprocessing
import os
import pickle
import sys
import threading
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from scipy import stats

import sdt
from experiments import build_experiment
from sdt.errors import InputError

DISTRIBUTIONS = {
    "normal": lambda mu: stats.Normal(mu=mu, sigma=1),
    "scaled": lambda mu: 2 * stats.Normal(mu=mu, sigma=1) + 1,
    "exp": lambda mu: stats.exp(stats.Normal(mu=mu, sigma=1)),
    "truncated": lambda mu: stats.truncate(stats.Normal(mu=mu, sigma=1), -2, 3),
    "mixture": lambda mu: stats.Mixture([stats.Normal(mu=mu, sigma=1), stats.Normal()], weights=[0.7, 0.3]),
    "generated": lambda mu: stats.make_distribution(stats.gamma)(a=2 + mu),
    "binomial": lambda mu: stats.Binomial(n=10, p=0.3 + 0.2 * mu),
    "frozen": lambda mu: stats.norm(mu),
}
MODULE_SOURCE = """
import sdt

class Clipped(sdt.Gaussian):
    def draw(self, rng, size, *, signal):
        return super().draw(rng, size, signal=signal).clip(max={limit})
"""


@pytest.fixture(scope="module")
def executor():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pool.submit(int).result()
        yield pool


def run_model(model, **options):
    return sdt.run({"model": model, "betas": [1], "trials": 4000, "seed": 1}, **options).to_dict()


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_distribution_pair_survives_copies_and_a_process_pool(name, executor):
    model = sdt.DistributionPair(noise=DISTRIBUTIONS[name](0), signal=DISTRIBUTIONS[name](1))
    for duplicate in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model), model.model_copy(deep=True)):
        assert duplicate.roc(beta=1) == model.roc(beta=1)
        draws = [pair.draw(np.random.default_rng(0), 5, signal=True) for pair in (duplicate, model)]
        np.testing.assert_array_equal(*draws)
    assert run_model(model, executor=executor) == run_model(model)


def test_local_subclass_that_holds_a_scipy_normal_runs_on_a_process_pool(executor):
    distribution = stats.Normal(mu=0.5, sigma=2)

    class Noisy(sdt.Gaussian):
        def draw(self, rng, size, *, signal):
            return super().draw(rng, size, signal=signal) + distribution.sample(size, rng=rng)

    assert run_model(Noisy(d_prime=1), executor=executor) == run_model(Noisy(d_prime=1))


def test_model_that_depends_on_process_state_is_rejected(executor):
    caller_pid = os.getpid()

    class Shifted(sdt.Gaussian):
        def draw(self, rng, size, *, signal):
            return super().draw(rng, size, signal=signal) + 1e-5 * (os.getpid() == caller_pid)

    with pytest.raises(InputError, match=r"Shifted\.draw returns other values"):
        run_model(Shifted(d_prime=1), executor=executor)


def test_observer_subclass_runs_on_a_process_pool_unless_it_differs_there(executor):
    caller_pid = os.getpid()

    class Cautious(sdt.Observer):
        local_margin: float = 0.0

        def compute_decision_variable(self, evidence, *, model, rng):
            return (
                model.log_likelihood_ratio(evidence) - 0.3 - self.local_margin * (os.getpid() == caller_pid)
            )

    experiment = build_experiment(observer=Cautious())
    assert sdt.run(experiment, executor=executor).to_dict() == sdt.run(experiment).to_dict()
    with pytest.raises(InputError, match=r"Cautious\.compute_decision_variable returns other values"):
        sdt.run(build_experiment(observer=Cautious(local_margin=0.01)), executor=executor)


def test_model_that_cannot_be_pickled_is_rejected(executor):
    lock = threading.Lock()

    class Locked(sdt.Gaussian):
        def draw(self, rng, size, *, signal):
            with lock:
                return super().draw(rng, size, signal=signal)

    with pytest.raises(InputError, match=r"Locked or its observer cannot be sent.*lock"):
        run_model(Locked(d_prime=1), executor=executor)


def test_missing_or_edited_module_is_rejected(executor, tmp_path, monkeypatch):
    path = tmp_path / "clipped_model.py"
    path.write_text(MODULE_SOURCE.format(limit=6))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, path.stem, importlib.import_module(path.stem))
    model = sys.modules[path.stem].Clipped(d_prime=1)
    with pytest.raises(InputError, match="No module named 'clipped_model'"):
        run_model(model, executor=executor)

    executor.submit(exec, f"import sys; sys.path.append({str(tmp_path)!r})").result()
    assert run_model(model, executor=executor) == run_model(model)

    # The edit affects too few trials for a sample of draws to reveal it.
    path.write_text(MODULE_SOURCE.format(limit=5.5))
    executor.submit(exec, "import sys; del sys.modules['clipped_model']").result()
    with pytest.raises(InputError, match=r"the code of Clipped\.draw differs"):
        run_model(model, executor=executor)


def test_worker_with_another_library_version_is_rejected(executor, monkeypatch):
    worker_version = np.__version__
    monkeypatch.setattr(np, "__version__", "1.0")
    with pytest.raises(InputError, match=f"has numpy {worker_version} instead of 1.0"):
        run_model(sdt.Gaussian(d_prime=1), executor=executor)
