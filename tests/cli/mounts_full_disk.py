"""A run on a file system that fills. It needs an unprivileged mount namespace."""

import subprocess

from support import GHEART, Case
from test_safety import RUN


class FullFileSystemTest(Case):
    def test_a_run_resumes_after_the_file_system_fills_during_frame_output(self):
        # The tmpfs is mounted in a private mount namespace, and is unmounted when the shell exits.
        (self.directory / "small").mkdir()
        script = """mount -t tmpfs -o size=256k none small || exit
            echo mounted
            "$@" small/run && exit 1
            cp -r small/run stopped
            mount -o remount,size=8m small && "$@" small/run && cp -r small/run continued"""
        command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh", GHEART, *RUN]
        result = subprocess.run(command, cwd=self.directory, capture_output=True, text=True)
        if "mounted" not in result.stdout:
            self.skipTest("this machine allows no private mounts")
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertRegex(result.stderr, "the disk is full: .*No space left on device.*--resume")
        stopped = self.get_run_info("stopped")
        self.assertEqual(stopped["damage"], [])
        self.assertTrue(0 < stopped["frames"] < 61)
        self.run_gheart(*RUN, "whole")
        self.assert_same_result("whole", "continued")
