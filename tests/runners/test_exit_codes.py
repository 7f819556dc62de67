"""The three test runners distinguish passes, failures, skips and empty selections by exit code."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from run_unittest import SKIP_EXIT_CODE

ROOT = Path(__file__).resolve().parents[2]
PYTHON_HEADER = """import unittest
from outside_data import require_test_data
class Sample(unittest.TestCase):
    """


class ExitCodeTest(unittest.TestCase):
    def setUp(self):
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def assert_exit_code(self, expected_code, command, **variables):
        result = subprocess.run(command, cwd=self.directory, env=os.environ | variables, capture_output=True, text=True)
        self.assertEqual(result.returncode, expected_code, f"{command} {variables}\n{result.stdout}{result.stderr}")

    def test_doctest(self):
        (self.directory / "complete").mkdir()
        (self.directory / "complete/sample.txt").touch()
        for expected_code, arguments, variables in [
            (0, ["--test-suite=passing"], {}),
            (1, ["--test-suite=failing"], {}),
            (1, ["--test-suite=no_assertions"], {}),
            (1, ["--test-suite=unknown"], {}),
            (0, ["--test-suite=data"], {"GHEART_TEST_DATA": "complete"}),
            (1, ["--test-suite=data"], {"GHEART_TEST_DATA": "."}),
            (SKIP_EXIT_CODE, ["--test-suite=data"], {"GHEART_TEST_DATA": "absent"}),
            (1, ["--test-suite=data,failing"], {"GHEART_TEST_DATA": "absent"}),
            (0, ["--test-suite=simd"], {"GHEART_SIMD": "baseline"}),
            (1, ["--test-suite=simd"], {"GHEART_SIMD": "misspelt"}),
        ]:
            self.assert_exit_code(expected_code, [os.environ["DOCTEST_SAMPLES"], *arguments], **variables)

    def test_unittest(self):
        for expected_code, body, data_directory in [
            (0, "def test(self): require_test_data('sample.py')", "."),
            (1, "def test(self): require_test_data('missing.txt')", "."),
            (SKIP_EXIT_CODE, "def test(self): require_test_data('sample.py')", "absent"),
            (1, "def test(self): self.skipTest('')\n    def test_other(self): self.fail()", "."),
            (1, "pass", "."),
        ]:
            with self.subTest(body):
                (self.directory / "sample.py").write_text(PYTHON_HEADER + body)
                command = [sys.executable, "-B", ROOT / "tests/support/run_unittest.py", "sample"]
                self.assert_exit_code(expected_code, command, GHEART_TEST_DATA=data_directory)

    def test_node(self):
        for expected_code, body, name_patterns in [
            (0, "test('first', () => {});", []),
            (0, "test('first', () => {}); test('second', () => { throw new Error(); });", ["first"]),
            (1, "test('first', () => {});", ["unknown"]),
            (1, "test('first', (context) => context.skip()); test('second', () => { throw new Error(); });", []),
            (SKIP_EXIT_CODE, "test('first', (context) => context.skip()); test('second', () => {});", []),
            (1, "test('first', () => {}); throw new Error();", []),
            (1, "", []),
        ]:
            with self.subTest(body):
                (self.directory / "sample.mjs").write_text("import { test } from 'node:test';\n" + body)
                runner = ROOT / "web/tests/run.js"
                self.assert_exit_code(expected_code, [os.environ["NODE"], runner, "sample.mjs", *name_patterns])
