"""Exports of a synthetic patient, read with VTK and nibabel."""

import base64
import gzip
import os
import re
from xml.etree import ElementTree

import nibabel
import numpy as np
from run_format import read_blocks
from support import Case, read_csv
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkFiltersCore import vtkCellCenters
from vtkmodules.vtkFiltersVerdict import vtkCellSizeFilter
from vtkmodules.vtkIOXML import vtkXMLGenericDataObjectReader

PATIENT_NAME = "Zyxwarth"
SCENARIO = f"""duration_ms = 120
[anatomy]
file = "{PATIENT_NAME}.nii.gz"
spacing_mm = 1
[anatomy.labels]
lv_wall = 1
lv_blood = 2
[tissue]
prepace_beats = 0
[record]
every_ms = 10
states = ["Ca_i_mM"]
[[probes]]
name = "side"
site = "lv_lateral"
"""
LPS_TO_RAS = np.array([-1, -1, 1])


def write_ventricle(path):
    """Writes half an ellipsoid on anisotropic voxels that are rotated, mirrored and far from the origin."""
    spacing = np.array([1, 1.25, 1.5])
    x, y, z = (np.moveaxis(np.indices((52, 42, 36)), 0, -1) * spacing - [25.5, 25.5, 49]).T
    labels = np.zeros(x.shape, np.uint8)
    for label, (radius, length) in ((1, (22, 46)), (2, (15, 39))):
        labels[((x * x + y * y) / radius**2 + (z / length) ** 2 < 1) & (z < 0)] = label
    rotation = nibabel.eulerangles.euler2mat(0.5, 0.3, -0.2)
    affine = nibabel.affines.from_matvec(rotation * spacing * [-1, 1, 1], [70, -40, 300])
    image = nibabel.Nifti1Image(labels.T, affine)
    image.set_qform(affine, 1)
    image.header["descrip"] = f"{PATIENT_NAME}^Quentin"
    nibabel.save(image, path)


def apply_filter(algorithm, data):
    algorithm.SetInputData(data)
    algorithm.Update()
    return algorithm.GetOutput()


def read_vtk(path):
    reader = vtkXMLGenericDataObjectReader()
    reader.SetFileName(str(path))
    reader.Update()
    return reader.GetOutput()


def sample_image(image, points_lps):
    voxels = np.rint(nibabel.affines.apply_affine(np.linalg.inv(image.affine), points_lps * LPS_TO_RAS))
    return np.asanyarray(image.dataobj)[tuple(np.clip(voxels.astype(int), 0, np.array(image.shape[:3]) - 1).T)]


