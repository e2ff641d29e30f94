"""What benchmarks share. Each ``bench_*.py`` has ``run(sizes)``, which yields a ``Row`` a measurement.

``sizes`` holds any of "small", "paper" and "large" (ten times the papers').
"""

import os
import subprocess
import sys
import time
import tracemalloc
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
PROGRAM = [sys.executable, str(ROOT / "main.py")]
_MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.call(sys.argv[1:])
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20)
sys.exit(status)
"""


@dataclass
class Row:
    feature: str
    input: str
    seconds: float | None = None
    peer: str = ""
    peer_seconds: float | None = None
    peak_gb: float | None = None
    note: str = ""


def best_time(function, repeats=3):
    """The shortest wall time of several calls, and the last call's result."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - started)
    return min(times), result


def peak_gb(function, *inputs):
    """The most that a call's arrays hold at once, with its inputs."""
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return (peak + sum(values.nbytes for values in inputs)) / 2**30


def process(words, home=None):
    """The wall time, peak memory in GB and output of a program.

    ``home`` is where NeuroSieve keeps its cache of features; by default an empty one.
    """
    with TemporaryDirectory() as empty:
        environment = os.environ | {"NEUROSIEVE_HOME": str(home or empty)}
        # Linux counts a parent's memory in its child's peak, so a small process stands between.
        words = [sys.executable, "-S", "-c", _MEASURE, *map(str, words)]
        ended = subprocess.run(words, env=environment, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=False)
    if ended.returncode:
        raise RuntimeError(f"{words[4:]} failed:\n{ended.stdout}")
    output, _, measured = ended.stdout.rstrip().rpartition("\n")
    return *map(float, measured.split()), output


def command(*words, home=None):
    return process([*PROGRAM, *words], home)


def estimate_of(study_file):
    """What a check promises for this study."""
    from engine.core.study_file import load_study
    from engine.workflows import check_study

    with TemporaryDirectory() as empty, patch.dict(os.environ, NEUROSIEVE_HOME=empty):
        estimate = check_study(load_study(study_file)).estimate
    return f"estimated {estimate.seconds:.0f} s and {estimate.gigabytes:.2f} GB"
