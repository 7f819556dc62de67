"""`gheart run`, `serve` and `sweep` on 1 to 4 ranks."""

import os
import signal
import subprocess

import numpy as np
from harness import UNPACED_SHEET, Server, Viewer, wait_until
from launcher import make_mpirun_command, read_peak_memory_bytes, list_rank_pids
from support import GHEART, STRIP_SCENARIO, Case, read_csv, read_result

HEART = """duration_ms = 150
[anatomy]
builtin = "heart"
scale = 0.3
spacing_mm = 0.7
[tissue]
prepace_beats = 0
scale = { g_cal = 0, g_kr = 4 }
[record]
every_ms = 30
[[stimuli]]
site = "rv_apex"
[[probes]]
name = "lateral"
site = "lv_lateral"
[[events]]
at_ms = 12
drug = { name = "dofetilide", dose_nmol_per_l = 1 }
"""


class RanksCase(Case):
    @classmethod
    def run_on_ranks(cls, rank_count, *arguments, expected_status=0):
        result = subprocess.run(
            [*make_mpirun_command(rank_count), GHEART, *arguments], cwd=cls.directory, capture_output=True, text=True
        )
        assert result.returncode == expected_status, result.stderr
        return result

    def start_on_ranks(self, rank_count, *arguments):
        command = [*make_mpirun_command(rank_count), GHEART, *arguments]
        job = self.enterContext(subprocess.Popen(command, cwd=self.directory, text=True, stderr=subprocess.PIPE))
        self.addCleanup(job.terminate)
        return job

    def assert_same_up_to_rounding(self, run, other):
        """Cell states must be bit-identical. The ECG is a sum over cells, whose order depends on the partition."""
        expected, actual = read_result(self.directory / run), read_result(self.directory / other)
        if expected.pop("ecg.csv", None):
            del actual["ecg.csv"]
            leads = [np.loadtxt(self.directory / name / "ecg.csv", delimiter=",", skiprows=1) for name in (run, other)]
            np.testing.assert_allclose(*leads, rtol=0, atol=1e-4 * np.abs(leads[0][:, 1:]).max())
        for key in ("activated_fraction", "total_activation_ms", "probes", "stimuli", "warnings"):
            self.assertEqual(expected["summary"][key], actual["summary"][key])
        self.assertEqual([name for name in expected | actual if expected.get(name) != actual.get(name)], ["summary"])


class RunTest(RanksCase):
    def test_a_paced_heart_is_the_same_on_any_number_of_ranks(self):
        (self.directory / "heart.toml").write_text(HEART)
        names = {}
        for rank_count in (1, 2, 4):
            run = self.directory / f"heart{rank_count}"
            self.run_on_ranks(rank_count, "run", "heart.toml", "-o", run, "--no-pictures")
            self.assertEqual(self.read_summary(run)["ranks"], rank_count)
            names[rank_count] = sorted(path.relative_to(run) for path in run.rglob("*"))
        self.assertEqual(self.read_summary("heart1")["activated_fraction"], 1)
        self.assertTrue(read_csv(self.directory / "heart1/ecg.csv"))
        self.assertGreater(self.read_summary("heart1")["probes"]["lateral"]["apd90_ms"][0], 10)
        for rank_count in (2, 4):
            self.assertEqual(names[rank_count], names[1])
            self.assert_same_up_to_rounding("heart1", f"heart{rank_count}")

    def test_a_killed_rank_ends_the_job_and_other_ranks_resume_it(self):
        settings = ["--set=record.checkpoint_every_ms=7", "--set=record.every_ms=50", "--set=stimuli[0].period_ms=400"]
        run = ["run", "strip.toml", *settings, "--no-pictures", "--resume", "-o"]
        job = self.start_on_ranks(3, *run, "killed", "--set=duration_ms=100000")
        wait_until(lambda: list(self.directory.glob("killed/checkpoints/checkpoint-*")))
        os.kill(list_rank_pids(job.pid)[2], signal.SIGKILL)
        self.assertNotEqual(job.wait(), 0)

        job = self.start_on_ranks(4, *run, "killed", "--set=duration_ms=100000")
        killed_ms = self.get_run_info("killed")["checkpoints_ms"][0]
        wait_until(lambda: max(self.get_run_info("killed")["checkpoints_ms"], default=0) > killed_ms + 14)
        os.kill(list_rank_pids(job.pid)[3], signal.SIGTERM)
        self.assertIn("--resume", job.communicate()[1])
        stopped = self.get_run_info("killed")
        self.assertEqual((stopped["state"], stopped["checkpoints_ms"][0]), ("stopped", stopped["simulated_ms"]))

        end = f"--set=duration_ms={int(stopped['simulated_ms']) + 30}"
        self.run_on_ranks(2, *run, "killed", end)
        self.run_gheart(*run, "whole", end)
        self.assert_same_up_to_rounding("whole", "killed")

    def test_bad_input_is_reported_once_with_status_2(self):
        result = self.run_on_ranks(3, "run", "strip.toml", "-o", "bad", "--set=tissue.modle=tp06", expected_status=2)
        self.assertEqual(result.stderr.count("gheart: "), 1)
        self.assertFalse((self.directory / "bad").exists())

    def test_no_rank_holds_the_whole_state_even_for_a_checkpoint(self):
        block = ["--set=anatomy.slab_mm=[50,50,50]", "--set=duration_ms=100000", "--set=record.checkpoint_every_ms=1"]
        peaks = {}
        for rank_count in (1, 4):
            job = self.start_on_ranks(
                rank_count, "run", "strip.toml", *block, "--device=cpu", "-o", f"block{rank_count}"
            )
            wait_until(lambda: list(self.directory.glob(f"block{rank_count}/checkpoints/checkpoint-*")))
            peaks[rank_count] = [read_peak_memory_bytes(pid) for pid in list_rank_pids(job.pid)]
            job.terminate()
        # TP06 has 80 bytes of state in each of a million cells, and each of four ranks stores a quarter of the cells.
        self.assertLess(max(peaks[4]), peaks[1][0] - 60e6)


