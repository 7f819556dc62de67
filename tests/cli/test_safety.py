"""Runs that are killed, signalled, out of disk space or corrupt."""

import json
import os
import random
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

from run_format import read_blocks
from support import GHEART, Case

RUN = ("run", "strip.toml", "--set=duration_ms=300", "--set=record.checkpoint_every_ms=40", "--resume", "-o")
KILL_PRELOAD_LIBRARY = str(Path(GHEART).with_name("libkill_at_change.so"))


def wait_for_file(path, process):
    while not path.exists() and process.poll() is None:
        time.sleep(0.001)


def read_last_checkpoint(run):
    blocks = read_blocks(max(run.glob("checkpoints/checkpoint-*")))
    return {name: data for name, data in blocks.items() if name != "progress"}


class SafetyTest(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.run_gheart(*RUN, "whole")

    def assert_intact(self, name, reference_run="whole"):
        run = self.directory / name
        if not (run / "run.json").exists():
            return self.assertEqual(list(run.glob("frames/*")), [])
        info = self.get_run_info(name)
        self.assertEqual(info["damage"], [])
        self.assertGreaterEqual(info["frames"], int(json.loads((run / "run.json").read_text())["end_frame"]))
        for frame in run.glob("frames/frame-*"):
            self.assertEqual(frame.read_bytes(), (self.directory / reference_run / "frames" / frame.name).read_bytes())

    def resume_and_compare(self, name, reference_run="whole", command=RUN):
        self.run_gheart(*command, name)
        self.assert_same_result(reference_run, name)
        self.assertTrue(
            read_last_checkpoint(self.directory / reference_run) == read_last_checkpoint(self.directory / name)
        )
        self.assertTrue((self.directory / name / "report.html").exists())
        self.assertEqual(list((self.directory / name).rglob(".*")), [])

    def test_fifty_kills_at_random_times(self):
        run = self.directory / "killed"
        # Each delay starts when a file appears, so the kills cover every stage at any machine speed.
        stages = ["lock", "data", "run.json", "probes.csv", "data/maps.bin", "summary.json"]
        stages += [f"frames/frame-{frame_index:08}.bin" for frame_index in (0, 7, 8, 16, 23, 31, 40, 48, 56, 60)]
        rng = random.Random(6)
        kill_count = 0
        while kill_count < 50:
            process = self.start_gheart(*RUN, "killed")
            wait_for_file(run / rng.choice(stages), process)
            time.sleep(rng.uniform(0, 0.005))
            process.kill()
            kill_count += process.wait() == -signal.SIGKILL
            self.assert_intact("killed")
            self.resume_and_compare("killed")
            shutil.rmtree(run)

    def test_a_kill_before_and_after_every_change_to_the_directory(self):
        short_run_arguments = (
            *RUN[:2],
            "--set=duration_ms=20",
            "--set=record.checkpoint_every_ms=7",
            "--no-pictures",
            *RUN[4:],
        )
        self.run_gheart(*short_run_arguments, "brief")

        def is_killed_at(change_index):
            environment = os.environ | {"LD_PRELOAD": KILL_PRELOAD_LIBRARY, "KILL_AT_CHANGE": str(change_index)}
            process = self.start_gheart(*short_run_arguments, "cut", env=environment, stderr=subprocess.DEVNULL)
            self.assertIn(process.wait(), (0, -signal.SIGKILL))
            return process.returncode != 0

        change_index = 1
        while is_killed_at(change_index):
            with self.subTest(change=change_index):
                self.assert_intact("cut", "brief")
                # The resuming run, which repairs the directory, is killed too.
                is_killed_at(1 + change_index % 9)
                self.assert_intact("cut", "brief")
                self.resume_and_compare("cut", "brief", short_run_arguments)
            shutil.rmtree(self.directory / "cut")
            change_index += 1
        self.assertGreater(change_index, 50)

    def test_sigterm_and_ctrl_c_write_a_checkpoint(self):
        for signal_number in (signal.SIGTERM, signal.SIGINT):
            name = signal_number.name
            long_run_arguments = ("run", "strip.toml", "--set=duration_ms=1e7", "--resume", "-o", name)
            process = self.start_gheart(*long_run_arguments)
            wait_for_file(self.directory / name / "frames/frame-00000002.bin", process)
            process.send_signal(signal.SIGSTOP)
            self.assertIn("another process", self.run_gheart(*long_run_arguments, expected_status=2).stderr)
            self.assertEqual(self.get_run_info(name)["state"], "running")
            process.send_signal(signal_number)
            process.send_signal(signal.SIGCONT)
            self.assertIn("--resume", process.communicate()[1])
            self.assertEqual(process.returncode, 1)
            info = self.get_run_info(name)
            self.assertEqual((info["state"], info["checkpoints_ms"]), ("stopped", [info["simulated_ms"]]))
            duration_option = f"--set=duration_ms={info['simulated_ms'] + 50}"
            resumed = self.run_gheart("run", "strip.toml", duration_option, "--resume", "-o", name)
            self.assertIn(f"from {info['simulated_ms']:g} to", resumed.stderr)
            self.run_gheart("run", "strip.toml", duration_option, "-o", name + "-whole")
            self.assert_same_result(name + "-whole", name)

    def test_a_full_disk_stops_the_run_and_it_resumes(self):
        # RLIMIT_FSIZE fails the write of the first file that exceeds it: at startup, at a checkpoint or at the report.
        sizes = [path.stat().st_size for path in (self.directory / "whole").rglob("*") if path.is_file()]
        manifest_count = 0
        for limit in (0, 100, 1000, 3000, 6000, max(sizes) - 2000):
            name = f"full-{limit}"
            full = self.run_gheart(
                *RUN,
                name,
                expected_status=1,
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
            )
            self.assertRegex(full.stderr, "the disk is full: cannot write .*--resume")
            if (self.directory / name / "run.json").exists():
                self.assertEqual(self.get_run_info(name)["damage"], [])
                manifest_count += 1
            self.resume_and_compare(name)
        self.assertGreater(manifest_count, 0)

    def test_a_flipped_bit_is_named_and_the_other_frames_export(self):
        shutil.copytree(self.directory / "whole", self.directory / "flipped")
        frame = self.directory / "flipped/frames/frame-00000003.bin"
        data = bytearray(frame.read_bytes())
        data[len(data) // 2] ^= 4
        frame.write_bytes(data)
        self.assertIn("frame-00000003.bin is corrupt", self.run_gheart("info", "flipped").stdout)
        exported = self.run_gheart("export", "flipped", "-o", "flipped.pvd", "--to-ms", "25", expected_status=1)
        self.assertIn("frame-00000003.bin", exported.stderr)
        self.assertEqual((self.directory / "flipped.pvd").read_text().count("<DataSet"), 5)
