"""Connects to a Dask cluster, and checks that its workers are present and compatible."""

import sys
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor, Future, wait
from contextlib import contextmanager
from typing import Any

import numpy as np
import scipy

from sdt.errors import InputError
from sdt.version import __version__

_CONNECT_TIMEOUT_SECONDS = 5
_FIRST_WORKER_TIMEOUT_SECONDS = 10
_NO_WORKER_TIMEOUT_SECONDS = 60
_POLL_INTERVAL_SECONDS = 0.5


def get_library_versions() -> dict[str, str]:
    """Return the versions of the libraries that determine a seeded result."""
    return {"sdt": __version__, "numpy": np.__version__, "scipy": scipy.__version__}


def get_worker_versions() -> dict[str, str]:
    """Return the versions that a worker must share with the caller. Pickled code needs the same Python."""
    return {"python": f"{sys.version_info.major}.{sys.version_info.minor}"} | get_library_versions()


def check_worker_versions(worker_name: str, *, expected: dict[str, str], actual: dict[str, str]) -> None:
    differences = [
        f"{name} {actual.get(name)} instead of {version}"
        for name, version in expected.items()
        if actual.get(name) != version
    ]
    if differences:
        raise InputError(
            f"{worker_name} has {' and '.join(differences)}, so it could draw other numbers. "
            "Install the caller's versions on every worker."
        )


@contextmanager
def open_dask_executor(address: str) -> Iterator[Executor]:
    """Connect to the scheduler at `address`, and check the versions of its current workers."""
    try:
        import distributed
    except ImportError:
        raise InputError(
            "--scheduler needs the dask extra. In sdt's source directory, run: pip install '.[dask]'"
        ) from None

    try:
        client = distributed.Client(address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_FIRST_WORKER_TIMEOUT_SECONDS)
        except TimeoutError:
            raise InputError(
                f"the scheduler at {address} has no workers. Start one with: dask worker {address}"
            ) from None
        for worker, versions in client.run(get_worker_versions, on_error="return").items():
            if isinstance(versions, Exception):
                raise InputError(f"the worker at {worker} cannot run sdt {__version__}: {versions!r}")
            check_worker_versions(f"the worker at {worker}", expected=get_worker_versions(), actual=versions)
        yield client.get_executor(pure=False)


def wait_for_result[T](future: Future[T], executor: Executor | None) -> T:
    """Return the result of `future`. Dask alone would wait indefinitely once every worker is dead."""
    distributed = sys.modules.get("distributed")
    if distributed is None or not isinstance(executor, distributed.cfexecutor.ClientExecutor):
        return future.result()
    last_worker_time = time.monotonic()
    while not (wait([future], _POLL_INTERVAL_SECONDS).done or future.cancelled()):
        if _count_workers(executor._client):
            last_worker_time = time.monotonic()
        elif time.monotonic() - last_worker_time > _NO_WORKER_TIMEOUT_SECONDS:
            raise InputError(
                f"the Dask cluster has had no workers for {_NO_WORKER_TIMEOUT_SECONDS} seconds. "
                "Start a worker, and run the experiment again."
            )
    try:
        return future.result()
    except (CancelledError, distributed.KilledWorker, distributed.comm.CommClosedError) as error:
        raise InputError(f"the Dask cluster lost a batch of trials: {error!r}") from None


def _count_workers(client: Any) -> int:
    """Return the number of connected workers, or 0 if the scheduler is unreachable."""
    try:
        return len(client.nthreads()) if client.status == "running" else 0
    except OSError:
        return 0
