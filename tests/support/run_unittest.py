"""Runs `python3 -m unittest` with the given arguments, and exits with a code that CTest can report.

An empty selection fails. If no test fails and any is skipped, the exit code is SKIP_EXIT_CODE.
"""

import os
import sys
import unittest

# GHEART_SKIP_EXIT_CODE in cmake/Targets.cmake.
SKIP_EXIT_CODE = 77


def get_exit_code(result: unittest.TestResult) -> int:
    if not result.wasSuccessful():
        return 1
    if result.skipped:
        return SKIP_EXIT_CODE
    if result.testsRun == 0:
        print("FAILED: the arguments select no test", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.path.insert(0, os.getcwd())
    sys.exit(get_exit_code(unittest.main(module=None, exit=False, verbosity=2).result))
