"""The operations that a release performs to write the expected results, and that the tests repeat."""

import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "service"))
from harness import GHEART, Server, Viewer, api  # noqa: E402, F401

OWNER_TOKEN = "stored-fixture-owner"
EXPORTS = {
    "heart_run": ["phase", "part", "fibre", "sheet", "transmural", "apicobasal", "voltage", "activation"],
    "block_run": ["phase", "fibre", "sheet", "voltage"],
}


def run_gheart(*arguments):
    process = subprocess.run([GHEART, *map(str, arguments)], capture_output=True, text=True, timeout=600)
    assert process.returncode == 0, f"{arguments} exited with {process.returncode}:\n{process.stderr}"
    return process


def export_run(run, output_directory):
    """Writes one NIfTI image for each field, and returns their paths."""
    paths = [output_directory / f"{run.name}_{field}.nii" for field in EXPORTS[run.name]]
    for field, path in zip(EXPORTS[run.name], paths):
        run_gheart("export", run, "-o", path, "--fields", field)
    return paths


def render_run(run, output_directory):
    path = output_directory / f"{run.name}.png"
    run_gheart("render", run, "-o", path, "--size", "96x96", "--quality", "sharp", "--time-ms", 10)
    return path


def resume_run(run):
    return run_gheart("run", run / "scenario.toml", "-o", run, "--resume", "--no-pictures", "--threads", 1)


def start_server(directory):
    """Serves `directory`/data, with the strip as the home session."""
    return Server(directory, directory / "inputs/strip.toml", "--threads", 1, token=OWNER_TOKEN)
