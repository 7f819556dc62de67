"""Runs `gheart bench` and Myokit in turn on the same cores, and prints a table of ratios.

Usage: solver_ratios.py GHEART CELLML_DIRECTORY
"""

import json
import os
import subprocess
import sys
from pathlib import Path

GHEART, CELLML = sys.argv[1:3]
CORES = sorted(os.sched_getaffinity(0))


def run_pinned(command: list[str], threads: int, environment: dict[str, str]) -> dict[str, float]:
    cores = ",".join(map(str, CORES[:threads]))
    output = subprocess.check_output(["taskset", "-c", cores, *command], env={**os.environ, **environment})
    result: dict[str, float] = json.loads(output.splitlines()[-1])
    return result


def run_gheart_bench(*arguments: str, threads: int = 1, repeat_count: int = 3, **environment: str) -> dict[str, float]:
    command = [GHEART, "bench", "--json", "--device", "cpu", "--threads", str(threads), "--work", *arguments]
    return min(
        (run_pinned(command, threads, environment) for _ in range(repeat_count)), key=lambda run: run["solve_seconds"]
    )


def measure_myokit_ns(model: str, duration_ms: float, threads: int = 1) -> float:
    script = str(Path(__file__).with_name("myokit_slab.py"))
    return run_pinned([sys.executable, script, model, CELLML, str(duration_ms)], threads, {})["ns_per_cell_step"]


def print_row(workload: str, run: dict[str, float], other_ns: float, other: str = "Myokit") -> None:
    ns = run["ns_per_cell_step"]
    print(f"| {workload} | {run['device']} | {ns:.3g} | {other} {other_ns:.3g} | {other_ns / ns:.3g} |", flush=True)


def main() -> None:
    print("| Work | Threads | ns a cell-step | Beside | Ratio |\n|---|---|---|---|---|")
    myokit_ns = measure_myokit_ns("tp06", 50)
    slab = run_gheart_bench("slab")
    print_row("TP06 slab", slab, myokit_ns)
    print_row("TP06 slab", run_gheart_bench("slab", GHEART_SIMD="avx2"), myokit_ns)
    print_row("TP06 slab, turning fibres", run_gheart_bench("turning"), myokit_ns)
    for model in ("tnnp04", "courtemanche", "minimal"):
        print_row(f"{model} slab", run_gheart_bench("slab", "--model", model), measure_myokit_ns(model, 10))
    print_row("torord slab", run_gheart_bench("slab", "--model", "torord"), slab["ns_per_cell_step"], "TP06")
    print_row("TP06 slab", run_gheart_bench("slab", threads=2), slab["ns_per_cell_step"], "one thread")
    small = run_gheart_bench("block", "--cells", "1e5")
    print_row(
        "10 million cells",
        run_gheart_bench("block", "--cells", "1e7", repeat_count=1),
        small["ns_per_cell_step"],
        "0.1 million",
    )
    beat = run_gheart_bench("beat", threads=2, repeat_count=1)
    print_row("A beat of the built-in heart", beat, measure_myokit_ns("tp06", 20, threads=2))
    print(f"\nThat beat: {beat['cells']} cells, {beat['solve_seconds']} s, {beat['host_bytes_per_cell']} bytes a cell.")


if __name__ == "__main__":
    main()
