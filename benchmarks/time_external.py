"""Reads a job of `harness.External` from standard input, and prints its best time in seconds."""

import pickle
import sys
from timeit import Timer

import numpy as np

BUDGET_SECONDS = 0.25

# Freeing a large array raises glibc's mmap threshold, as earlier cases have in the calling process.
# Otherwise the peer alone would pay for page faults in every call.
np.ones(4_000_000)
module, statement, variables = pickle.load(sys.stdin.buffer)
timer = Timer(statement, setup=f"import numpy as np, {module}", globals=variables)
times: list[float] = []
while len(times) < 2 or sum(times) < BUDGET_SECONDS:
    times.append(timer.timeit(1))
print(min(times))
