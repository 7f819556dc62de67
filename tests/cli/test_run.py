"""`gheart run`, `check` and `info`: their files, messages and exit statuses."""

import os
import pty
import re
import shutil
import signal
from html.parser import HTMLParser

import nibabel
import numpy as np
from run_format import read_voltage
from support import ROOT, STRIP_SCENARIO, Case, read_csv


class ReportParser(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.urls, self.text = set(), [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.urls += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


class RunTest(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.run_result = cls.run_gheart("run", "strip.toml", "-o", "strip")

    def test_summary_traces_maps_and_frames_agree(self):
        self.assertEqual(self.run_result.stdout, "")
        summary = self.read_summary("strip")
        expected = {"cells": 21 * 7 * 3, "simulated_ms": 400, "ranks": 1, "activated_fraction": 1, "warnings": []}
        self.assertEqual({key: summary[key] for key in expected}, expected)
        self.assertAlmostEqual(summary["tissue_ml"], 0.03)
        self.assertIs(summary["stimuli"][0]["captured"], True)
        self.assertLessEqual({"steps", "solve_seconds", "device", "total_activation_ms"}, summary.keys())
        (activation,), (apd,) = (summary["probes"]["far"][key] for key in ("activation_ms", "apd90_ms"))
        # 8.5 mm at 0.65 m/s, after a stimulus at 5 ms.
        self.assertAlmostEqual(activation, 6 + 8.5 / 0.65, delta=2)

        rows = read_csv(self.directory / "strip/probes.csv")
        self.assertEqual(list(rows[0]), ["time_ms", "far"])
        voltage = {float(row["time_ms"]): float(row["far"]) for row in rows}
        self.assertEqual(min(time for time in voltage if voltage[time] > -30), np.ceil(activation))
        for name, value in (("activation", activation), ("apd90", apd)):
            image = nibabel.load(self.directory / f"strip/{name}.nii.gz")
            voxel = np.rint(np.linalg.inv(image.affine) @ [-10, -3, 1, 1])[:3].astype(int)
            self.assertAlmostEqual(image.get_fdata()[tuple(voxel)], value, delta=1e-3)
        for frame_index in (0, 3, 4, 40, 80):
            frame = read_voltage(self.directory / "strip", frame_index)
            self.assertAlmostEqual(frame[max(frame)], voltage[5 * frame_index], delta=0.05)

    def test_a_moved_run_opens_and_its_scenario_gives_the_same_result(self):
        shutil.copytree(self.directory / "strip", self.directory / "moved")
        info = self.get_run_info("moved")
        self.assertEqual((info["state"], info["frames"], info["damage"]), ("finished", 81, []))
        self.run_gheart("run", "moved/scenario.toml", "-o", "again")
        self.assert_same_result("strip", "again")

    def test_a_finished_run_is_not_modified(self):
        def get_modification_times():
            return {path: path.stat().st_mtime_ns for path in (self.directory / "strip").rglob("*")}

        before = get_modification_times()
        self.assertIn("--resume", self.run_gheart("run", "strip.toml", "-o", "strip", expected_status=2).stderr)
        self.run_gheart("run", "strip.toml", "-o", "strip", "--resume")
        changed = self.run_gheart(
            "run", "strip.toml", "-o", "strip", "--resume", "--set", "tissue.cell_type=m", expected_status=2
        )
        self.assertIn("tissue.cell_type", changed.stderr)
        self.assertEqual(get_modification_times(), before)

    def test_bad_scenarios_name_file_line_and_key_and_leave_nothing(self):
        for old, new, expected_message in (
            ("spacing_mm", "spaceing_mm", r"bad\.toml:5: .*spaceing_mm.*spacing_mm"),
            ("start_ms = 5", "start_ms = -5", r"bad\.toml:12: stimuli\[0\]\.start_ms"),
            ("[[0, 0, 0], [1.5, 3, 1]]", "[[50, 0, 0], [51, 3, 1]]", r"bad\.toml:1[01]: stimuli\[0\]"),
            ("[tissue]", "[tissue", r"bad\.toml:7: "),
        ):
            (self.directory / "bad.toml").write_text(STRIP_SCENARIO.replace(old, new))
            self.assertRegex(
                self.run_gheart("run", "bad.toml", "-o", "bad", expected_status=2).stderr, expected_message
            )
            self.assertRegex(self.run_gheart("check", "bad.toml", expected_status=2).stderr, expected_message)
        self.assertIn("absent.toml", self.run_gheart("run", "absent.toml", "-o", "bad", expected_status=2).stderr)
        self.run_gheart("run", "strip.toml", expected_status=2)
        self.run_gheart("run", "strip.toml", "-o", "strip.toml", expected_status=2)
        self.assertFalse((self.directory / "bad").exists())

    def test_a_scenario_saved_on_windows_gives_the_same_result(self):
        (self.directory / "windows.toml").write_text(STRIP_SCENARIO, encoding="utf-8-sig", newline="\r\n")
        self.run_gheart("run", "windows.toml", "-o", "windows")
        self.assert_same_result("strip", "windows")

    def test_the_report_is_self_contained_and_escapes_text(self):
        title, probe = "<script>alert(1)</script> & é", '=a,"b"<img src=x>'
        settings = [f"name={title}", f"probes[0].name={probe}", "stimuli[0].amplitude_a_per_f=1", "duration_ms=40"]
        self.run_gheart("run", "strip.toml", "-o", "text", *(f"--set={setting}" for setting in settings))
        page = ReportParser(self.directory / "text/report.html")
        (warning, *_) = self.read_summary("text")["warnings"]
        for expected_message in (
            title,
            probe,
            warning,
            "prepace_beats = 0",
            self.run_gheart("--version").stdout.split()[1],
        ):
            self.assertIn(expected_message, page.text)
        self.assertNotIn("script", page.tags)
        self.assertEqual(list(read_csv(self.directory / "text/probes.csv")[0]), ["time_ms", "'" + probe])
        urls = ReportParser(self.directory / "strip/report.html").urls
        self.assertEqual({url[:11] for url in urls}, {"data:image/"})

    def test_a_terminal_shows_a_progress_bar_with_the_remaining_time(self):
        terminal, child_terminal = pty.openpty()
        self.addCleanup(os.close, terminal)
        process = self.start_gheart(
            "run", "strip.toml", "-o", "long", "--set", "duration_ms=1e7", stderr=child_terminal
        )
        os.close(child_terminal)
        output = b""
        while b"left" not in output:
            output += os.read(terminal, 4096)
        process.send_signal(signal.SIGINT)
        self.assertRegex(output.decode(), r"\r\[[#.]+\] +\d+% .* left")
        self.assertEqual(process.wait(), 1)

    def test_check_estimates_memory_disk_and_time(self):
        text = self.run_gheart("check", "strip.toml").stdout
        self.assertRegex(text, r"(?s)441 cells.*Memory +\d.*Disk +about \d.*Time +about \d")
        self.assertEqual((self.directory / "strip-preview.png").read_bytes()[:4], b"\x89PNG")
        written_bytes = sum(path.stat().st_size for path in (self.directory / "strip").rglob("*") if path.is_file())
        self.assertLess(abs(np.log2(1000 * float(re.search(r"Disk +about (\S+) kB", text)[1]) / written_bytes)), 1)

    def test_the_stored_run_follows_the_documented_format(self):
        run = ROOT / "tests/recording/runs/format-1"
        last = read_csv(run / "probes.csv")[-1]
        self.assertAlmostEqual(read_voltage(run, 4)[15, 3, 1], float(last["far"]), delta=0.05)
