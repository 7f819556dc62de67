"""`gheart sweep` over a table of patients."""

import nibabel
import numpy as np
from support import ROOT, Case, read_csv

SCENARIO = """duration_ms = 1000
[anatomy]
spacing_mm = 1
[anatomy.labels]
tissue = 1
[tissue]
prepace_beats = 0
[[stimuli]]
sphere_mm = { center = [-4, -4, 4], radius = 3 }
"""
SWEEP = """scenario = "base.toml"
table = "patients/list.csv"
[[vary]]
key = "tissue.scale.g_kr"
values = [1, 0.5]
"""


class SweepTest(Case):
    def write_patient(self, name, length):
        labels = np.zeros((length + 4, 12, 12), np.uint8)
        labels[2:-2, 2:-2, 2:-2] = 1
        nibabel.save(nibabel.Nifti1Image(labels, np.eye(4)), self.directory / "patients" / name)

    def test_a_table_of_patients_with_one_bad_file(self):
        (self.directory / "patients").mkdir()
        self.write_patient("Zyxwarth-1.nii", 12)
        self.write_patient("Zyxwarth-3.nii", 20)
        table = "id,anatomy.file\r\nP1,Zyxwarth-1.nii\r\nP2,Zyxwarth-2.nii\r\n<b>P3,Zyxwarth-3.nii\r\n"
        (self.directory / "patients/list.csv").write_bytes(table.encode("utf-8-sig"))
        (self.directory / "base.toml").write_text(SCENARIO)
        (self.directory / "sweep.toml").write_text(SWEEP)

        self.assertIn("P2", self.run_gheart("sweep", "sweep.toml", "--dry-run", expected_status=2).stderr)
        self.assertIn(
            "2 of 6 cases failed", self.run_gheart("sweep", "sweep.toml", "-o", "out", expected_status=1).stderr
        )
        rows = read_csv(self.directory / "out/results.csv")
        self.assertEqual([row["outcome"] for row in rows], ["finished"] * 2 + ["failed"] * 2 + ["finished"] * 2)
        self.assertNotEqual(rows[2]["error"], "")
        self.assertGreater(float(rows[1]["median_apd90_ms"]), float(rows[0]["median_apd90_ms"]) + 10)
        self.assertGreater(float(rows[4]["total_activation_ms"]), float(rows[0]["total_activation_ms"]) + 5)
        self.assertLess(float(rows[0]["simulated_ms"]), 500)
        self.assertEqual(list(self.directory.glob("out/cases/*/frames/*")), [])
        for name in ("results.csv", "report.html"):
            self.assertNotIn("Zyxwarth", (self.directory / "out" / name).read_text())
        self.assertNotIn("<b>P3", (self.directory / "out/report.html").read_text())

        self.write_patient("Zyxwarth-2.nii", 16)
        rerun_stderr = self.run_gheart("sweep", "sweep.toml", "-o", "out").stderr
        self.assertEqual([line[:2] for line in rerun_stderr.splitlines() if line.endswith(": finished")], ["P2", "P2"])
        self.assertEqual(len(read_csv(self.directory / "out/results.csv")), 6)

    def test_a_dry_run_totals_hours_and_bytes_and_writes_nothing(self):
        result = self.run_gheart("sweep", ROOT / "examples/sweeps/induction.toml", "--dry-run", "-o", "dry")
        self.assertRegex(result.stdout, r"(?s)Cases +\d+.*shared beginnings save [1-9].* hours.*Disk +about \d.*B")
        self.assertFalse((self.directory / "dry").exists())
