"""Progress, fairness and cancellation of jobs, through the real transports."""

from harness import PACED_SHEET, TIMEOUT_S, SMALL_IMAGE_SIZE, Case, WebSocketViewer, Viewer, api, wait_until

# 400 frames that take minutes to render in software. Every test cancels it.
LONG_VIDEO = {"shot": {"size": {"width": 2048, "height": 2048}}, "stride": 1}


class JobTest(Case):
    def setUp(self):
        super().setUp()
        scenario = "duration_ms = 400\n" + PACED_SHEET + "[record]\nevery_ms = 1\n"
        self.server = self.start_server(self.write_file("sheet.toml", scenario))
        self.server.wait_for_status("", lambda status: status.phase == api.Status.FINISHED)

    def start_long_video(self, token=None):
        request = api.ExportRequest(film=LONG_VIDEO)
        metadata = self.server.make_auth_metadata(token)
        call = self.server.stub.Export.future(request, metadata=metadata, timeout=TIMEOUT_S)
        wait_until(lambda: self.server.get_metric("gheart_jobs") > 0)
        return call

    def assert_video_discarded(self):
        self.assertNotIn("download_film", (self.server.data / "audit.log").read_text())
        self.assertEqual(list(self.server.data.rglob("*.mp4")), [])

    def test_a_still_overtakes_a_video_and_cancelling_the_call_cancels_the_job(self):
        call = self.start_long_video()
        self.assertTrue(self.server.call("Draw", shot={"size": SMALL_IMAGE_SIZE}).data.startswith(b"\xff\xd8"))
        self.assertFalse(call.done())
        call.cancel()
        wait_until(lambda: self.server.get_metric("gheart_jobs") == 0)
        self.assert_video_discarded()

    def test_a_stream_receives_progress_and_closing_it_cancels_the_job(self):
        for viewer_class in (Viewer, WebSocketViewer):
            viewer = self.open_viewer(self.server, viewer_class, acknowledges=False)
            viewer.send(request={"export_file": {"film": {"shot": {"size": SMALL_IMAGE_SIZE}, "stride": 100}}})
            self.assertEqual(viewer.wait_for_message("reply").file.name, "film.mp4")
            self.assertGreater(viewer.latest["progress"], 0)
            (self.server.data / "audit.log").write_text("")

            viewer.send(request={"export_file": {"film": LONG_VIDEO}})
            wait_until(lambda: self.server.get_metric("gheart_jobs") > 0)
            viewer.close()
            wait_until(lambda: self.server.get_metric("gheart_jobs") == 0)
            self.assert_video_discarded()

    def test_revoking_a_link_cancels_its_job(self):
        link = self.server.create_link("", role=api.ROLE_CONTROL)
        call = self.start_long_video(link.token)
        self.server.call("Share", revoke=link.id)
        self.assertEqual(call.code().name, "UNAUTHENTICATED")
        self.assert_video_discarded()

    def test_stopping_the_server_cancels_jobs(self):
        call = self.start_long_video()
        self.server.process.terminate()
        self.assertEqual(self.server.process.wait(TIMEOUT_S), 0)
        self.assertIn(call.code().name, ("UNAVAILABLE", "CANCELLED"))
        self.assertNotIn("did not stop", self.server.read_log())
        self.assert_video_discarded()
