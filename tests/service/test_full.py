"""Timeouts that take minutes."""

import time

from harness import WebSocketViewer
from test_access import ProxyCase


class UnresponsiveViewer(WebSocketViewer):
    def receive_messages(self, incoming):
        """Never reads from the socket, so no ping is answered."""


class TimeoutTest(ProxyCase):
    def test_a_paused_stream_outlasts_nginx_while_a_dead_peer_and_a_broken_upload_are_cleared(self):
        server, viewer = self.open_viewer_through_nginx()
        viewer.wait_for_message("frame")
        self.open_viewer(server, UnresponsiveViewer)
        server.call("Upload", extension=".nii", data=b"half")
        server.call("Drive", running=False)
        time.sleep(45)
        self.assertEqual(server.get_metric("gheart_viewers"), 1)
        self.assertEqual(list(server.data.glob("incoming-uploads/*")), [])
        time.sleep(50)
        viewer.send(look={"revision": 1, "camera": {"zoom": 2}})
        viewer.wait_for_message("frame", lambda frame: frame.revision == 1)