class ExportTest(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        write_ventricle(cls.directory / f"{PATIENT_NAME}.nii.gz")
        (cls.directory / f"{PATIENT_NAME}.toml").write_text(SCENARIO)
        # A vendor file that does not exist leaves EGL without a driver.
        cls.without_gl = os.environ | {"__EGL_VENDOR_LIBRARY_FILENAMES": str(cls.directory / "none.json")}
        cls.run_gheart("run", f"{PATIENT_NAME}.toml", "-o", PATIENT_NAME, env=cls.without_gl)
        cls.run_gheart("export", PATIENT_NAME, "-o", "out/all.vtu", "--time-ms", "30")
        cls.mesh = read_vtk(cls.directory / "out/all.vtu")
        cls.centres = vtk_to_numpy(apply_filter(vtkCellCenters(), cls.mesh).GetPoints().GetData())
        cls.input = nibabel.load(cls.directory / f"{PATIENT_NAME}.nii.gz")

    def get_cell_array(self, name, mesh=None):
        return vtk_to_numpy((mesh or self.mesh).GetCellData().GetArray(name))

    def find_probe_cell(self):
        position = self.read_summary(PATIENT_NAME)["probes"]["side"]["position_mm"]
        return np.argmin(np.linalg.norm(self.centres - [position[axis] for axis in "xyz"], axis=1))

    def test_the_mesh_is_the_tissue_with_its_fibres_and_coordinates(self):
        summary = self.read_summary(PATIENT_NAME)
        self.assertEqual(self.mesh.GetNumberOfCells(), summary["cells"])
        self.assertLess(self.mesh.GetNumberOfPoints(), 1.5 * summary["cells"])
        volumes = self.get_cell_array("Volume", apply_filter(vtkCellSizeFilter(), self.mesh))
        np.testing.assert_allclose(volumes, 1, rtol=1e-3)
        wall_ml = 2 / 3 * np.pi * (22 * 22 * 46 - 15 * 15 * 39) / 1000
        self.assertAlmostEqual(np.sum(volumes * self.get_cell_array("phase")) / 1000, wall_ml, delta=0.05 * wall_ml)
        self.assertGreater(
            np.mean(sample_image(self.input, self.centres[self.get_cell_array("phase") > 0.9]) == 1), 0.98
        )
        np.testing.assert_allclose(np.linalg.norm(self.get_cell_array("fibre"), axis=1), 1, atol=1e-3)
        self.assertEqual(set(self.get_cell_array("aha")), set(range(1, 18)))
        activation = summary["probes"]["side"]["activation_ms"][0]
        self.assertAlmostEqual(self.get_cell_array("activation")[self.find_probe_cell()], activation, delta=1e-3)

    def test_image_exports_match_the_mesh_export(self):
        self.run_gheart("export", PATIENT_NAME, "-o", "out/all.vti", "--time-ms", "30")
        image = read_vtk(self.directory / "out/all.vti")
        points = [image.FindPoint(centre) for centre in self.centres]
        for name in ("voltage", "Ca_i_mM", "transmural", "fibre"):
            values = vtk_to_numpy(image.GetPointData().GetArray(name))
            np.testing.assert_array_equal(values[points], self.get_cell_array(name))
            self.assertEqual(np.isfinite(values).sum(), self.get_cell_array(name).size)

        activation = nibabel.load(self.directory / PATIENT_NAME / "activation.nii.gz")
        np.testing.assert_array_equal(sample_image(activation, self.centres), self.get_cell_array("activation"))
        self.run_gheart("export", f"{PATIENT_NAME}.toml", "-o", "out/fibre.nii.gz", "--fields", "fibre")
        fibres = sample_image(nibabel.load(self.directory / "out/fibre.nii.gz"), self.centres)
        np.testing.assert_array_equal(fibres.reshape(-1, 3) * LPS_TO_RAS, self.get_cell_array("fibre"))

    def test_maps_overlay_the_input_voxel_for_voxel(self):
        for name in ("overlay.nii.gz", "overlay.nrrd"):
            self.run_gheart("export", PATIENT_NAME, "-o", f"out/{name}", "--input-grid")
        overlay = nibabel.load(self.directory / "out/overlay.nii.gz")
        np.testing.assert_allclose(overlay.affine, self.input.affine, atol=1e-3)
        wall, has_value = self.input.get_fdata() == 1, np.isfinite(overlay.get_fdata())
        self.assertGreater(has_value[wall].mean(), 0.98)
        self.assertLess(has_value[~wall].sum(), 0.2 * wall.sum())

        header, _, data = (self.directory / "out/overlay.nrrd").read_bytes().partition(b"\n\n")
        fields = dict(re.findall(r"^([a-z ]+): (.*)$", header.decode(), re.M))
        self.assertEqual((fields["space"], fields["type"]), ("left-posterior-superior", "float"))
        columns = re.findall(r"[^(), ]+", fields["space directions"] + fields["space origin"])
        np.testing.assert_allclose(np.array(columns, float).reshape(4, 3) * LPS_TO_RAS, overlay.affine[:3].T, atol=1e-3)
        values = np.frombuffer(data if fields["encoding"] == "raw" else gzip.decompress(data), "<f4")
        np.testing.assert_array_equal(values.reshape(overlay.shape, order="F"), overlay.get_fdata())

    def test_a_series_has_the_requested_frames(self):
        span = ("--from-ms", "10", "--to-ms", "70", "--stride", "3")
        self.run_gheart("export", PATIENT_NAME, "-o", "out/a&b.pvd", *span)
        self.run_gheart("export", PATIENT_NAME, "-o", "out/v-%02d.nii", *span)
        trace = {row["time_ms"]: float(row["side"]) for row in read_csv(self.directory / PATIENT_NAME / "probes.csv")}
        entries = ElementTree.parse(self.directory / "out/a&b.pvd").findall("Collection/DataSet")
        self.assertEqual([entry.get("timestep") for entry in entries], ["10", "40", "70"])
        for frame_index, entry in zip((1, 4, 7), entries):
            voltage = self.get_cell_array("voltage", read_vtk(self.directory / "out" / entry.get("file")))
            self.assertAlmostEqual(voltage[self.find_probe_cell()], trace[entry.get("timestep")], delta=0.05)
            exported = nibabel.load(self.directory / f"out/v-{frame_index:02}.nii")
            np.testing.assert_array_equal(sample_image(exported, self.centres), voltage)

    def test_a_vtk_file_is_well_formed_xml(self):
        arrays = ElementTree.parse(self.directory / "out/all.vtu").findall(".//CellData/DataArray")
        self.assertIn("voltage", [array.get("Name") for array in arrays])

    def test_bad_requests_are_rejected(self):
        for arguments, expected_message in (
            (("-o", "x.off"), ".vtu"),
            (("-o", "x.vti", "--fields", "volts"), "voltage"),
            (("-o", "x.nrrd", "--fields", "maps"), "one field"),
            (("-o", "x.vti", "--time-ms", "500"), "0 to 120 ms"),
            (("-o", f"{PATIENT_NAME}/apd90.nii.gz"), "run's own"),
        ):
            self.assertIn(
                expected_message, self.run_gheart("export", PATIENT_NAME, *arguments, expected_status=2).stderr
            )
        self.assertEqual(list(self.directory.glob("x.*")), [])

    def test_the_ecg_is_written_and_3d_images_need_gl(self):
        rows = read_csv(self.directory / PATIENT_NAME / "ecg.csv")
        self.assertEqual(",".join(rows[0]), "time_ms,I,II,III,aVR,aVL,aVF,V1,V2,V3,V4,V5,V6")
        leads = np.array([[float(row[lead]) for row in rows] for lead in ("I", "II", "III")])
        self.assertGreater(np.abs(leads).max(), 0.01)
        np.testing.assert_allclose(leads[0] + leads[2], leads[1], atol=1e-5)
        self.run_gheart("export", PATIENT_NAME, "-o", "out/report.html")
        report_without_gl, report_with_gl = (
            (self.directory / run / "report.html").read_text() for run in (PATIENT_NAME, "out")
        )
        self.assertIn("12-lead pseudo-ECG", report_without_gl)
        self.assertEqual(
            ("image/png" in report_without_gl, "image/jpeg" in report_without_gl, "image/jpeg" in report_with_gl),
            (True, False, True),
        )

    def test_check_reports_the_ventricle(self):
        text = self.run_gheart("check", f"{PATIENT_NAME}.toml", "-o", "out/preview.png", env=self.without_gl).stdout
        self.assertRegex(text, r"(?is)mL.*thick.*\b[67]\.\d")

    def test_a_changed_file_is_not_resumed(self):
        image = nibabel.Nifti1Image(np.roll(self.input.dataobj, 1, 0), self.input.affine, self.input.header)
        nibabel.save(image, self.directory / "other.nii.gz")
        other = ("--set=anatomy.file=other.nii.gz", "--resume")
        self.assertIn(
            "anatomy",
            self.run_gheart("run", f"{PATIENT_NAME}.toml", "-o", PATIENT_NAME, *other, expected_status=2).stderr,
        )

    def test_z_the_name_is_in_no_file_of_the_run_or_its_exports(self):
        files = [path for top in (PATIENT_NAME, "out") for path in (self.directory / top).rglob("*") if path.is_file()]
        self.assertGreater(len(files), 20)
        for path in files:
            data = path.read_bytes()
            if path.suffix == ".gz":
                data += gzip.decompress(data)
            if path.suffix == ".bin":
                data = b"".join(read_blocks(path).values())
            if path.suffix == ".html":
                data += b"".join(map(base64.b64decode, re.findall(rb'base64,([^"]*)', data)))
            self.assertNotIn(PATIENT_NAME.lower().encode(), data.lower(), path.name)