class SweepTest(RanksCase):
    def test_ranks_and_the_tasks_of_an_array_share_the_cases(self):
        (self.directory / "paced.toml").write_text(STRIP_SCENARIO.replace("400", "800"))
        (self.directory / "sweep.toml").write_text(
            'scenario = "paced.toml"\n[[vary]]\nkey = "stimuli[0].extra_ms"\nvalues = [150, 200, 360, 400]\n'
            '[[vary]]\nkey = "probes[0].position_mm"\nvalues = ["[9, 1, 1]", "[90, 1, 1]"]\n'
        )
        self.run_gheart("sweep", "sweep.toml", "-o", "alone", expected_status=1)
        table = (self.directory / "alone/results.csv").read_text()
        outcomes = {row["outcome"] for row in read_csv(self.directory / "alone/results.csv")}
        self.assertEqual(outcomes, {"no capture", "not inducible", "failed"})

        result = self.run_on_ranks(3, "sweep", "sweep.toml", "-o", "ranks", expected_status=1)
        self.assertIn("4 of 8 cases failed", result.stderr)
        self.assertEqual(result.stderr.count(": failed"), 4)
        self.assertEqual((self.directory / "ranks/results.csv").read_text(), table)

        array = {f"SLURM_ARRAY_TASK_{key}": value for key, value in zip(("COUNT", "MIN", "MAX", "STEP"), "2352")}
        for task, pending in (("5", 4), ("3", 0)):
            environment = os.environ | array | {"SLURM_ARRAY_TASK_ID": task}
            self.run_gheart("sweep", "sweep.toml", "-o", "array", expected_status=1, env=environment)
            self.assertEqual((self.directory / "array/results.csv").read_text().count("pending"), pending)
            self.assertEqual((self.directory / "array/report.html").exists(), pending == 0)
        self.assertEqual((self.directory / "array/results.csv").read_text(), table)
        self.run_gheart("sweep", "sweep.toml", "-o", "array", "--part", "0/2", expected_status=2)


class ServeTest(RanksCase):
    def test_two_live_runs_share_the_ranks_and_steering_replays_on_one(self):
        server = Server(self.directory, self.directory / "strip.toml", launcher=make_mpirun_command(3))
        self.addCleanup(server.stop)
        session = server.create_session(UNPACED_SHEET)
        viewer = Viewer(server, session=session)
        self.addCleanup(viewer.close)
        server.call("Drive", session=session, pace_ms_per_s=200)
        viewer.wait_for_message("frame")
        line = {"line_mm": [{"x": 10, "y": 0}, {"x": 10, "y": 9}], "radius_mm": 1}
        server.call("Steer", session=session, event={"region": {"kind": "lesion", "shape": line}})
        stimulus = {"stimulus": {"shape": {"sphere_mm": {"center": {"x": 2, "y": 8}, "radius": 3}}}}
        start_ms = server.call("Steer", session=session, event=stimulus).at_ms
        viewer.wait_for_message("status", lambda status: status.last_ms > start_ms + 60)
        server.call("Drive", session=session, running=False)
        self.assertGreater(max(server.call("GetTraces", session=session).probes[0].values_mv), 0)

        (self.directory / "replay.toml").write_bytes(server.call("Export", session=session, scenario={}).data)
        self.run_gheart("run", "replay.toml", "-o", "replay", "--no-pictures")
        live = server.call("Export", session=session, probes_csv={}).data
        self.assertEqual((self.directory / "replay/probes.csv").read_bytes(), live)
        summaries = wait_until(lambda: list(server.data.rglob("summary.json")))
        self.assertEqual(self.read_summary(summaries[0].parent)["ranks"], 3)
