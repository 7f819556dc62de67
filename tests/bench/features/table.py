"""Times one operation at three sizes, and prints the result as a table row."""

import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

GHEART = os.environ.get("GHEART", str(Path(__file__).resolve().parents[3] / "build/bin/gheart"))
SIZES = ("small", "medium", "large")


@dataclass
class Cost:
    seconds: float
    peak_mb: float = 0
    # The time of the reference implementation, or the hardware's lower bound.
    baseline_seconds: float = 0


def measure_seconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def time_gheart(*arguments):
    """A child of this large process would inherit its peak RSS, so gheart is started through GNU time."""
    with tempfile.NamedTemporaryFile("r") as peak_kb:
        command = ["/usr/bin/time", "-f", "%M", "-o", peak_kb.name, GHEART, *map(str, arguments)]
        start = time.perf_counter()
        result = subprocess.run(command, capture_output=True, text=True)
        seconds = time.perf_counter() - start
        assert result.returncode == 0, f"{command}: {result.stderr}"
        return Cost(seconds, int(peak_kb.read()) / 1000)


def print_heading(title, baseline_title):
    print(f"\n| {title} | Small, s | Medium | Large | Growth | Peak MB | {baseline_title} |\n" + "|---" * 7 + "|")


def print_row(name, measure_cost):
    """Growth is the time ratio of the large size to the medium size, which is ten times smaller. The last two columns
    are for the large size."""
    small, medium, large = (measure_cost(size) for size in SIZES)
    times = " | ".join(f"{cost.seconds:{'.2g' if cost.seconds < 10 else '.0f'}}" for cost in (small, medium, large))
    peak = f"{large.peak_mb:.0f}" if large.peak_mb else ""
    baseline_ratio = f"{large.seconds / large.baseline_seconds:.2g}" if large.baseline_seconds else ""
    print(f"| {name} | {times} | {large.seconds / medium.seconds:.1f} | {peak} | {baseline_ratio} |", flush=True)
