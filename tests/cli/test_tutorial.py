"""Runs the commands of docs/tutorial.md, and checks the results that it documents."""

import os
import re
import subprocess
from pathlib import Path

from support import GHEART, ROOT, Case


class TutorialTest(Case):
    def test_every_command_works(self):
        *steps, serve_command = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.S)
        environment = os.environ | {"PATH": f"{Path(GHEART).parent}:{os.environ['PATH']}", "HOME": str(self.directory)}
        for name in ("OMP_NUM_THREADS", "XDG_DATA_HOME"):
            environment.pop(name, None)
        shell_options = {"cwd": self.directory, "env": environment, "text": True}
        for step in steps:
            result = subprocess.run(["bash", "-ec", step], capture_output=True, **shell_options)
            self.assertEqual(result.returncode, 0, step + result.stderr)
        healthy, ischemic, blocked = (self.read_summary(run)["ecg"] for run in ("healthy", "ischemic", "blocked"))
        self.assertGreater(ischemic["leads"]["V3"]["st_mv"], healthy["leads"]["V3"]["st_mv"] + 0.1)
        self.assertGreater(blocked["qrs_ms"], healthy["qrs_ms"] + 30)
        for name in ("healthy-preview.png", "map.png", "wave.mp4", "wave.pvd", "apd.nrrd", "surface.glb"):
            self.assertGreater((self.directory / name).stat().st_size, 500, name)

        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(["bash", "-c", "exec " + serve_command], **pipes, **shell_options) as server:
            link = server.stdout.readline()
            server.terminate()
        self.assertRegex(link, r"^http://127\.0\.0\.1:\d+/#token=")
