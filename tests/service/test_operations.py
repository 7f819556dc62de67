"""Shutdown, and malformed or out-of-range messages."""

import math
import random
import socket

import grpc
from google.protobuf.descriptor import FieldDescriptor as Field
from harness import METHODS, PACED_SHEET, TIMEOUT_S, Case, Server, SharedServerCase, WebSocketViewer, api, wait_until

EDGE_VALUES = {
    Field.CPPTYPE_BOOL: [False, True],
    Field.CPPTYPE_DOUBLE: [0, -1, 0.5, 3, 1e-300, 1e30, -1e300, math.inf, math.nan],
    Field.CPPTYPE_FLOAT: [0, -1, 0.5, 3, 1e-30, 1e30, math.inf, math.nan],
    Field.CPPTYPE_ENUM: [0, 1, 2, 99],
    Field.CPPTYPE_INT32: [0, -1, 3, 2**31 - 1, -(2**31)],
    Field.CPPTYPE_INT64: [0, -1, 3, 2**63 - 1],
    Field.CPPTYPE_UINT32: [0, 1, 24, 2**32 - 1],
    Field.CPPTYPE_UINT64: [0, 1, 2**64 - 1],
    Field.CPPTYPE_STRING: ["", "voltage", "anatomy", "activation", "surface", "\0", "<b>é{}%s", "x" * 5000],
}


def fill_with_edge_values(message, rng):
    """Recursively sets up to three random fields of `message` to values at and beyond their limits."""
    message.SetInParent()
    fields = list(message.DESCRIPTOR.fields)
    for field in rng.sample(fields, min(len(fields), rng.randint(1, 3))):
        target, is_list = getattr(message, field.name), field.label == Field.LABEL_REPEATED
        if field.message_type:
            if not field.message_type.GetOptions().map_entry:
                fill_with_edge_values(target.add() if is_list else target, rng)
            continue
        value = rng.choice(EDGE_VALUES[field.cpp_type])
        value = value.encode() if field.type == Field.TYPE_BYTES else value
        target.append(value) if is_list else setattr(message, field.name, value)
    return message


class InvalidMessageTest(SharedServerCase):
    def test_malformed_bytes_get_an_error_on_both_transports(self):
        viewer = self.join(viewer_class=WebSocketViewer)
        viewer.socket.send_binary(b"\xff\xff\xff")
        self.assertIn("malformed", wait_until(lambda: viewer.errors)[0].message)
        viewer.wait_for_message("frame")
        raw_call = self.server.channel.unary_unary("/gheart.v1.Heart/Describe")
        with self.assertRaises(grpc.RpcError):
            raw_call(b"\xff\xff\xff", metadata=self.server.make_auth_metadata(), timeout=TIMEOUT_S)
        self.assertTrue(self.server.call("Describe").version)

    def test_edge_value_requests_are_answered_or_rejected_as_bad_input(self):
        rng = random.Random(8)
        self.join().wait_for_message("frame", lambda frame: frame.time_ms > 2)
        for name in sorted(set(METHODS) - {"Watch", "DeleteSession", "SaveSession", "Drive"}) * 25:
            self.call("Drive", running=False)
            request = fill_with_edge_values(getattr(api, METHODS[name].input_type.name)(), rng)
            if hasattr(request, "session"):
                request.session = self.session
            if hasattr(request, "shot") and not request.shot.HasField("size"):
                request.shot.size.width = request.shot.size.height = 16
            try:
                getattr(self.server.stub, name)(request, metadata=self.server.make_auth_metadata(), timeout=TIMEOUT_S)
            except grpc.RpcError as error:
                expected_codes = {"INVALID_ARGUMENT", "NOT_FOUND", "FAILED_PRECONDITION", "RESOURCE_EXHAUSTED"}
                self.assertIn(error.code().name, expected_codes, f"{name} {request}: {error.details()}")

    def test_a_stream_survives_edge_value_messages(self):
        rng = random.Random(9)
        viewer = self.join(stance="ALONE")
        viewer.wait_for_message("frame")
        for _ in range(150):
            kind = rng.choice(["look", "look", "playback", "pointer"])
            viewer.send(**{kind: fill_with_edge_values(getattr(api.ClientMessage(), kind), rng)})
            viewer.send_request(status={"session": self.session})
        viewer.send(look={"revision": 77, "view": {"preset": "surface"}, "camera": {"zoom": 1}})
        viewer.wait_for_message("frame", lambda frame: frame.revision == 77)
        self.assertEqual([error for error in viewer.errors if error.code != api.Error.INVALID_ARGUMENT], [])


class StalledViewer(WebSocketViewer):
    def receive_messages(self, incoming):
        """Never reads from the socket, so the server's writes fill the socket buffer."""


class ShutdownTest(Case):
    def test_sigterm_checkpoints_although_peers_have_stalled(self):
        sheet = self.write_file("sheet.toml", PACED_SHEET)
        server = Server(self.directory, sheet, "--threads", 1)
        self.addCleanup(server.stop)
        connection = socket.socket()
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        connection.connect(("127.0.0.1", server.port))
        stalled = self.open_viewer(server, StalledViewer, connection=connection)
        for _ in range(15):
            stalled.send(request={"describe": {}})
        for port, partial_request in [(server.port, b"GET / HTTP/1.1\r\nHo"), (server.grpc_port, b"PRI * HTTP/2.0")]:
            self.enterContext(socket.create_connection(("127.0.0.1", port))).sendall(partial_request)
        reached_ms = (
            self.open_viewer(server, acknowledges=False)
            .wait_for_message("status", lambda status: status.last_ms > 20)
            .last_ms
        )
        self.assertEqual(server.stop(), 0, server.read_log())
        self.assertNotIn("did not stop", server.read_log())
        [checkpoint] = server.data.glob("sessions/*/run/checkpoints/*")
        self.assertGreaterEqual(float(checkpoint.stem.split("-")[1]), reached_ms)
