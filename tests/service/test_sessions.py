"""Steering, uploads, files, the quota, the queue and restarts."""

import csv
import gzip
import io
import json
import os
import subprocess
from pathlib import Path

import nibabel
import numpy
from harness import (
    GENERATED_DIRECTORY,
    GHEART,
    PACED_SHEET,
    UNPACED_SHEET,
    ROOT,
    SMALL_IMAGE_SIZE,
    Case,
    Server,
    SharedServerCase,
    api,
    wait_until,
)

PATIENT = "Quentin-Madeupname"


def encode_nifti(values):
    image = nibabel.Nifti1Image(values, numpy.eye(4))
    image.header["descrip"] = PATIENT
    return image.to_bytes()


def make_muscle_block():
    labels = numpy.zeros((24, 24, 12), numpy.uint8)
    labels[2:22, 2:22, 3:8] = 4
    return encode_nifti(labels)


def make_moving_gaussian(frame_count):
    x, y, z, time = numpy.indices((20, 20, 20, frame_count))
    return encode_nifti(
        (900.5 * numpy.exp(-((x - 6 - 3 * time) ** 2 + (y - 10) ** 2 + (z - 10) ** 2) / 20)).astype("f4")
    )


def read_bytes_or_empty(path):
    """Returns b"" for a directory, and for a file that a running session has just renamed."""
    try:
        return path.read_bytes()
    except (FileNotFoundError, IsADirectoryError):
        return b""


def is_finished(status):
    return status.phase == api.Status.FINISHED


class SteeringTest(SharedServerCase):
    def test_an_ablation_line_stops_a_wave_and_the_log_replays_to_the_same_traces(self):
        self.session = self.server.create_session(UNPACED_SHEET)
        viewer = self.join()
        self.call("Drive", pace_ms_per_s=400)
        stimulus = {"stimulus": {"shape": {"sphere_mm": {"center": {"x": 2, "y": 8}, "radius": 3}}}}

        def stimulate_and_get_peaks():
            start_ms = self.call("Steer", event=stimulus).at_ms
            viewer.wait_for_message("status", lambda status: status.last_ms > start_ms + 400)
            return {probe.name: max(probe.values_mv) for probe in self.call("GetTraces", after_ms=start_ms).probes}

        self.assertGreater(stimulate_and_get_peaks()["far"], 0)
        self.call("Steer", event={"probe": {"name": "near", "position_mm": {"x": 6, "y": 8}}})
        self.call("Steer", event={"drug": {"name": "verapamil", "dose_nmol_per_l": 100}})
        line = {"line_mm": [{"x": 10, "y": 0}, {"x": 10, "y": 16}], "radius_mm": 1}
        self.call("Steer", event={"region": {"kind": "lesion", "shape": line}})
        peaks = stimulate_and_get_peaks()
        self.assertGreater(peaks["near"], 0)
        self.assertLess(peaks["far"], -80)
        marks = viewer.wait_for_message("status", lambda status: len(status.marks) == 4).marks
        self.assertEqual(sorted(mark.kind for mark in marks), ["drug", "lesion", "stimulus", "stimulus"])

        self.call("Drive", running=False)
        replay = self.write_file("replay.toml", self.call("Export", scenario={}).data.decode())
        subprocess.run([GHEART, "run", replay, "-o", self.directory / "run", "--threads", "1"],
                       check=True, capture_output=True)
        self.assertEqual((self.directory / "run/probes.csv").read_bytes(), self.call("Export", probes_csv={}).data)
        self.assertIn(b"<html", self.server.download(self.call("Export", report={})))

    def test_a_rejected_change_or_a_failed_run_affects_no_other_session(self):
        viewer = self.join()
        outside = {"stimulus": {"shape": {"sphere_mm": {"center": {"x": 90}, "radius": 1}}}}
        self.assert_rpc_error("INVALID_ARGUMENT", "mm", self.call, "Steer", event=outside)
        self.assert_rpc_error("INVALID_ARGUMENT", "scenario:2", self.server.create_session, "[anatomy]\nspacing = 1")
        huge = self.server.create_session("duration_ms = 1\n[anatomy]\nslab_mm = [2000, 2000, 2000]\nspacing_mm = 0.01")
        self.server.wait_for_status(huge, lambda status: status.phase == api.Status.FAILED)
        frame_count = len(viewer.frames)
        wait_until(lambda: len(viewer.frames) > frame_count + 3)

    def test_runs_with_an_end_continue_without_viewers_and_others_pause(self):
        finite_session = self.server.create_session("duration_ms = 30\n" + PACED_SHEET)
        self.assertEqual(self.server.wait_for_status(finite_session, is_finished).last_ms, 30)
        viewer = self.join()
        viewer.wait_for_message("status", lambda status: status.last_ms > 5)
        viewer.close()
        self.server.wait_for_status(self.session, lambda status: status.phase == api.Status.PAUSED)

        replaying = self.join(session=finite_session)
        self.assertTrue(replaying.wait_for_message("view_state", lambda state: not state.playback.live).playback.loop)
        self.call("Drive", session=finite_session, running=True)
        replaying.wait_for_message("frame", lambda frame: frame.time_ms > 40)

    def test_a_video_has_one_image_for_each_stride(self):
        self.join().wait_for_message("status", lambda status: status.last_ms > 20)
        video = self.call(
            "Export", film={"shot": {"size": SMALL_IMAGE_SIZE, "time_ms": 0}, "until_ms": 20, "stride": 4}
        )
        (self.directory / video.name).write_bytes(self.server.download(video))
        probe = "ffprobe -v error -count_frames -show_entries stream=nb_read_frames,width -of csv=p=0"
        self.assertEqual(subprocess.check_output([*probe.split(), self.directory / video.name]).strip(), b"96,6")

    def test_the_python_example_saves_frames_and_an_ecg(self):
        small = "--duration-ms 80 --spacing-mm 2 --side 64".split()
        subprocess.run(
            [ROOT / "client/python/example.py", f"127.0.0.1:{self.server.grpc_port}", self.directory, *small],
            env=os.environ | {"GHEART_TOKEN": self.server.token, "PYTHONPATH": GENERATED_DIRECTORY.name},
            check=True, timeout=300,
        )
        self.assertTrue(list(self.directory.glob("*.jpg")))
        rows = list(csv.DictReader(io.StringIO((self.directory / "ecg.csv").read_text())))
        self.assertEqual(len(rows), 81)
        self.assertGreater(max(abs(float(row["II"])) for row in rows), 0.05)
        for row in rows:
            self.assertAlmostEqual(float(row["I"]) + float(row["III"]), float(row["II"]), places=4)


