"""The example sweeps produce the results that their comments state."""

from support import ROOT, Case, read_csv


class ExampleTest(Case):
    def run_example_sweep(self, name, *arguments):
        self.run_gheart("sweep", ROOT / f"examples/sweeps/{name}.toml", "-o", name, *arguments)
        return read_csv(self.directory / name / "results.csv")

    def test_only_early_beats_from_the_right_side_induce_tachycardia(self):
        rows = self.run_example_sweep("induction")
        lower_site_rows = [row for row in rows if row["site, mm"] == "[25, 3, 0]"]
        outcomes = [row["outcome"] for row in lower_site_rows]
        # As the coupling interval shortens, the beat is conducted, then blocked unidirectionally, then not captured.
        self.assertEqual(list(dict.fromkeys(outcomes)), ["not inducible", "inducible", "no capture"])
        opposite_outcomes = [row["outcome"] for row in rows if row["site, mm"] == "[25, 57, 0]"]
        self.assertEqual(len(opposite_outcomes), len(outcomes))
        self.assertNotIn("inducible", opposite_outcomes)
        for row in rows:
            inducible = row["outcome"] == "inducible"
            self.assertEqual(float(row["simulated_ms"]) == 4200, inducible)
            self.assertEqual(400 < float(row["cycle_ms"] or 0) < 600, inducible)

    def test_qt_grows_with_the_dose_and_faster_with_less_reserve(self):
        rows = self.run_example_sweep("dose-response", "--set=anatomy.spacing_mm=2")
        healthy, reduced_iks = (
            [float(row["qt_ms"]) for row in rows if row["I_Ks"] == scale_factor] for scale_factor in ("1", "0.5")
        )
        for qt_ms in (healthy, reduced_iks):
            self.assertEqual(qt_ms, sorted(qt_ms))
            self.assertGreater(qt_ms[-1], qt_ms[0] + 20)
        self.assertGreater(reduced_iks[-1] - reduced_iks[0], healthy[-1] - healthy[0] + 5)

    def test_the_lateral_wall_is_the_best_site_for_a_lead(self):
        rows = sorted(self.run_example_sweep("pacing-sites"), key=lambda row: int(row["rank"]))
        self.assertEqual(len(rows), 100)
        for row in rows[:3]:
            self.assertLess(abs(float(row["rotation, degrees"]) - 180), 45)
            self.assertLess(abs(float(row["apex to base"]) - 0.5), 0.2)
        for row in rows[-5:]:
            self.assertTrue(float(row["apex to base"]) < 0.3 or abs(float(row["rotation, degrees"]) - 180) > 80)
        self.assertGreater(float(rows[-1]["qrs_ms"]), float(rows[0]["qrs_ms"]) + 25)
