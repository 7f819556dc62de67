"""Dragging a pacing site, and activating a surface."""

import numpy
from harness import UNPACED_SHEET, SMALL_IMAGE_SIZE, Case, WebSocketViewer, api

BLOCKED_HEART = """
duration_ms = 20
anatomy = { builtin = "heart", spacing_mm = 2.5 }
tissue.prepace_beats = 2
rhythm.block = "left"
"""
ISOCHRONES = {"preset": "activation", "camera": {"from": "left"}}


class PacingTrialTest(Case):
    def test_dragging_a_site_changes_the_map_and_the_qrs_for_all_but_leaves_the_run(self):
        server = self.start_server(self.write_file("heart.toml", BLOCKED_HEART))
        server.wait_for_status("", lambda status: status.phase == api.Status.FINISHED)
        traces = server.call("GetTraces")
        paused_playback = {"playing": False, "time_ms": 10}
        observer = self.open_viewer(
            server, token=server.create_link("").token, view=ISOCHRONES, playback=paused_playback, stance="ALONE"
        )
        controller = self.open_viewer(server, WebSocketViewer, playback=paused_playback, stance="ALONE")

        def pick_cell(x, y):
            shot = {"view": ISOCHRONES, "size": SMALL_IMAGE_SIZE}
            pick_result = server.call("Pick", shot=shot, points=[{"x": x, "y": y}]).picks[0]
            self.assertTrue(pick_result.in_tissue)
            return pick_result.cell_mm, {value.channel: value.value for value in pick_result.values}.get("activation")

        intrinsic = controller.send_request(try_pacing={"with_own_beat": True}).tried_pacing
        lateral, late_ms = pick_cell(0.5, 0.55)
        self.assertGreater(late_ms, 60)
        before = observer.wait_for_message("frame", lambda frame: frame.level == 3).jpeg
        paced = controller.send_request(try_pacing={"sites_mm": [lateral], "with_own_beat": True}).tried_pacing
        self.assertLess(pick_cell(0.5, 0.55)[1], 5)
        self.assertLess(paced.trial.qrs_ms, intrinsic.trial.qrs_ms - 15)
        self.assertEqual(paced.trial.activated_fraction, 1)
        self.assertEqual(len(paced.traces.ecg), 12)
        self.assertGreater(paced.traces.time_ms[-1], paced.trial.qrs_ms)
        observer.wait_for_message("status", lambda status: status.pacing_trial == paced.trial)
        observer.wait_for_message("frame", lambda frame: frame.level == 3 and frame.jpeg != before)

        paced_only = server.call("TryPacing", sites_mm=[lateral])
        self.assertGreater(paced_only.trial.total_activation_ms, paced.trial.total_activation_ms + 15)
        for expected_message, fields in [
            ("from the nearest tissue", {"sites_mm": [{"x": 900}]}),
            ("finite", {"sites_mm": [{"x": float("nan")}]}),
            ("at most 8", {"sites_mm": [lateral] * 9}),
            ("delay_ms", {"sites_mm": [lateral], "delay_ms": 101}),
        ]:
            self.assert_rpc_error("INVALID_ARGUMENT", expected_message, server.call, "TryPacing", **fields)
        server.call("TryPacing")
        observer.wait_for_message("status", lambda status: not status.HasField("pacing_trial"))
        self.assertEqual(server.call("GetTraces"), traces)

    def test_a_trial_includes_the_lesions_of_a_steered_eikonal_run(self):
        sheet = 'solver.method = "eikonal"\nanatomy = { slab_mm = [20, 10, 0], spacing_mm = 0.5 }\n'
        server = self.start_server(self.write_file("sheet.toml", sheet))
        self.open_viewer(server).wait_for_message("frame")
        site = {"sites_mm": [{"x": 2, "y": 5}]}
        self.assertEqual(server.call("TryPacing", **site).trial.activated_fraction, 1)
        line = {"line_mm": [{"x": 10, "y": 0}, {"x": 10, "y": 10}], "radius_mm": 1}
        server.call("Steer", event={"region": {"kind": "lesion", "shape": line}})
        server.wait_for_status("", lambda status: len(status.marks) == 1)
        self.assertEqual(server.call("TryPacing", **site).trial.activated_fraction, 0.5)
        premature = {"stimulus": {"shape": {"points_mm": site["sites_mm"]}, "extra_ms": [250]}}
        self.assert_rpc_error("INVALID_ARGUMENT", "re-entry", server.call, "Steer", event=premature)

    def test_an_uploaded_surface_is_returned_with_activation_times(self):
        server = self.start_server(self.write_file("sheet.toml", UNPACED_SHEET))
        square = b"v 0 0 0\nv 30 0 0\nv 30 40 0\nv 0 40 0\nf 1 2 3\nf 1 3 4\n"
        request = {"upload": server.upload(square, ".obj").upload, "velocity_m_per_s": [2], "extension": ".ply"}
        content = server.download(server.call("ActivateSurface", sources_mm=[{}], **request))
        vertices = numpy.frombuffer(content.split(b"end_header\n")[1], "<f4", 4 * 7).reshape(4, 7)
        numpy.testing.assert_allclose(vertices[:, 6], [0, 15, 25, 20], rtol=1e-4)
        far = [{"z": 99}]
        self.assert_rpc_error("INVALID_ARGUMENT", "off the surface", server.call, "ActivateSurface", sources_mm=far,
                              **request)