class UploadTest(SharedServerCase):
    arguments = ("--max-upload-mb", 1)

    def setUp(self):
        super().setUp()
        self.earlier_sessions = {directory.name for directory in self.server.data.glob("sessions/*")}

    def list_data_files(self):
        """Lists the files in the data directory, except those of earlier sessions, which may still be writing."""
        paths = (Path(directory, name) for directory, _, names in os.walk(self.server.data) for name in names)
        return {path for path in paths if self.earlier_sessions.isdisjoint(path.parts)}

    def test_an_uploaded_heart_runs_and_deleting_it_leaves_nothing(self):
        before = self.list_data_files()
        uploaded = self.server.upload(gzip.compress(make_muscle_block()), ".nii.gz")
        self.assertEqual(list(uploaded.label_colours), [4])
        self.assertEqual([label["value"] for label in json.loads(uploaded.json)["labels"]], [4])
        scenario = "[tissue]\nprepace_beats = 0\n[anatomy]\nspacing_mm = 1\nlabels.tissue = {}"
        self.assert_rpc_error(
            "INVALID_ARGUMENT", "4", self.server.create_session, scenario.format(9), upload=uploaded.upload
        )
        self.session = self.server.create_session(scenario.format(4), upload=uploaded.upload)
        viewer = self.join()
        self.assertIn("cells at 1 mm", viewer.wait_for_message("subject").summary)
        viewer.wait_for_message("frame", lambda frame: frame.time_ms > 3)
        self.call("Drive", running=False)
        self.assertTrue(self.list_data_files() - before)
        for file in self.list_data_files() | {self.server.log_file}:
            self.assertFalse(PATIENT.encode() in read_bytes_or_empty(file), file)
        self.assertNotIn(PATIENT.encode(), self.server.download(self.call("Export", report={})))

        self.call("DeleteSession")
        self.assertEqual(viewer.wait_for_message("left").code, api.Error.NOT_FOUND)
        wait_until(lambda: self.list_data_files() == before)

    def test_sets_of_files_are_read_as_one_and_their_names_are_not_kept(self):
        samples = self.directory / "samples"
        samples.mkdir()
        subprocess.run(["/usr/bin/python3", ROOT / "tests/anatomy/make_samples.py", samples], check=True)

        def upload_matching_files(pattern):
            return self.server.upload_files([(file.name, file.read_bytes()) for file in samples.glob(pattern)])

        header = next(samples.glob("images/*.mhd")).read_bytes().replace(b"../other/", b"")
        pair = [("voxels.raw", (samples / "other/voxels.raw").read_bytes()), ("Quillfeather.mhd", header)]
        for uploaded in (upload_matching_files("images/Quillfeather/*"), self.server.upload_files(pair)):
            info = json.loads(uploaded.json)
            self.assertEqual((info["dims"], info["sum"]), ([12, 10, 8], 7 * 6 * 4 + 8))
            self.join(session=self.server.create_session("", upload=uploaded.upload, as_image=True)).wait_for_message(
                "frame"
            )
        self.assertAlmostEqual(
            json.loads(upload_matching_files("volumes/*.[pel]*").json)["volume_ml"], 120 - 24, delta=1
        )
        masks = upload_matching_files("other/Quillfeather/*")
        self.assertTrue(masks.unambiguous)
        self.assertIn("scar", [label["name"] for label in json.loads(masks.json)["labels"]])
        session_files = list(self.server.data.glob("sessions/**/*"))
        self.assertTrue(session_files)
        for file in session_files:
            self.assertNotIn(b"Quillfeather", bytes(file) + read_bytes_or_empty(file))

    def test_a_bad_set_of_files_is_rejected_and_leaves_nothing(self):
        before = self.list_data_files()
        for code, expected_message, names in [
            ("INVALID_ARGUMENT", "no directory", ["a.nii", "../b.nii"]),
            ("INVALID_ARGUMENT", "no directory", [".."]),
            ("INVALID_ARGUMENT", "same name", ["a.nii", "b.nii", "a.nii"]),
            ("RESOURCE_EXHAUSTED", "limit of 1 MB", [f"{index}.nii" for index in range(200)]),
        ]:
            self.assert_rpc_error(
                code, expected_message, self.server.upload_files, [(name, make_muscle_block()) for name in names]
            )
            self.assertEqual(self.list_data_files(), before)

    def test_a_bad_upload_is_rejected_and_leaves_nothing(self):
        before = self.list_data_files()
        secret = self.directory / "secret.raw"
        secret.write_bytes(bytes(range(8)))
        header = f"NRRD0004\ntype: uchar\ndimension: 3\nsizes: 2 2 2\nencoding: raw\ndata file: {secret}\n\n"
        for code, content, extension in [
            ("INVALID_ARGUMENT", b"", ".nii"),
            ("INVALID_ARGUMENT", make_muscle_block()[:2000], ".nii"),
            ("INVALID_ARGUMENT", header.encode(), ".nrrd"),
            ("INVALID_ARGUMENT", make_muscle_block(), "/../../mine.nii"),
            ("RESOURCE_EXHAUSTED", bytes(1_200_000), ".nii"),
        ]:
            self.assert_rpc_error(code, "", self.server.upload, content, extension)
            self.assertEqual(self.list_data_files(), before)

    def test_an_uploaded_scan_is_shown_only_to_links_that_may_see_it(self):
        uploaded = self.server.upload(make_moving_gaussian(1), ".nii")
        self.assertTrue(uploaded.grey)
        self.session = self.server.create_session("", upload=uploaded.upload, as_image=True)
        self.assert_rpc_error("INVALID_ARGUMENT", "scan", self.server.create_link, self.session)
        self.join(token=self.server.create_link(self.session, scan=True).token).wait_for_message("frame")


