"""The library search paths of the programs in the build tree."""

import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness import GHEART


def read_dynamic_section(program):
    return subprocess.run(["readelf", "-d", program], check=True, stdout=subprocess.PIPE, text=True).stdout


class SearchPathTest(unittest.TestCase):
    def test_every_search_path_entry_is_absolute_or_relative_to_the_program(self):
        programs = [path for path in Path(GHEART).parent.iterdir() if path.is_file()]
        self.assertIn(Path(GHEART), programs)
        for program in programs:
            for search_path in re.findall(r"\(R(?:UN)?PATH\).*\[(.*)\]", read_dynamic_section(program)):
                for entry in search_path.split(":"):
                    self.assertRegex(entry, r"^(/|\$ORIGIN/)", f"{program.name}: {search_path}")

    def test_files_in_the_current_directory_are_not_loaded_as_libraries(self):
        library_names = re.findall(r"\(NEEDED\).*\[(.*)\]", read_dynamic_section(GHEART))
        self.assertIn("libc.so.6", library_names)
        with tempfile.TemporaryDirectory() as directory:
            for name in library_names:
                # The loader exits with "file too short" if it opens an empty library.
                Path(directory, name).touch()
            result = subprocess.run([GHEART, "--version"], cwd=directory, capture_output=True, text=True)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
