"""Surfaces of synthetic images and of a run, read with VTK."""

import json
import math
import os
import struct
from xml.etree import ElementTree

import nibabel
import numpy as np
from support import Case
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkFiltersCore import vtkCleanPolyData, vtkFeatureEdges
from vtkmodules.vtkIOGeometry import vtkGLTFReader, vtkOBJReader, vtkSTLReader
from vtkmodules.vtkIOPLY import vtkPLYReader
from vtkmodules.vtkIOXML import vtkXMLPolyDataReader

READERS = {"stl": vtkSTLReader, "ply": vtkPLYReader, "obj": vtkOBJReader, "vtp": vtkXMLPolyDataReader,
           "glb": vtkGLTFReader, "gltf": vtkGLTFReader}
CENTRE_LPS = np.array([-110, 45, 300])
RADIUS = 15


def read_mesh(path):
    reader = READERS[path.suffix[1:]]()
    reader.SetFileName(str(path))
    reader.Update()
    if not path.suffix.startswith(".gl"):
        return reader.GetOutput()
    leaves = reader.GetOutput().NewIterator()
    leaves.InitTraversal()
    return leaves.GetCurrentDataObject()


def get_points(mesh):
    return vtk_to_numpy(mesh.GetPoints().GetData()).astype(float)


def get_point_array(mesh, name):
    return vtk_to_numpy(mesh.GetPointData().GetArray(name))


def compute_signed_volume(mesh):
    corners = get_points(mesh)[vtk_to_numpy(mesh.GetPolys().GetData()).reshape(-1, 4)[:, 1:]]
    return np.linalg.det(corners - corners[0, 0]).sum() / 6


def count_invalid_edges(mesh):
    welded, edges = vtkCleanPolyData(), vtkFeatureEdges()
    welded.SetInputData(mesh)
    edges.SetInputConnection(welded.GetOutputPort())
    edges.FeatureEdgesOff()
    edges.Update()
    return edges.GetOutput().GetNumberOfCells()


class ImageSurfaceTest(Case):
    @classmethod
    def setUpClass(cls):
        """Writes a sphere on rotated, mirrored, anisotropic voxels, and a map of LPS x on a different grid."""
        super().setUpClass()
        rotated_axes = nibabel.eulerangles.euler2mat(0.5, 0.3, -0.2) @ np.diag([-0.8, 0.9, 1.1])
        for name, steps, shape in (("ball", rotated_axes, (44, 40, 34)), ("x", 2 * np.eye(3), (20, 20, 20))):
            affine = nibabel.affines.from_matvec(steps, CENTRE_LPS * [-1, -1, 1] - steps @ (np.array(shape) - 1) / 2)
            lps = nibabel.affines.apply_affine(affine, np.moveaxis(np.indices(shape), 0, -1)) * [-1, -1, 1]
            values = lps[..., 0] if name == "x" else 100 * (RADIUS - np.linalg.norm(lps - CENTRE_LPS, axis=-1))
            nibabel.save(nibabel.Nifti1Image(values.astype("f4"), affine), cls.directory / f"{name}.nii")
        labels = np.zeros((30, 20, 20), np.uint8)
        labels[:10], labels[10:20], labels[20:] = 1, 2, 3
        nibabel.save(nibabel.Nifti1Image(labels, np.eye(4)), cls.directory / "labels.nii")

    def extract_surface(self, image, output, *options):
        self.run_gheart("surface", image, "-o", output, *options)
        return read_mesh(self.directory / output)

    def test_each_format_holds_the_closed_ball_in_patient_coordinates(self):
        for extension in READERS:
            with self.subTest(extension):
                mesh = self.extract_surface("ball.nii", f"ball.{extension}", "--iso", 0)
                points, scale = get_points(mesh), 1
                if extension.startswith("gl"):
                    points, scale = 1000 * points[:, [0, 2, 1]] * [1, -1, 1], 1e9
                expected_normals = (points - CENTRE_LPS) / RADIUS
                np.testing.assert_allclose(np.linalg.norm(expected_normals, axis=1), 1, atol=0.002)
                self.assertAlmostEqual(
                    scale * compute_signed_volume(mesh) / (4 / 3 * math.pi * RADIUS**3), 1, delta=0.01
                )
                self.assertEqual(count_invalid_edges(mesh), 0)
                if extension in ("ply", "obj", "vtp"):
                    np.testing.assert_allclose(
                        vtk_to_numpy(mesh.GetPointData().GetNormals()), expected_normals, atol=0.01
                    )

    def test_a_map_is_stored_at_the_vertices(self):
        options = "--iso", 0, "--values", "side=x.nii"
        mesh = self.extract_surface("ball.nii", "map.vtp", *options)
        expected = get_points(mesh)[:, 0]
        np.testing.assert_allclose(get_point_array(mesh, "side"), expected, atol=1e-3)

        mesh = self.extract_surface("ball.nii", "map.obj", *options)
        texture = vtk_to_numpy(mesh.GetPointData().GetTCoords())
        np.testing.assert_allclose(texture[:, 0], get_points(mesh)[:, 0], atol=1e-3)

        self.extract_surface("ball.nii", "map.ply", *options)
        header, data = (self.directory / "map.ply").read_bytes().split(b"end_header\n", 1)
        columns = [line.split()[1:] for line in header.decode().splitlines() if line.startswith("property")][:-1]
        layout = [(name, {"float": "<f4", "uchar": "u1"}[kind]) for kind, name in columns]
        np.testing.assert_allclose(np.frombuffer(data, layout, len(expected))["side"], expected, atol=1e-3)

        self.extract_surface("ball.nii", "map.glb", *options)
        data = (self.directory / "map.glb").read_bytes()
        (length,) = struct.unpack_from("<I", data, 12)
        scene = json.loads(data[20:20 + length])
        accessor = scene["accessors"][scene["meshes"][0]["primitives"][0]["attributes"]["_side"]]
        start = 28 + length + scene["bufferViews"][accessor["bufferView"]]["byteOffset"]
        np.testing.assert_allclose(np.frombuffer(data, "<f4", accessor["count"], start), expected, atol=1e-3)

    def test_labels_and_ties_are_closed_at_the_edge_of_the_image(self):
        for options, volume in ((("--label", "1,3"), 8000), (("--iso", 2), 7800), (("--iso", 1.5, "--below"), 4000)):
            mesh = self.extract_surface("labels.nii", "labels.stl", *options)
            self.assertEqual(count_invalid_edges(mesh), 0)
            self.assertAlmostEqual(compute_signed_volume(mesh) / volume, 1, delta=0.01)

    def test_bad_requests_report_the_cause_and_write_nothing(self):
        for arguments, message in (
            ("labels.nii --iso 4 -o no.stl", "no surface at 4: 'image' spans 1 to 3"),
            ("labels.nii --label 7 -o no.stl", "no voxel is 7"),
            ("labels.nii -o no.stl", "--iso"),
            ("labels.nii --iso nan -o no.stl", "finite"),
            ("labels.nii --iso 1 --frame 1 -o no.stl", "--frame"),
            ("labels.nii --iso 1 -o no.off", ".stl, .ply"),
            ("labels.nii --iso 1 --values side=x.nii -o no.stl", "STL holds no values"),
            ("labels.nii --iso 1 --values x.nii -o no.ply", "NAME=IMAGE"),
            ("strip.toml --iso 1 -o no.stl", "gheart export"),
        ):
            self.assertIn(message, self.run_gheart("surface", *arguments.split(), expected_status=2).stderr)
        self.assertEqual(list(self.directory.glob("*no.*")), [])


