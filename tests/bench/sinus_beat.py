#!/usr/bin/python3
"""Times one sinus beat without frames, and the share that the ECG and maps take of it.

Usage: tests/bench/sinus_beat.py [--myokit-ns N] [--threads N] [--spacing-mm H]
It uses strocchi01 from GHEART_TEST_DATA where that is present, and otherwise the built-in heart.
"""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BEAT_MS = 1000
MYOKIT_STEP_MS = 0.02


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gheart", type=Path, default=ROOT / "build/bin/gheart")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--spacing-mm", type=float, default=0.5)
    parser.add_argument("--myokit-ns", type=float, help="Myokit's time per cell-step here, at as many threads")
    arguments = parser.parse_args()

    settings = [f"duration_ms={BEAT_MS}", "record.every_ms=0", "record.checkpoint_every_ms=0"]
    data_directory = os.environ.get("GHEART_TEST_DATA")
    heart = Path(data_directory, "hearts/strocchi01/labels_0p5mm.nii.gz") if data_directory else None
    is_patient_heart = heart is not None and heart.exists()
    if is_patient_heart:
        settings.append(f"anatomy={{file={json.dumps(str(heart))},labels={{lv_wall=1,rv_wall=2}}}}")
    settings.append(f"anatomy.spacing_mm={arguments.spacing_mm}")
    with tempfile.TemporaryDirectory() as directory:
        run = Path(directory, "run")
        command = [str(arguments.gheart), "run", str(ROOT / "examples/sinus.toml"), "-o", str(run)]
        command += [f"--threads={arguments.threads}", *(f"--set={setting}" for setting in settings)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        summary = json.loads((run / "summary.json").read_text())

    seconds = summary["solve_seconds"] + summary["measure_seconds"]
    step_ns = 1e9 * seconds / (summary["cells"] * BEAT_MS / MYOKIT_STEP_MS)
    print(
        f"{'strocchi01' if is_patient_heart else 'built-in heart'}: {summary['cells']:.0f} cells on {summary['device']}"
    )
    print(f"one beat: {seconds:.1f} s, or {step_ns:.2f} ns per cell and {MYOKIT_STEP_MS} ms")
    print(f"ECG, probes and maps: {100 * summary['measure_seconds'] / seconds:.1f}% of that")
    if arguments.myokit_ns:
        print(f"against Myokit: {arguments.myokit_ns / step_ns:.1f}x")


if __name__ == "__main__":
    main()
