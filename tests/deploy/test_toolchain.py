"""The build scripts, in a copy of the repository whose CMake project is empty, so that nothing is compiled."""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness import ROOT

PROJECT = """
include(cmake/Toolchain.cmake)
gheart_check_toolchain(NODE)
cmake_minimum_required(VERSION 4.4)
project(Empty LANGUAGES CXX)
add_custom_target(gheart)
"""
SHELL_TOOLS = ("bash", "dirname", "sed")


class BuildScriptTest(unittest.TestCase):
    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for name in ("cmake", "deploy"):
            shutil.copytree(ROOT / name, self.root / name)
        (self.root / "tests").mkdir()
        for name in ("CMakePresets.json", "tests/run"):
            shutil.copy(ROOT / name, self.root / name)
        (self.root / "CMakeLists.txt").write_text(PROJECT)
        self.write_script("deploy/install-packages", '[ "$1" = --dry-run ] || : >packages-installed')

    def write_script(self, name, body):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)

    def run_command(self, *command, expected_status=0, **variables):
        environment = {name: value for name, value in os.environ.items() if name != "GHEART_CONDA"} | variables
        result = subprocess.run(command, cwd=self.root, env=environment, text=True, capture_output=True)
        self.assertEqual(result.returncode, expected_status, result.stderr)
        return " ".join(result.stderr.split())

    def read_cache_entry(self, name):
        lines = (self.root / "build/CMakeCache.txt").read_text().splitlines()
        return next((line.partition("=")[2] for line in lines if line.startswith(f"{name}:")), None)

    def assert_scripts_reject(self, expected_message, **variables):
        for script in ("deploy/quickstart", "deploy/package", "tests/run"):
            with self.subTest(script):
                message = self.run_command(script, expected_status=1, **variables)
                self.assertIn(expected_message, message)
                self.assertEqual(message.count("deploy/install-toolchain"), 1)
                self.assertFalse((self.root / "packages-installed").exists())

    def test_outdated_tools_are_reported_before_packages_are_installed(self):
        self.write_script("bin/node", "echo v18.19.0")
        self.assert_scripts_reject("GCC 16 or later (found 12), Node.js 26 or later (found 18.19.0)",
                                   CXX="g++-12", PATH=f"{self.root}/bin:{os.environ['PATH']}")

    def test_missing_cmake_is_reported(self):
        (self.root / "bin").mkdir()
        for name in SHELL_TOOLS:
            (self.root / "bin" / name).symlink_to(shutil.which(name))
        self.assert_scripts_reject("G-Heart requires CMake 4.4 or later (not found)", PATH=f"{self.root}/bin")

    def test_build_disables_werror_and_keeps_other_options(self):
        self.run_command("deploy/configure", "-DGHEART_TESTS=ON", "-DGHEART_WERROR=ON")
        self.assertEqual(self.read_cache_entry("GHEART_WERROR"), "ON")
        self.run_command("deploy/build")
        self.assertEqual(self.read_cache_entry("GHEART_WERROR"), "OFF")
        self.assertEqual(self.read_cache_entry("GHEART_TESTS"), "ON")

    def test_a_conda_environment_on_path_is_searched_only_on_request(self):
        (self.root / "conda/conda-meta").mkdir(parents=True)
        self.write_script("conda/lib/cmake/Probe/ProbeConfig.cmake", "")
        (self.root / "CMakeLists.txt").write_text(PROJECT + "include(cmake/IgnoreConda.cmake)\nfind_package(Probe)\n")
        search_path = f"{self.root}/conda/bin:{os.environ['PATH']}"
        self.run_command("deploy/configure", PATH=search_path)
        self.assertEqual(self.read_cache_entry("Probe_DIR"), "Probe_DIR-NOTFOUND")
        self.run_command("deploy/configure", f"-DCMAKE_PREFIX_PATH={self.root}/conda", PATH=search_path)
        self.assertEqual(self.read_cache_entry("Probe_DIR"), f"{self.root}/conda/lib/cmake/Probe")

    def configure_without_version_check(self, compiler):
        (self.root / "CMakeLists.txt").write_text(PROJECT.replace("gheart_check_toolchain(NODE)", ""))
        self.run_command("cmake", "--preset", "release", "-DOLD_OPTION=ON", CXX=compiler)
        (self.root / "CMakeLists.txt").write_text(PROJECT)

    def test_a_cache_of_gcc_12_is_replaced(self):
        self.configure_without_version_check("g++-12")
        self.run_command("deploy/build")
        self.assertNotIn("g++-12", self.read_cache_entry("CMAKE_CXX_COMPILER"))

    def test_a_cache_is_replaced_when_its_compiler_is_upgraded_at_the_same_path(self):
        self.write_script("bin/compiler", 'exec g++-12 "$@"')
        self.configure_without_version_check(f"{self.root}/bin/compiler")
        self.write_script("bin/compiler", f'exec {os.environ.get("CXX", "c++")} "$@"')
        self.run_command("deploy/build")
        self.assertIsNone(self.read_cache_entry("OLD_OPTION"))

    def test_install_toolchain_refuses_a_prefix_with_other_files(self):
        self.write_script("bin/micromamba", "exit 99")
        message = self.run_command("deploy/install-toolchain", "cmake", expected_status=2,
                                   PATH=f"{self.root}/bin:{os.environ['PATH']}")
        self.assertIn("has other files", message)