class RunSurfaceTest(Case):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.run_gheart("run", "strip.toml", "-o", "run", "--set", "duration_ms=30", "--set", "anatomy.slab_mm=[12,6,4]",
                       "--set", "stimuli[0].box_mm=[[0,0,0],[1.5,6,4]]")

    def export_surface(self, output, *options):
        self.run_gheart("export", "run", "-o", output, *options)
        return read_mesh(self.directory / output)

    def test_the_tissue_carries_its_maps(self):
        mesh = self.export_surface("tissue.vtp")
        self.assertEqual(count_invalid_edges(mesh), 0)
        # A slab is the union of the voxels centred on its cells.
        np.testing.assert_allclose(mesh.GetBounds(), [-0.25, 12.25, -0.25, 6.25, -0.25, 4.25], atol=0.01)
        far = np.argmin(np.linalg.norm(get_points(mesh) - [10, 0, 2], axis=1))
        arrival = self.read_summary("run")["probes"]["far"]["activation_ms"][0]
        self.assertAlmostEqual(get_point_array(mesh, "activation")[far], arrival, delta=0.3)
        np.testing.assert_allclose(
            abs(get_point_array(self.export_surface("f.vtp", "--fields", "fibre"), "fibre")[:, 0]), 1
        )

    def test_the_device_option_selects_the_meshing_device(self):
        without_gpu = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
        for command in ("export run -o device.stl", "render run -o device.png --size 64x64 --set view.preset=mesh"):
            self.run_gheart(*command.split(), "--device", "cpu", env=without_gpu)
            result = self.run_gheart(*command.split(), "--device", "cuda", env=without_gpu, expected_status=1)
            self.assertIn("cannot run on CUDA", result.stderr)

    def test_the_wavefront_matches_the_activation_map(self):
        excited = self.export_surface("front.ply", "--surface", "voltage", "--iso", -30, "--time-ms", 15)
        activated = self.export_surface("early.stl", "--surface", "activation", "--iso", 15, "--below")
        self.assertEqual(count_invalid_edges(excited) + count_invalid_edges(activated), 0)
        self.assertAlmostEqual(excited.GetBounds()[1], activated.GetBounds()[1], delta=0.25)
        box_mm3 = (activated.GetBounds()[1] + 0.25) * 6.5 * 4.5
        self.assertAlmostEqual(compute_signed_volume(activated) / box_mm3, 1, delta=0.04)

    def test_a_series_leaves_out_the_frames_before_the_wave(self):
        self.run_gheart("export", "run", "-o", "wave.pvd", "--format", "vtp", "--surface", "voltage", "--iso", -30)
        frames = ElementTree.parse(self.directory / "wave.pvd").findall(".//DataSet")
        self.assertEqual([frame.get("timestep") for frame in frames], ["10", "15", "20", "25", "30"])
        volumes = [compute_signed_volume(read_mesh(self.directory / frame.get("file"))) for frame in frames[:3]]
        self.assertTrue(0 < volumes[0] < volumes[1] < volumes[2])

    def test_bad_requests_report_the_cause(self):
        for arguments, message in (
            ("--surface voltage --iso -30 --time-ms 0 -o no.stl", "no surface at -30 mV"),
            ("--surface volts --iso 0 -o no.stl", "Choose from: voltage"),
            ("--surface fibre --iso 0 -o no.stl", "vector"),
            ("--surface voltage --iso 0 -o no.vtu", ".stl, .ply"),
            ("--fields fibre -o no.obj", "only two values"),
        ):
            self.assertIn(message, self.run_gheart("export", "run", *arguments.split(), expected_status=2).stderr)