class LifecycleTest(Case):
    def test_the_quota_drops_old_frames_but_none_of_a_saved_copy(self):
        server = self.start_server(self.write_file("sheet.toml", PACED_SHEET), "--quota-mb", 0.25)
        viewer = self.open_viewer(server)
        viewer.wait_for_message("status", lambda status: status.last_ms > 5)
        server.call("Drive", running=False)
        saved = self.open_viewer(server, session=server.call("SaveSession").id).wait_for_message("status", is_finished)
        frames = set(server.data.glob("sessions/*/run/frames/**/*.*"))
        server.call("Drive", running=True, pace_ms_per_s=0)
        viewer.wait_for_message("status", lambda status: status.dropped_frames > 0 and status.first_ms > saved.last_ms)
        self.assertIn("disk quota", server.read_log())
        self.assertEqual(sum(frame.exists() for frame in frames), saved.last_ms - saved.first_ms + 1)

    def test_runs_queue_and_resume_after_a_restart(self):
        arguments = [self.write_file("sheet.toml", PACED_SHEET), "--max-running", 1, "--threads", 1]
        first = Server(self.directory, *arguments, token="token-from-a-file")
        self.addCleanup(first.stop)
        self.open_viewer(first, acknowledges=False).wait_for_message("status", lambda status: status.last_ms > 20)
        queued, link = first.create_session("duration_ms = 20\n" + PACED_SHEET), first.create_link("")
        first.wait_for_status(queued, lambda status: status.phase == api.Status.QUEUED)
        reached_ms = first.call("GetStatus").last_ms
        self.assertEqual(first.stop(), 0)
        self.assertNotIn("token-from-a-file", first.link + first.read_log())

        second = self.start_server(*arguments[:-2], token="token-from-a-file")
        second.wait_for_status(queued, is_finished)
        self.assertGreaterEqual(
            self.open_viewer(second, token=link.token).wait_for_message("frame").time_ms, reached_ms
        )
        times = second.call("GetTraces").time_ms
        self.assertEqual(times, list(range(len(times))))

    def test_a_run_is_replayed_while_another_process_writes_it(self):
        scenario, run = self.write_file("sheet.toml", "duration_ms = 1e6\n" + PACED_SHEET), self.directory / "run"
        writer = subprocess.Popen([GHEART, "run", scenario, "-o", run, "--threads", "1"], stderr=subprocess.DEVNULL)
        self.addCleanup(writer.wait)
        self.addCleanup(writer.terminate)
        wait_until((run / "run.json").exists)
        server = self.start_server(run)
        viewer = self.open_viewer(server)
        seen_ms = viewer.wait_for_message("frame").time_ms
        viewer.wait_for_message("frame", lambda frame: frame.time_ms > seen_ms)
        writer.terminate()
        viewer.wait_for_message("status", is_finished)
        self.assertGreater(max(server.call("GetTraces").probes[0].values_mv), 0)
        server.call("DeleteSession", session=viewer.latest["room"].session.id)
        self.assertTrue((run / "run.json").exists())

    def test_damaged_files_are_named_and_the_other_frames_play(self):
        scenario, run = self.write_file("sheet.toml", "duration_ms = 20\n" + PACED_SHEET), self.directory / "run"
        subprocess.run([GHEART, "run", scenario, "-o", run, "--threads", "1"],
                       check=True, capture_output=True)
        last_frame = max(run.glob("frames/**/*.*"))
        for file in (last_frame, run / "data/traces.bin"):
            content = bytearray(file.read_bytes())
            content[len(content) // 2] ^= 1
            file.write_bytes(content)
        viewer = self.open_viewer(self.start_server(run))
        wait_until(lambda: viewer.errors and {frame.time_ms for frame in viewer.frames} == {0, 5, 10, 15})
        self.assertIn(last_frame.name, viewer.errors[0].message)
        self.assertEqual(viewer.errors[0].code, api.Error.DATA_LOSS)
        self.assertIn("traces.bin", str(viewer.latest["status"].warnings))

    def test_a_4d_image_plays_and_its_name_is_not_exposed(self):
        file = self.directory / f"{PATIENT}.nii"
        file.write_bytes(make_moving_gaussian(3))
        server = self.start_server(file)
        viewer = self.open_viewer(server)
        wait_until(lambda: {frame.time_ms for frame in viewer.frames} == {0, 1, 2})
        self.assertGreaterEqual(len({frame.jpeg for frame in viewer.frames}), 3)
        self.assertNotIn(PATIENT, server.read_log() + str(viewer.latest))

    def test_a_view_link_sees_the_scan_only_if_granted(self):
        (self.directory / "muscle.nii").write_bytes(make_muscle_block())
        (self.directory / "scan.nii").write_bytes(make_moving_gaussian(1))
        settings = ["anatomy.labels.tissue=4", f"anatomy.image={self.directory}/scan.nii", "view.preset=scan"]
        server = self.start_server(
            self.directory / "muscle.nii", *(word for setting in settings for word in ["--set", setting])
        )
        self.assertIn("image", self.open_viewer(server).wait_for_message("view_state").resolved.show)
        for scan in (False, True):
            token = server.create_link("", scan=scan).token
            guest = self.open_viewer(server, token=token)
            self.assertEqual("image" in guest.wait_for_message("view_state").resolved.show, scan)
            self.assertEqual(
                "image" in [channel.name for channel in guest.wait_for_message("subject").scene.channels], scan
            )
            self.assertEqual(guest.send_request(histogram={"channel": "image"}).HasField("histogram"), scan)

    def test_a_follower_does_not_receive_the_scan_while_a_finished_run_is_reopened(self):
        (self.directory / "muscle.nii").write_bytes(make_muscle_block())
        (self.directory / "scan.nii").write_bytes(make_moving_gaussian(1))
        settings = ["anatomy.labels.tissue=4", f"anatomy.image={self.directory}/scan.nii", "view.preset=scan"]
        arguments = [word for setting in [*settings, "duration_ms=5"] for word in ["--set", setting]]
        server = self.start_server(self.directory / "muscle.nii", *arguments)
        owner = self.open_viewer(server)
        owner.wait_for_message("status", is_finished)
        self.assertIn("image", owner.wait_for_message("view_state").resolved.show)
        owner.send(present={})
        owner.wait_for_message("room", lambda room: room.presenter)
        guest = self.open_viewer(server, token=server.create_link("").token)
        guest.send(follow=True)
        guest.wait_for_message("frame")
        server.call("Drive", running=True)
        guest.wait_for_message("status", lambda status: status.last_ms > 5)
        self.assertEqual({"image" in view_state.resolved.show for view_state in guest.view_states}, {False})

    def test_two_servers_share_a_data_directory_and_the_default_ports(self):
        config = self.write_file("serve.toml", "\ufeffmax-viewers = 1\r\njson-log = true\r\nkeep-days = 1e-6\r\n")
        sheet = self.write_file("sheet.toml", PACED_SHEET)
        first, second = self.start_server(sheet, ports=()), self.start_server(sheet, "--config", config, ports=())
        self.assertEqual(len({first.port, first.grpc_port, second.port, second.grpc_port}), 4)
        for server in (first, second):
            self.open_viewer(server).wait_for_message("frame")
        self.assertEqual(self.open_viewer(second).wait_for_message("left").code, api.Error.RESOURCE_EXHAUSTED)
        messages = [json.loads(line)["message"] for line in second.read_log().splitlines()]
        self.assertTrue(messages and all(messages), messages)
        unused = second.create_session(UNPACED_SHEET)
        wait_until(lambda: not (second.data / "sessions" / unused).exists())

    def test_bad_input_gives_status_2_and_leaves_no_session(self):
        outside = self.write_file("outside.toml",
                                  UNPACED_SHEET + "[[stimuli]]\nsphere_mm = { center = [90, 0, 0], radius = 1 }")
        for arguments, expected_message in [
            ([self.write_file("typo.toml", "\nduraton_ms = 5")], "typo.toml:2"),
            ([outside], "outside.toml:1"),
            ([self.directory / "missing.nii"], "does not exist"),
            (["--config", self.write_file("config.toml", "prot = 1")], "prot"),
        ]:
            command = [GHEART, "serve", *arguments, "--data-dir", self.directory / "data",
                       "--port", "0", "--grpc-port", "0"]
            result = subprocess.run(command, capture_output=True, text=True, timeout=120)
            self.assertEqual(result.returncode, 2, result.stderr)
            self.assertIn(expected_message, result.stderr)
        self.assertEqual(list(self.directory.glob("data/sessions/*")), [])
