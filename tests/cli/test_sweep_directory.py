"""A sweep overwrites no file but its own, and never reports the results of other inputs."""

import shutil

import nibabel
import numpy as np
from support import STRIP_SCENARIO, Case, read_csv


def read_tree(directory):
    return {path: path.is_file() and path.read_bytes() for path in directory.rglob("*")}


class SweepDirectoryTest(Case):
    def write_sweep(self, values="[4, 5]", key="tissue.k_o_mmol_per_l", scenario="strip.toml", settings=""):
        text = f'scenario = "{scenario}"\n{settings}\n[[vary]]\nkey = "{key}"\nvalues = {values}\n'
        (self.directory / "sweep.toml").write_text(text)

    def run_sweep(self, output_directory, *arguments, expected_status=0):
        return self.run_gheart(
            "sweep", "sweep.toml", "-o", output_directory, *arguments, expected_status=expected_status
        ).stderr

    def assert_sweep_rejected(self, expected_message, output_directory, *arguments):
        expected_tree = read_tree(self.directory / output_directory)
        self.assertIn(expected_message, self.run_sweep(output_directory, *arguments, expected_status=2))
        self.assertEqual(read_tree(self.directory / output_directory), expected_tree)

    def test_user_files_are_rejected(self):
        self.write_sweep()
        layouts = (["cases/notes.txt", "results.csv", "report.html"], ["cases/notes.txt"], ["results.csv"],
                   ["cases/.keep", "results.csv"], ["cases/.keep", "report.html"], ["cases/.keep", "shared"])
        for index, names in enumerate(layouts):
            with self.subTest(names):
                for name in names:
                    path = self.directory / f"user{index}" / name
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_text("case,age\n1,64\n")
                self.assert_sweep_rejected("would overwrite", f"user{index}")

    def test_another_sweep_is_rejected(self):
        self.write_sweep()
        self.run_sweep("first")
        for settings in ({"key": "tissue.scale.g_kr"}, {"values": "[5, 6]"}):
            self.write_sweep(**settings)
            self.assert_sweep_rejected("another sweep", "first")

    def test_added_and_dropped_cases_leave_the_others_untouched(self):
        self.write_sweep()
        (self.directory / "grown").mkdir()
        (self.directory / "grown/notes.txt").write_text("unrelated")
        self.run_sweep("grown")
        self.write_sweep("[4, 5, 6]")
        self.assertEqual(self.run_sweep("grown").count(": finished"), 1)
        rows = read_csv(self.directory / "grown/results.csv")
        shutil.rmtree(self.directory / "grown/cases" / rows[0]["case"])
        self.write_sweep("[5, 6]")
        self.assertEqual(self.run_sweep("grown").count(": finished"), 0)
        self.assertEqual(read_csv(self.directory / "grown/results.csv"), rows[1:])

    def test_changed_settings_are_rejected(self):
        self.write_sweep()
        self.run_sweep("changed", "--set=duration_ms=900")
        self.assert_sweep_rejected("duration_ms has changed from 900 to 15", "changed", "--set=duration_ms=15")
        self.assert_sweep_rejected("duration_ms", "changed", "--set=duration_ms=1000")
        self.assert_sweep_rejected("has changed", "changed", "--set=duration_ms=900", "--set=tissue.scale.g_kr=0.5")
        self.write_sweep(settings="end_when_quiet = false")
        self.assert_sweep_rejected("end_when_quiet", "changed", "--set=duration_ms=900")

    def test_a_part_refuses_the_stale_cases_of_another_part(self):
        labels = np.zeros((12, 12, 12), np.uint8)
        labels[2:-2, 2:-2, 2:-2] = 1
        nibabel.save(nibabel.Nifti1Image(labels, np.eye(4)), self.directory / "block.nii")
        (self.directory / "block.toml").write_text(
            'duration_ms = 5\n[anatomy]\nfile = "block.nii"\nspacing_mm = 1\nlabels = { tissue = 1 }\n'
            "[tissue]\nprepace_beats = 0\n"
        )
        self.write_sweep(scenario="block.toml")
        self.run_sweep("parts", "--part=1/2")
        self.assert_sweep_rejected("duration_ms", "parts", "--part=2/2", "--set=duration_ms=4")
        labels[2] = 0
        nibabel.save(nibabel.Nifti1Image(labels, np.eye(4)), self.directory / "block.nii")
        self.assert_sweep_rejected("anatomy", "parts", "--part=2/2")

    def test_a_changed_start_run_is_rejected_with_a_shared_prefix(self):
        (self.directory / "branch.toml").write_text(STRIP_SCENARIO + '[start]\nrun = "paced"\n')
        self.write_sweep("[150, 160]", key="duration_ms", scenario="branch.toml")
        self.run_gheart("run", "strip.toml", "-o", "paced", "--set=duration_ms=20", "--no-pictures")
        for _ in range(2):
            self.run_sweep("branches")
        shutil.rmtree(self.directory / "paced")
        self.run_gheart("run", "strip.toml", "-o", "paced", "--set=duration_ms=20", "--set=stimuli[0].start_ms=9",
                        "--no-pictures")
        self.assert_sweep_rejected("[start]", "branches")
