#!/usr/bin/python3
"""Times the eikonal solver beside scikit-fmm, and a whole run of a heart.

Usage: tests/bench/eikonal.py [--gheart FILE]
The heart is strocchi01 from GHEART_TEST_DATA where that is present, and otherwise the built-in one.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import nibabel
import numpy
import skfmm

ROOT = Path(__file__).resolve().parents[2]
REPEAT_COUNT = 3
SPACING_MM = 0.5
ISOTROPIC = """
duration_ms = 400
tissue.velocity_m_per_s = [1]
rhythm.fast_layer_mm = 0
ecg.enabled = false
record = { every_ms = 0, checkpoint_every_ms = 0 }
"""


@dataclass
class RunResult:
    summary: dict
    solve_s: float
    command_s: float
    activation_ms: numpy.ndarray


def time_run(gheart: Path, scenario: str, *arguments: str) -> RunResult:
    """Returns the minimum times over REPEAT_COUNT runs, with the anatomy cached."""
    solve_s, command_s = [], []
    for _ in range(REPEAT_COUNT):
        with tempfile.TemporaryDirectory() as directory:
            file, output = Path(directory, "scenario.toml"), Path(directory, "run")
            file.write_text('solver.method = "eikonal"\n' + scenario)
            start = time.perf_counter()
            subprocess.run([gheart, "run", file, "-o", output, *arguments], check=True, capture_output=True)
            command_s.append(time.perf_counter() - start)
            summary = json.loads((output / "summary.json").read_text())
            solve_s.append(summary["solve_seconds"])
            activation_ms = nibabel.load(output / "activation.nii.gz").get_fdata()
    return RunResult(summary, min(solve_s), min(command_s), activation_ms)


def time_fast_marching(activation_ms: numpy.ndarray, order: int) -> tuple[float, numpy.ndarray]:
    """Times scikit-fmm on the same cells, with the earliest activated cells as sources."""
    level = numpy.ma.masked_array((activation_ms != numpy.nanmin(activation_ms)) * 1.0, numpy.isnan(activation_ms))
    level, speed = numpy.ma.masked_array(numpy.ascontiguousarray(level), level.mask.copy()), numpy.ones(level.shape)
    start = time.perf_counter()
    times_ms = skfmm.travel_time(level, speed, dx=SPACING_MM, order=order)
    return time.perf_counter() - start, numpy.ma.filled(times_ms, numpy.nan)


def format_point_source_error(times_ms: numpy.ndarray) -> str:
    """Formats the maximum relative error at 20 voxels or more from the centre of a cube."""
    voxels = numpy.linalg.norm(numpy.indices(times_ms.shape) - times_ms.shape[0] // 2, axis=0)
    far = voxels >= 20
    return f"{100 * numpy.abs(times_ms[far] / (SPACING_MM * voxels[far]) - 1).max():.2f}%"


def compare_solvers(gheart: Path, name: str, scenario: str, has_closed_form: bool) -> None:
    gheart_runs = [
        time_run(gheart, ISOTROPIC + scenario, "--no-pictures", f"--threads={threads}") for threads in (1, 2)
    ]
    reference_runs = [time_fast_marching(gheart_runs[0].activation_ms, order) for order in (1, 2)]
    maps = [gheart_runs[0].activation_ms, *(times_ms for _, times_ms in reference_runs)]
    errors = ", ".join(map(format_point_source_error, maps)) if has_closed_form else "-"
    fastest_s = min(seconds for seconds, _ in reference_runs)
    print(
        f"| {name} | {gheart_runs[0].summary['cells']:.0f} "
        f"| {gheart_runs[0].solve_s:.3f}, {gheart_runs[1].solve_s:.3f} "
        f"| {reference_runs[0][0]:.2f}, {reference_runs[1][0]:.2f} "
        f"| {fastest_s / gheart_runs[0].solve_s:.1f}, {fastest_s / gheart_runs[1].solve_s:.1f} | {errors} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gheart", type=Path, default=ROOT / "build/bin/gheart")
    gheart = parser.parse_args().gheart
    file = Path(os.environ.get("GHEART_TEST_DATA", "/nonexistent"), "hearts/strocchi01/labels_0p5mm.nii.gz")
    source = f"file = {json.dumps(str(file))}, labels = {{ lv_wall = 1, rv_wall = 2 }}"
    name = "strocchi01" if file.exists() else "built-in heart"
    heart = f"anatomy = {{ {source if file.exists() else 'builtin = ' + repr('heart')}, spacing_mm = {SPACING_MM} }}\n"

    print("| Isotropic work | Cells | Ours on 1, 2 threads, s | scikit-fmm of order 1, 2, s "
          "| Ratio to its faster order | Largest error: ours, order 1, 2 |\n|---|---|---|---|---|---|")
    for side_mm in (50, 80):
        cube = f"anatomy = {{ slab_mm = {[side_mm] * 3}, spacing_mm = {SPACING_MM} }}\n"
        point = f"stimuli = [{{ points_mm = [{[side_mm / 2] * 3}], radius_mm = 0.1 }}]\n"
        compare_solvers(gheart, f"Cube of {side_mm} mm", cube + point, True)
    compare_solvers(gheart, name, heart + 'stimuli = [{ site = "rv_apex" }]\n', False)

    print(f"\n| 600 ms of sinus rhythm in {name}, on 2 threads | Solving, s | Whole command, s |\n|---|---|---|")
    for label, arguments in [
        ("Maps and ECG", ["--no-pictures", "--set=record.every_ms=0"]),
        ("With 121 frames, and 3D images in the report", []),
    ]:
        beat = time_run(gheart, "duration_ms = 600\n" + heart, "--threads=2", *arguments)
        print(f"| {label} | {beat.solve_s:.2f} | {beat.command_s:.1f} |", flush=True)


if __name__ == "__main__":
    main()
