"""What a release stored must open, render, export and resume. Every test works on its own extracted copy.

The expected values are in the archive's expected/ directory, and were written by the same release.
"""

import csv
import io
import json
import shutil
import subprocess
import tarfile
import tempfile
import time
import unittest
from pathlib import Path

import grpc
import nibabel
import numpy
from numpy.testing import assert_allclose
from operations import EXPORTS, Viewer, api, export_run, render_run, resume_run, run_gheart, start_server

# A later solver may differ by the accuracy that multirate steps have against fixed steps.
ACTIVATION_TOLERANCE_MS = 0.5
APD_TOLERANCE_MS = 1


def read_json(path):
    return json.loads(path.read_text())


def parse_columns(text):
    names, *rows = csv.reader(io.StringIO(text))
    return dict(zip(names, zip(*rows)))


def read_pixels(png):
    command = "ffmpeg -v error -i - -f rawvideo -pix_fmt rgb24 -".split()
    return numpy.frombuffer(subprocess.check_output(command, input=png), numpy.uint8).reshape(-1, 3).astype(float)


class Format1Model3(unittest.TestCase):
    """Written by version 0.1.0 at commit 14e84f9."""

    archive_name = "format-1-model-3.tar.xz"

    def setUp(self):
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        with tarfile.open(Path(__file__).with_name(self.archive_name)) as archive:
            archive.extractall(self.directory)
        self.expected_directory = self.directory / "expected"
        self.server_report = read_json(self.expected_directory / "server.json")
        self.session_ids = self.server_report["session_ids"]

    def serve_data_directory(self):
        server = start_server(self.directory)
        self.addCleanup(lambda: self.assertEqual(server.stop(), 0, server.read_log()))
        return server

    def assert_same_image(self, png, expected_name):
        """GL drivers differ in edge pixels, so the error is relative to the image's own contrast."""
        expected = read_pixels((self.expected_directory / expected_name).read_bytes())
        contrast = numpy.abs(expected - numpy.median(expected, axis=0)).sum()
        self.assertLess(numpy.abs(read_pixels(png) - expected).sum(), 0.2 * contrast)

    def assert_resumed_as_in_release(self, run):
        actual, expected = read_json(run / "summary.json"), read_json(self.expected_directory / "resumed_summary.json")
        for key in ("cells", "simulated_ms", "activated_fraction"):
            self.assertEqual(actual[key], expected[key], key)
        # The steered stimulus fires after the checkpoint.
        self.assertEqual(*([entry["pulse_ms"] for entry in summary["stimuli"]] for summary in (actual, expected)))
        for probe in ("base", "steered"):
            for key, tolerance_ms in [("activation_ms", ACTIVATION_TOLERANCE_MS), ("apd90_ms", APD_TOLERANCE_MS)]:
                assert_allclose(actual["probes"][probe][key], expected["probes"][probe][key], atol=tolerance_ms)
        actual_ecg = parse_columns((run / "ecg.csv").read_text())
        for lead, values in parse_columns((self.expected_directory / "resumed_ecg.csv").read_text()).items():
            expected_values = numpy.array(values, float)
            error = numpy.linalg.norm(numpy.array(actual_ecg[lead], float) - expected_values)
            self.assertLess(error, 0.05 * numpy.linalg.norm(expected_values), lead)

    def test_runs_export_the_values_that_the_release_exported(self):
        for run_name in EXPORTS:
            for path in export_run(self.directory / run_name, self.directory):
                with self.subTest(path.name):
                    actual, expected = nibabel.load(path), nibabel.load(self.expected_directory / path.name)
                    assert_allclose(actual.affine, expected.affine)
                    assert_allclose(actual.get_fdata(), expected.get_fdata(), atol=1e-4)

    def test_runs_render_the_images_that_the_release_rendered(self):
        for run_name in EXPORTS:
            with self.subTest(run_name):
                path = render_run(self.directory / run_name, self.directory)
                self.assert_same_image(path.read_bytes(), path.name)

    def test_a_steered_run_resumes_from_its_checkpoint(self):
        run = self.directory / "heart_run"
        manifest = read_json(run / "run.json")
        self.assertEqual((manifest["state"], len(manifest["steering"])), ("STOPPED", 4))
        stored_frames = {path: path.read_bytes() for path in run.glob("frames/*")}
        self.assertRegex(resume_run(run).stderr, rf"from {manifest['simulated_ms']} to 400 ms")
        self.assert_resumed_as_in_release(run)
        self.assertEqual({path: path.read_bytes() for path in stored_frames}, stored_frames)

    def test_a_sweep_keeps_its_finished_case_and_recomputes_its_missing_case(self):
        sweep = self.directory / "sweep"
        expected = parse_columns((sweep / "results.csv").read_text())
        finished_case, missing_case = (sweep / "cases" / name for name in expected["case"])
        stored_summary = (finished_case / "summary.json").read_bytes()
        shutil.rmtree(missing_case)
        run_gheart("sweep", self.directory / "inputs/sweep.toml", "-o", sweep)
        actual = parse_columns((sweep / "results.csv").read_text())
        for column in ("case", "tissue.k_o_mmol_per_l", "outcome"):
            self.assertEqual(actual[column], expected[column])
        times_ms = [numpy.array(table["far.activation_ms"], float) for table in (actual, expected)]
        assert_allclose(*times_ms, atol=ACTIVATION_TOLERANCE_MS)
        # It holds the solver's wall-clock time, so a recomputed one would differ.
        self.assertEqual((finished_case / "summary.json").read_bytes(), stored_summary)

    def test_a_server_lists_and_draws_its_stored_sessions(self):
        server = self.serve_data_directory()
        names = {entry.id: entry.name for entry in server.call("ListSessions").sessions}
        self.assertLessEqual(self.server_report["session_names"].items(), names.items())
        for name in ("saved", "image"):
            with self.subTest(name):
                shot = {"size": {"width": 96, "height": 96}}
                image = server.call("Draw", session=self.session_ids[name], shot=shot, png=True)
                self.assert_same_image(server.download(image), f"{name}_session.png")

    def test_links_and_annotations_survive_and_an_uploaded_heart_resumes(self):
        session = self.session_ids["heart"]
        record_path = self.directory / f"data/sessions/{session}/session.json"
        record = read_json(record_path)
        # A link lasts for at most a year, so the stored ones expire before this test does.
        for link in record["links"]:
            link["expires"] = time.time() + 3600
        record_path.write_text(json.dumps(record))
        tokens = {int(role): token for role, token in self.server_report["link_tokens"].items()}

        server = self.serve_data_directory()
        viewer = Viewer(server, token=tokens[api.ROLE_VIEW], acknowledges=False)
        self.addCleanup(viewer.close)
        annotations = viewer.wait_for_message("room").annotations
        self.assertEqual([(entry.text, entry.position_mm.z) for entry in annotations], [("Lesion", 40)])
        self.assertGreaterEqual(viewer.wait_for_message("frame").time_ms, 30)
        with self.assertRaises(grpc.RpcError) as caught:
            server.call("Drive", token=tokens[api.ROLE_VIEW], running=True)
        self.assertEqual(caught.exception.code(), grpc.StatusCode.PERMISSION_DENIED)
        server.call("Drive", token=tokens[api.ROLE_CONTROL], running=True, pace_ms_per_s=0)
        server.wait_for_status(session, lambda status: status.phase == api.Status.FINISHED)
        self.assert_resumed_as_in_release(record_path.with_name("run"))

    def test_a_newer_or_malformed_format_version_is_rejected_with_its_cause(self):
        path = self.directory / f"data/sessions/{self.session_ids['image']}/voxels.image"
        self.assert_version_refused(path, b"G-Heart image 99", "image has format version 99.*upgrade G-Heart")
        path = self.directory / f"data/sessions/{self.session_ids['heart']}/anatomy.model"
        shutil.rmtree(path.with_name("run"))
        self.assert_version_refused(path, b"G-Heart model 99", "model has format version 99.*upgrade G-Heart")
        self.assert_version_refused(path, b"G-Heart model 2", "oldest supported version is 3")
        self.assert_version_refused(path, b"G-Heart model 3x", "corrupt")

    def assert_version_refused(self, path, signature, message_pattern):
        path.write_bytes(signature + b"\n" + path.read_bytes().split(b"\n", 1)[1])
        server = start_server(self.directory)
        try:
            with self.assertRaises(grpc.RpcError) as caught:
                server.call("Draw", session=path.parent.name)
            self.assertRegex(caught.exception.details(), message_pattern)
        finally:
            server.stop()
