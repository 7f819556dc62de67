"""Frames, views, playback, following and control."""

import math
import subprocess
import time

from harness import SMALL_IMAGE_SIZE, SharedServerCase, WebSocketViewer, Viewer, wait_until

FINEST_LEVEL = 3


class FrameTest(SharedServerCase):
    def pause_and_wait_for_refinement(self, viewer):
        viewer.wait_for_message("frame")
        last_ms = self.call("Drive", running=False).last_ms
        viewer.wait_for_message("frame", lambda frame: frame.level == FINEST_LEVEL and frame.time_ms >= last_ms)

    def test_both_transports_carry_a_changing_image(self):
        for viewer_class in (Viewer, WebSocketViewer):
            viewer = self.join(viewer_class=viewer_class)
            wait_until(lambda: len({frame.jpeg for frame in viewer.frames}) >= 4)
            self.assertIn("1,089 cells at 0.5 mm", viewer.wait_for_message("subject").summary)

    def test_a_draft_shows_a_sheet_one_cell_thick(self):
        sheet = self.server.create_session(
            "[anatomy]\nslab_mm = [5, 5, 0]\nspacing_mm = 0.5\n[tissue]\nprepace_beats = 0"
        )
        viewer = self.join(session=sheet)
        draft = wait_until(lambda: viewer.frames)[0]
        decode = "ffmpeg -v error -i - -f rawvideo -pix_fmt rgb24 -".split()
        pixels = subprocess.run(decode, input=draft.jpeg, capture_output=True, check=True).stdout
        self.assertEqual(draft.level, 0)
        self.assertGreater(pixels[3 * (48 * 96 + 48)], pixels[0] + 50)

    def test_a_viewer_who_stops_acknowledging_gets_two_frames_and_then_the_newest(self):
        steady, stalled = self.join(), self.join(acknowledges=False)
        wait_until(lambda: len(stalled.frames) == 2)
        frame_count = len(steady.frames)
        wait_until(lambda: len(steady.frames) > frame_count + 15)
        self.assertEqual(len(stalled.frames), 2)
        newest_ms = steady.frames[-1].time_ms
        stalled.send(acknowledge=2)
        wait_until(lambda: len(stalled.frames) > 2)
        self.assertGreaterEqual(stalled.frames[2].time_ms, newest_ms)

    def test_an_idle_view_is_refined_and_then_sends_nothing(self):
        viewer = self.join()
        self.pause_and_wait_for_refinement(viewer)
        time.sleep(0.5)
        frame_count = len(viewer.frames)
        time.sleep(1)
        self.assertEqual(len(viewer.frames), frame_count)
        viewer.send(look={"revision": 7, "camera": {"azimuth_deg": 50}})
        viewer.wait_for_message("frame", lambda frame: frame.revision == 7 and frame.level == FINEST_LEVEL)
        self.assertLess(viewer.frames[frame_count].level, FINEST_LEVEL)
        self.assertNotEqual(viewer.frames[-1].jpeg, viewer.frames[frame_count - 1].jpeg)

    def test_a_bad_view_is_rejected_by_name_and_the_stream_continues(self):
        viewer = self.join()
        viewer.wait_for_message("frame")
        for message, expected_message in [
            ({"look": {"camera": {"zoom": math.nan}}}, "camera.zoom"),
            ({"look": {"view": {"kappa_t": 9}}}, "kappa_t"),
            ({"look": {"view": {"show": ["nothing"]}}}, "nothing"),
            ({"resize": {"width": 100000, "height": 9}}, "size.width"),
            ({"resize": {"width": 9}}, "size.height"),
            ({}, "malformed"),
        ]:
            viewer.send(**message)
            wait_until(lambda: viewer.errors and expected_message in viewer.errors[-1].message)
        frame_count = len(viewer.frames)
        wait_until(lambda: len(viewer.frames) > frame_count + 3)

    def test_a_viewer_scrubs_back_while_the_run_continues(self):
        viewer = self.join()
        viewer.wait_for_message("status", lambda status: status.last_ms > 30)
        viewer.send(playback={"time_ms": 12, "playing": False})
        paused_frame = viewer.wait_for_message(
            "frame", lambda frame: frame.time_ms == 12 and frame.level == FINEST_LEVEL
        )
        self.assertEqual(paused_frame.jpeg, self.call("Draw", shot={"size": SMALL_IMAGE_SIZE, "time_ms": 12}).data)
        frame_count = len(viewer.frames)
        viewer.send(playback={"time_ms": 0, "playing": True, "stride": 5, "speed_ms_per_s": 30, "loop": True})
        wait_until(lambda: len({frame.time_ms for frame in viewer.frames[frame_count:]}) >= 3)
        self.assertEqual({frame.time_ms % 5 for frame in viewer.frames[frame_count:]}, {0})
        newest_ms = viewer.latest["status"].last_ms
        viewer.send(playback={"live": True})
        viewer.wait_for_message("frame", lambda frame: frame.time_ms > newest_ms)

    def test_picks_and_histograms_describe_the_frame(self):
        self.join().wait_for_message("status", lambda status: status.last_ms > 60)
        points = [{"x": 0.5, "y": 0.5}, {"x": 0, "y": 0}]
        middle, corner = self.call("Pick", shot={"time_ms": 50}, points=points).picks
        self.assertFalse(corner.hit)
        self.assertLess(math.dist((middle.cell_mm.x, middle.cell_mm.y), (8, 8)), 1)
        self.assertGreater({value.channel: value.value for value in middle.values}["voltage"], 0)
        histogram = self.call("GetHistogram", channel="voltage", time_ms=0)
        modal_bin_index = histogram.counts[:].index(max(histogram.counts))
        self.assertAlmostEqual(
            histogram.min + (histogram.max - histogram.min) * modal_bin_index / len(histogram.counts), -85.5, delta=3
        )


