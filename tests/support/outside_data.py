"""Locates outside test data. Modules started by run_unittest.py can import it."""

import os
import unittest
from pathlib import Path

DATA_DIRECTORY = Path(os.environ.get("GHEART_TEST_DATA", Path(__file__).resolve().parents[3] / "shared/data"))


def require_test_data(relative_path: str) -> Path:
    """Skips the calling test if DATA_DIRECTORY does not exist, and fails it if only `relative_path` is missing."""
    if not DATA_DIRECTORY.is_dir():
        raise unittest.SkipTest("GHEART_TEST_DATA is not a directory")
    path = DATA_DIRECTORY / relative_path
    if not path.exists():
        raise FileNotFoundError(f"{relative_path} is missing from GHEART_TEST_DATA")
    return path.absolute()
