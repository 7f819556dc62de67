#!/usr/bin/python3
"""Times two ranks beside two threads, and measures each rank's peak memory.

Usage: tests/bench/ranks.py [--gheart PROGRAM] [--only speed|memory]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "tests/mpi"))
from launcher import make_mpirun_command, read_peak_memory_bytes, list_rank_pids  # noqa: E402

WORKLOADS = {
    "Sinus beat, 0.7 mm, 150 ms": ["sinus.toml", "anatomy.spacing_mm=0.7", "duration_ms=150"],
    "Paced from the apex, likewise": [
        "sinus.toml", "anatomy.spacing_mm=0.7", "duration_ms=150", 'stimuli=[{site="rv_apex"}]'
    ],
    "Niederer slab, 0.15 mm": ["niederer.toml", "anatomy.spacing_mm=0.15"],
    "The same at fixed steps, 20 ms": [
        "niederer.toml", "anatomy.spacing_mm=0.15", "solver.multirate=false", "duration_ms=20"
    ],
}


def make_run_command(gheart: Path, directory: str, thread_count: int, example: str, *settings: str) -> list[str]:
    command = [str(gheart), "run", str(ROOT / "examples" / example), "-o", directory, "--no-pictures", "--device=cpu"]
    return command + [f"--threads={thread_count}", *(f"--set={setting}" for setting in settings)]


def measure_solve_seconds(gheart: Path, launcher: list[str], thread_count: int, workload: list[str]) -> float:
    with tempfile.TemporaryDirectory() as directory:
        command = make_run_command(gheart, directory, thread_count, *workload, "record.checkpoint_every_ms=0")
        subprocess.run(launcher + command, check=True, capture_output=True)
        summary = json.loads(Path(directory, "summary.json").read_text())
        return summary["solve_seconds"] + summary["measure_seconds"]


def print_speeds(gheart: Path) -> None:
    print("| Work | Two threads, s | Two ranks, s | Ranks' share of the threads' speed |\n|---|---|---|---|")
    for name, workload in WORKLOADS.items():
        threads_s = measure_solve_seconds(gheart, [], 2, workload)
        ranks_s = measure_solve_seconds(gheart, make_mpirun_command(2, "--bind-to", "core"), 1, workload)
        print(f"| {name} | {threads_s:.2f} | {ranks_s:.2f} | {100 * threads_s / ranks_s:.0f}% |", flush=True)


def print_memory(gheart: Path) -> None:
    print("| Ranks | Rank 0, MB | Each other rank, at most |\n|---|---|---|")
    for rank_count in (1, 2, 4):
        with tempfile.TemporaryDirectory() as directory:
            command = make_run_command(gheart, directory, 0, "sinus.toml", "record.checkpoint_every_ms=1")
            with subprocess.Popen(make_mpirun_command(rank_count) + command, stderr=subprocess.DEVNULL) as job:
                while not list(Path(directory).glob("checkpoints/checkpoint-*")) and job.poll() is None:
                    time.sleep(0.05)
                first, *others = [round(read_peak_memory_bytes(pid) / 1e6) for pid in list_rank_pids(job.pid)]
                job.terminate()
        print(f"| {rank_count} | {first} | {max(others, default='')} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gheart", type=Path, default=ROOT / "build/bin/gheart")
    parser.add_argument("--only", choices=["speed", "memory"])
    arguments = parser.parse_args()
    if arguments.only != "memory":
        print_speeds(arguments.gheart)
        print()
    if arguments.only != "speed":
        print_memory(arguments.gheart)


if __name__ == "__main__":
    main()