class SharingTest(SharedServerCase):
    def test_a_drag_moves_only_followers(self):
        presenter = self.join(name="Ada")
        presenter.wait_for_message("frame")
        follower, independent_viewer = self.join(), self.join(stance="ALONE")
        independent_viewer.wait_for_message("frame")
        presenter.send(look={"revision": 1, "camera": {"azimuth_deg": 33}})
        presenter.send(pointer={"x": 0.25, "y": 0.5})
        for viewer in (presenter, follower):
            viewer.wait_for_message("frame", lambda frame: frame.camera.azimuth_deg == 33)
        self.assertEqual(follower.wait_for_message("pointer").x, 0.25)
        follower.send(look={"revision": 1, "camera": {"azimuth_deg": 66}})
        follower.wait_for_message("frame", lambda frame: frame.camera.azimuth_deg == 66)
        presenter.wait_for_message("room", lambda room: not any(viewer.following for viewer in room.viewers))
        self.assertEqual({frame.camera.azimuth_deg for frame in independent_viewer.frames}, {0})
        self.assertEqual({frame.camera.azimuth_deg for frame in presenter.frames}, {0, 33})

    def test_followers_share_one_render(self):
        viewers = [self.join() for _ in range(6)]
        viewers[-1].wait_for_message("frame")
        render_count = self.server.get_metric("gheart_pictures_total")
        frame_count = sum(len(viewer.frames) for viewer in viewers)
        wait_until(lambda: sum(len(viewer.frames) for viewer in viewers) > frame_count + 120)
        self.assertLess(self.server.get_metric("gheart_pictures_total") - render_count, 60)

    def test_control_is_handed_over_and_taken_back(self):
        owner = self.join(name="Ada")
        guest = self.join(token=self.server.create_link(self.session, role="ROLE_CONTROL").token)
        pace = {"drive": {"session": self.session, "pace_ms_per_s": 50}}
        self.assertTrue(owner.send_request(**pace).HasField("status"))
        self.assertIn("Ada has control", guest.send_request(**pace).error.message)
        guest.send(give_control=guest.wait_for_message("room").you)
        wait_until(lambda: guest.errors)
        owner.send(give_control=guest.latest["room"].you)
        guest.wait_for_message("room", lambda room: room.controller == room.you)
        self.assertTrue(guest.send_request(**pace).HasField("status"))
        self.assertTrue(owner.send_request(**pace).HasField("error"))
        owner.send(give_control=owner.latest["room"].you)
        self.assertTrue(owner.send_request(**pace).HasField("status"))

    def test_after_a_reconnect_a_viewer_keeps_its_roles_and_a_command_is_applied_once(self):
        steer = {"session": self.session, "command_id": "one", "event": {"probe": {"position_mm": {"x": 8, "y": 8}}}}
        first = self.join(client_key="key")
        logged_event = first.send_request(steer=steer).event
        reconnected = self.join(client_key="key")
        self.assertEqual(reconnected.send_request(steer=steer).event, logged_event)
        room = reconnected.wait_for_message("room")
        self.assertEqual((len(room.viewers), room.presenter, room.controller), (1, room.you, room.you))
        reconnected.wait_for_message("status", lambda status: status.last_ms > logged_event.at_ms + 5)
        self.assertEqual(len(self.call("GetTraces").probes), 2)

    def test_an_annotation_reaches_every_viewer_with_its_position(self):
        viewer = self.join(token=self.server.create_link(self.session).token)
        self.call("Annotate", annotation={"id": "a", "text": "<b>here</b>", "position_mm": {"x": 8, "y": 8}})
        self.assertEqual(
            viewer.wait_for_message("room", lambda room: room.annotations).annotations[0].text, "<b>here</b>"
        )
        position = viewer.wait_for_message("frame", lambda frame: "a" in frame.annotations).annotations["a"]
        self.assertLess(math.dist((position.x, position.y), (0.5, 0.5)), 0.02)
