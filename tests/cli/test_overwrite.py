"""No command replaces an input file, a companion file or a file of a run."""

import os
import shutil

import nibabel
import numpy as np
from support import Case

SCENARIO = """duration_ms = 10
[anatomy]
file = "{}"
spacing_mm = 1
labels = {{ tissue = 1 }}
[tissue]
prepace_beats = 0
[[stimuli]]
sphere_mm = {{ center = [-4, -4, 4], radius = 3 }}
"""
META_IMAGE_HEADER = """ObjectType = Image
NDims = 3
DimSize = 12 12 12
ElementSpacing = 1 1 1
ElementType = MET_UCHAR
ElementDataFile = {}
"""


def create_labels(length=12):
    labels = np.zeros((length, 12, 12), np.uint8)
    labels[2:-2, 2:-2, 2:-2] = 1
    return labels


class OverwriteTest(Case):
    def write_segmentation(self, name, length=12):
        nibabel.save(nibabel.Nifti1Image(create_labels(length), np.eye(4)), self.directory / name)

    def write_scenario(self, stem):
        """Writes STEM.toml and its segmentation STEM.nii.gz."""
        self.write_segmentation(f"{stem}.nii.gz")
        (self.directory / f"{stem}.toml").write_text(SCENARIO.format(f"{stem}.nii.gz"))

    def record_run(self, stem):
        self.write_scenario(stem)
        self.run_gheart("run", f"{stem}.toml", "-o", stem, "--no-pictures")

    def assert_overwrite_rejected(self, protected_name, *arguments):
        expected = (self.directory / protected_name).read_bytes()
        self.assertIn("would replace", self.run_gheart(*arguments, expected_status=2).stderr)
        self.assertEqual((self.directory / protected_name).read_bytes(), expected)

    def test_every_path_to_a_segmentation_is_rejected(self):
        self.write_scenario("alias")
        (self.directory / "symbolic.nii.gz").symlink_to("alias.nii.gz")
        (self.directory / "hard.nii.gz").hardlink_to(self.directory / "alias.nii.gz")
        (self.directory / "directory_link").symlink_to(".")
        for output in ("alias.nii.gz", self.directory / "alias.nii.gz", "missing/../alias.nii.gz", "symbolic.nii.gz",
                       "hard.nii.gz", "directory_link/alias.nii.gz"):
            with self.subTest(output):
                self.assert_overwrite_rejected(
                    "alias.nii.gz", "export", "alias.toml", "-o", output, "--fields", "phase"
                )

    def test_meshes_are_protected_also_when_only_the_view_names_them(self):
        self.write_scenario("mesh")
        self.run_gheart("surface", "mesh.nii.gz", "--label", "1", "-o", "mesh.stl")
        self.run_gheart("surface", "mesh.nii.gz", "--label", "1", "-o", "mesh.ply")
        self.assert_overwrite_rejected(
            "mesh.stl", "export", "mesh.toml", "--set=view.meshes[0].file=mesh.stl", "-o", "mesh.stl"
        )
        (self.directory / "solid.toml").write_text('[anatomy]\nfile = "mesh.stl"\nspacing_mm = 1\nunits = "mm"\n')
        self.assert_overwrite_rejected("mesh.stl", "export", "solid.toml", "-o", "mesh.stl")
        self.assert_overwrite_rejected("mesh.ply", "activate", "mesh.ply", "--source=-2,-2,2", "-o", "./mesh.ply")

    def test_detached_data_files_are_protected(self):
        for data_name in ("voxels.stl", "voxels.png", "voxels.nii"):
            (self.directory / data_name).write_bytes(create_labels().tobytes())
            (self.directory / f"{data_name}.mhd").write_text(META_IMAGE_HEADER.format(data_name))
        self.assert_overwrite_rejected("voxels.stl", "surface", "voxels.stl.mhd", "--label", "1", "-o", "voxels.stl")
        self.assert_overwrite_rejected("voxels.png", "render", "voxels.png.mhd", "--size", "32x32", "-o", "voxels.png")
        for command, name in (("check", "voxels.png"), ("export", "voxels.nii")):
            self.assert_overwrite_rejected(name, command, "strip.toml", f"--set=anatomy.image={name}.mhd", "-o", name)

    def test_members_of_a_mask_directory_are_protected(self):
        (self.directory / "masks").mkdir()
        self.write_segmentation("masks/tissue.nii.gz")
        (self.directory / "masks.toml").write_text('[anatomy]\nfile = "masks"\nspacing_mm = 1\n')
        self.assert_overwrite_rejected("masks/tissue.nii.gz", "export", "masks.toml", "-o", "masks/tissue.nii.gz")

    def test_a_scenario_is_protected(self):
        shutil.copy(self.directory / "strip.toml", self.directory / "settings.vtu")
        self.assert_overwrite_rejected("settings.vtu", "export", "settings.vtu", "-o", "settings.vtu")

    def test_the_original_inputs_of_a_run_are_protected(self):
        self.record_run("original")
        self.run_gheart("run", "original/scenario.toml", "-o", "repeated", "--no-pictures")
        for source in ("original", "original/scenario.toml", "repeated"):
            self.assert_overwrite_rejected(
                "original.nii.gz", "export", source, "-o", "original.nii.gz", "--fields", "phase"
            )
        shutil.copy(self.directory / "original.nii.gz", self.directory / "copied.nii.gz")
        self.assert_overwrite_rejected("copied.nii.gz", "export", "original", "-o", "copied.nii.gz")

    def test_a_run_without_a_source_record_protects_older_images(self):
        self.record_run("unrecorded")
        (self.directory / "unrecorded/data/sources.bin").unlink()
        self.assert_overwrite_rejected("unrecorded.nii.gz", "export", "unrecorded", "-o", "unrecorded.nii.gz")
        for _ in range(2):
            self.run_gheart("export", "unrecorded", "-o", "unrecorded-map.nii.gz")

    def test_a_series_is_rejected_before_its_first_file(self):
        self.record_run("series")
        shutil.copy(self.directory / "series.nii.gz", self.directory / "series-1.nii.gz")
        self.assert_overwrite_rejected("series-1.nii.gz", "export", "series", "-o", "series-%d.nii.gz")
        (self.directory / "wave").mkdir()
        (self.directory / "wave/frame-000001.vtu").symlink_to("../series.nii.gz")
        self.assert_overwrite_rejected("series.nii.gz", "export", "series", "-o", "wave.pvd")
        (self.directory / "image-1.png").symlink_to("series.nii.gz")
        self.assert_overwrite_rejected("series.nii.gz", "render", "series", "--size", "32x32", "-o", "image-%d.png")
        for name in ("series-0.nii.gz", "wave/frame-000000.vtu", "image-0.png"):
            self.assertFalse((self.directory / name).exists(), name)

    def test_the_files_of_a_run_are_protected(self):
        self.run_gheart("run", "strip.toml", "-o", "own", "--no-pictures", "--set=record.beat_maps=true")
        (self.directory / "map_link.nii.gz").symlink_to("own/apd90.nii.gz")
        for name in ("own/activation.nii.gz", "own/beats/activation-0001.nii.gz", "map_link.nii.gz"):
            self.assert_overwrite_rejected(name, "export", "own", "-o", name)
            self.assert_overwrite_rejected(name, "export", "strip.toml", "-o", name)
        for name in ("own/probes.csv", "own/run.json", "own/data/grid.bin"):
            self.assert_overwrite_rejected(name, "cell", "--model", "minimal", "--beats", "1", "-o", name)

    def test_a_run_keeps_a_user_file_named_lock(self):
        (self.directory / "locked").mkdir()
        (self.directory / "locked/lock").write_text("notes of the user\n")
        self.run_gheart("run", "strip.toml", "-o", "locked", expected_status=2)
        self.assertEqual((self.directory / "locked/lock").read_text(), "notes of the user\n")

    def test_earlier_outputs_are_replaced(self):
        self.write_scenario("again")
        self.run_gheart("export", "again.toml", "-o", "again-map.nii.gz")
        self.run_gheart("run", "again.toml", "-o", "again", "--no-pictures")
        for name in ("again-map.nii.gz", "again/extra.stl", "again.pvd", "again/report.html"):
            self.run_gheart("export", "again", "-o", name)
            os.utime(self.directory / name, (1, 1))
            self.run_gheart("export", "again", "-o", name)
            self.assertGreater((self.directory / name).stat().st_mtime, 1)

    def test_a_run_resumes_from_its_own_scenario(self):
        self.record_run("resumed")
        self.run_gheart("run", "resumed/scenario.toml", "-o", "resumed", "--resume", "--set=duration_ms=20",
                        "--no-pictures")
        self.assertEqual(self.read_summary("resumed")["simulated_ms"], 20)
