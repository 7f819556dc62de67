"""The eikonal method from the command line: runs, surfaces and rankings."""

import nibabel
import numpy
from support import ROOT, Case, read_csv
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkFiltersSources import vtkSphereSource
from vtkmodules.vtkIOGeometry import vtkSTLWriter
from vtkmodules.vtkIOXML import vtkXMLPolyDataReader

BLOCK_SCENARIO = """duration_ms = 100
anatomy = { slab_mm = [24, 24, 24], spacing_mm = 0.5 }
fibres.direction = [3, 2, 6]
solver.method = "eikonal"
tissue = { velocity_m_per_s = [0.6, 0.2], prepace_beats = 0 }
stimuli = [{ sphere_mm = { center = [12, 12, 12], radius = 0.2 }, start_ms = 2 }]
record.every_ms = 20
"""


class ActivationCase(Case):
    def activate(self, mesh, *arguments):
        result = self.run_gheart("activate", mesh, "-o", "times.vtp", *arguments)
        reader = vtkXMLPolyDataReader()
        reader.SetFileName(str(self.directory / "times.vtp"))
        reader.Update()
        surface = reader.GetOutput()
        times_ms = vtk_to_numpy(surface.GetPointData().GetArray("activation_ms"))
        return vtk_to_numpy(surface.GetPoints().GetData()).copy(), times_ms.copy(), result.stderr


class EikonalTest(ActivationCase):
    def test_a_run_maps_the_ellipsoid_and_resumes_to_the_same_files(self):
        (self.directory / "block.toml").write_text(BLOCK_SCENARIO)
        self.run_gheart("run", "block.toml", "-o", "whole")
        times_ms = nibabel.load(self.directory / "whole/activation.nii.gz").get_fdata()
        offset_mm = 0.5 * (numpy.moveaxis(numpy.indices(times_ms.shape), 0, -1) - 24)
        along_mm, squared_distance_mm2 = offset_mm @ [3 / 7, 2 / 7, 6 / 7], (offset_mm**2).sum(-1)
        expected_ms = 2 + numpy.sqrt((along_mm / 0.6) ** 2 + (squared_distance_mm2 - along_mm**2) / 0.2**2)
        comparison_mask = (squared_distance_mm2 >= 100) & (expected_ms < 99)
        self.assertTrue(comparison_mask.any())
        numpy.testing.assert_allclose(times_ms[comparison_mask], expected_ms[comparison_mask], rtol=0.005)
        self.run_gheart("run", "block.toml", "-o", "parts", "--set=duration_ms=37")
        self.run_gheart("run", "block.toml", "-o", "parts", "--resume")
        self.assert_same_result("whole", "parts")

    def test_re_entry_and_a_source_outside_are_rejected(self):
        def get_error_message(command, scenario, *arguments):
            return self.run_gheart(
                command, scenario, "--set=solver.method=eikonal", *arguments, expected_status=2
            ).stderr

        self.assertRegex(get_error_message("check", ROOT / "examples/scar_tachycardia.toml"), r"toml:\d+.*re-entry")
        self.assertIn(
            "still refractory", get_error_message("run", "strip.toml", "-o", "fast", "--set=stimuli[0].period_ms=150")
        )
        outside = "--set=stimuli=[{points_mm=[[30, 0, 0]]}]"
        self.assertIn(
            "holds no tissue: the nearest is 20.0 mm", get_error_message("run", "strip.toml", "-o", "outside", outside)
        )

    def test_sphere_times_match_geodesics_and_invalid_surfaces_are_rejected(self):
        sphere, writer = vtkSphereSource(), vtkSTLWriter()
        sphere.SetRadius(30)
        sphere.SetThetaResolution(60)
        sphere.SetPhiResolution(41)
        writer.SetInputConnection(sphere.GetOutputPort())
        writer.SetFileName(str(self.directory / "sphere.stl"))
        writer.Write()
        points_mm, times_ms, _ = self.activate("sphere.stl", "--source=30,0,0", "--source=-30,0,0", "--velocity=0.5")
        expected_ms = 60 * numpy.arccos(numpy.abs(points_mm[:, 0] / 30).clip(0, 1))
        numpy.testing.assert_allclose(times_ms, expected_ms, rtol=0.01, atol=0.05)

        (self.directory / "broken.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 7\n")
        for expected_message, mesh, *arguments in [
            ("off the surface", "sphere.stl", "--source=0,0,0", "-o", "a.vtp"),
            ("velocity", "sphere.stl", "--source=30,0,0", "--velocity=0", "-o", "a.vtp"),
            ("STL holds no values", "sphere.stl", "--source=30,0,0", "-o", "a.stl"),
            ("point", "broken.obj", "--source=0,0,0", "-o", "a.vtp"),
        ]:
            self.assertIn(expected_message, self.run_gheart("activate", mesh, *arguments, expected_status=2).stderr)
        self.assertEqual(list(self.directory.glob("a.*")), [])

    def test_a_sweep_ranks_pacing_sites_and_maps_them(self):
        (self.directory / "sites.toml").write_text(
            f"scenario = '{ROOT}/examples/sweeps/pacing-sites-heart.toml'\nrank_by = 'qrs_ms'\n"
            "vary = [{ key = 'stimuli[0].wall_site.rotation_deg', label = 'angle', values = [60, 180, 300] }]\n"
        )
        self.run_gheart(
            "sweep", "sites.toml", "-o", "sites", "--set=anatomy.spacing_mm=2", "--set=tissue.prepace_beats=2"
        )
        rows = sorted(read_csv(self.directory / "sites/results.csv"), key=lambda row: float(row["qrs_ms"]))
        self.assertEqual((rows[0]["angle"], rows[0]["rank"]), ("180", "1"))
        self.assertEqual((self.directory / "sites/report.html").read_text().count("<polygon"), 3)
