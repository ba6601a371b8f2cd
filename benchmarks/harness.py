"""Times our calls beside a peer or a floor, in the same run."""

import os
import pickle
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

Call = Callable[[], object]


@dataclass(frozen=True)
class Case:
    """`build(size)` makes the inputs, and returns our call and each peer's or floor's call by name."""

    name: str
    build: Callable[[int], tuple[Call, dict[str, Call | External]]]
    size: int
    target: float | None = None
    """The least speed-up over the fastest peer that counts as met; 1/3 means within 3× of a floor."""
    grows: bool = True
    """Whether to run ours again at ten times the size."""


@dataclass(frozen=True)
class Scaled:
    """A slow peer timed on a subset of the job. Its time is multiplied by `times`."""

    call: Call
    times: float

    def __call__(self) -> object:
        return self.call()


class External:
    """A peer that cannot be installed beside sdt, timed in the interpreter that $PEER_PYTHON names."""

    def __init__(self, module: str, statement: str, **variables: object) -> None:
        self.job = pickle.dumps((module, statement, variables))

    def measure_seconds(self) -> float:
        command = [os.environ["PEER_PYTHON"], Path(__file__).with_name("time_external.py")]
        return float(subprocess.check_output(command, input=self.job))


def time_calls(*calls: Call, budget_seconds: float = 1.0) -> list[float]:
    """Return each call's best time. Calls are interleaved, so that load affects them equally."""
    best_seconds = [float("inf")] * len(calls)
    start, round_count = time.perf_counter(), 0
    while (
        round_count < 2
        or (round_count < 5 and sum(best_seconds) < budget_seconds)
        or time.perf_counter() - start < budget_seconds
    ):
        for index, call in enumerate(calls):
            call_start = time.perf_counter()
            call()
            best_seconds[index] = min(best_seconds[index], time.perf_counter() - call_start)
        round_count += 1
    return [
        time * call.times if isinstance(call, Scaled) else time
        for time, call in zip(best_seconds, calls, strict=True)
    ]


def measure_peak_bytes(call: Call) -> int:
    """Return the peak of Python's and NumPy's allocations during `call`."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def measure_peak_megabytes(command: list) -> float:
    """Return a command's peak resident memory. A small process starts it, as children inherit the peak."""
    script = (
        "import resource, subprocess, sys; "
        "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    peak = int(subprocess.check_output([sys.executable, "-c", script, *command]))
    return peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def _format_duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{seconds * 1e3:.3g} ms"


def _format_ratio(ratio: float) -> str:
    """Three significant digits, with thousands separators instead of an exponent."""
    return f"{float(f'{ratio:.3g}'):,g}×"


HEADER = (
    "| Case | Size | Ours | Fastest peer or floor | Speed-up | Target | At 10× the size: time, memory |\n"
    "|---|---|---|---|---|---|---|"
)


def format_row(case: Case) -> str:
    sdt_call, peers = case.build(case.size)
    local_peers = {name: peer for name, peer in peers.items() if not isinstance(peer, External)}
    our_seconds, *local_seconds = time_calls(sdt_call, *local_peers.values(), budget_seconds=0.5)
    peer_seconds = dict(zip(local_peers, local_seconds, strict=True)) | {
        name: peer.measure_seconds() for name, peer in peers.items() if isinstance(peer, External)
    }
    peer = speed_up = target = growth = ""
    if peers:
        best_seconds, name = min((seconds, name) for name, seconds in peer_seconds.items())
        ratio = best_seconds / our_seconds
        peer, speed_up = f"{name}, {_format_duration(best_seconds)}", _format_ratio(ratio)
        if case.target:
            target = _format_ratio(case.target) + ("" if ratio >= case.target else ", **missed**")
    if case.grows:
        larger_call, _ = case.build(10 * case.size)
        memory, larger_memory = measure_peak_bytes(sdt_call), measure_peak_bytes(larger_call)
        growth = f"{time_calls(larger_call, budget_seconds=0.2)[0] / our_seconds:.1f}×"
        if larger_memory > 1e6:
            growth += f", {larger_memory / memory:.1f}×"
    return (
        f"| {case.name} | {case.size:,} | {_format_duration(our_seconds)} | {peer} | {speed_up} | "
        f"{target} | {growth} |"
    )
