"""Shared helpers of the command-line tests. GHEART is the path of the executable."""

import csv
import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
GHEART = os.environ.get("GHEART", str(ROOT / "build/bin/gheart"))

# Tests run in parallel, and these grids are too small to benefit from a second thread.
os.environ.setdefault("OMP_NUM_THREADS", "1")

STRIP_SCENARIO = """duration_ms = 400

[anatomy]
slab_mm = [10, 3, 1]
spacing_mm = 0.5

[tissue]
prepace_beats = 0

[[stimuli]]
box_mm = [[0, 0, 0], [1.5, 3, 1]]
start_ms = 5

[[probes]]
name = "far"
position_mm = [10, 3, 1]
"""


def read_csv(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def read_result(run):
    """Returns the outputs of `run` that must be identical after an interruption and a resume."""
    files = [*run.glob("frames/*"), *run.glob("*.csv"), *run.glob("*.nii.gz"), run / "data/maps.bin"]
    result = {str(file.relative_to(run)): file.read_bytes() for file in files}
    summary = json.loads((run / "summary.json").read_text())
    result["summary"] = {key: value for key, value in summary.items() if not key.endswith("_seconds")}
    return result


class Case(unittest.TestCase):
    """Each test class has its own temporary directory, which contains strip.toml."""

    @classmethod
    def setUpClass(cls):
        scratch = tempfile.TemporaryDirectory(prefix="gheart-test-")
        cls.addClassCleanup(scratch.cleanup)
        cls.directory = Path(scratch.name)
        (cls.directory / "strip.toml").write_text(STRIP_SCENARIO)

    @classmethod
    def run_gheart(cls, *arguments, expected_status=0, **options):
        result = subprocess.run(
            [GHEART, *map(str, arguments)], cwd=cls.directory, capture_output=True, text=True, timeout=3000, **options
        )
        if result.returncode != expected_status:
            raise AssertionError(
                f"{arguments} exited with {result.returncode}, not {expected_status}:\n{result.stderr}"
            )
        return result

    def start_gheart(self, *arguments, **options):
        options.setdefault("stderr", subprocess.PIPE)
        process = self.enterContext(subprocess.Popen([GHEART, *arguments], cwd=self.directory, text=True, **options))
        self.addCleanup(process.kill)
        return process

    def get_run_info(self, run):
        return json.loads(self.run_gheart("info", run, "--json").stdout)

    def read_summary(self, run):
        return json.loads((self.directory / run / "summary.json").read_text())

    def assert_same_result(self, run, other):
        expected, actual = read_result(self.directory / run), read_result(self.directory / other)
        self.assertEqual([name for name in expected | actual if expected.get(name) != actual.get(name)], [])
