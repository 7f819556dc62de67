"""Starts a real `gheart serve` on free loopback ports, and provides clients for it."""

import http.client
import os
import queue
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
import unittest
from pathlib import Path

import grpc
import websocket

ROOT = Path(__file__).resolve().parents[2]
GHEART = os.environ.get("GHEART", str(ROOT / "build/bin/gheart"))
TIMEOUT_S = 120

GENERATED_DIRECTORY = tempfile.TemporaryDirectory()
subprocess.run(
    ["protoc", f"-I{ROOT}/proto", f"--python_out={GENERATED_DIRECTORY.name}", f"--grpc_out={GENERATED_DIRECTORY.name}"]
    + [f"--plugin=protoc-gen-grpc={shutil.which('grpc_python_plugin')}", *(ROOT / "proto/gheart/v1").glob("*.proto")],
    check=True,
)
sys.path.insert(0, GENERATED_DIRECTORY.name)
from gheart.v1 import service_pb2 as api  # noqa: E402
from gheart.v1.service_pb2_grpc import HeartStub  # noqa: E402

METHODS = api.DESCRIPTOR.services_by_name["Heart"].methods_by_name
SMALL_IMAGE_SIZE = {"width": 96, "height": 96}

UNPACED_SHEET = """
[anatomy]
slab_mm = [16, 16, 0]
spacing_mm = 0.5
[tissue]
prepace_beats = 0
[[probes]]
name = "far"
position_mm = [15, 8, 0]
"""
PACED_SHEET = UNPACED_SHEET + "[[stimuli]]\nbox_mm = [[0, 0, 0], [2, 16, 0]]\nperiod_ms = 400\n"


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_S
    while not (result := condition()):
        assert time.monotonic() < deadline, f"the condition is still false after {TIMEOUT_S} s"
        time.sleep(0.02)
    return result


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def make_certificate(directory):
    """Returns the paths of a self-signed certificate for 127.0.0.1 and of its key."""
    certificate, key = directory / "certificate.pem", directory / "key.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext"
    names = "subjectAltName=IP:127.0.0.1,DNS:lab.example"
    subprocess.run([*command.split(), names, "-out", certificate, "-keyout", key], check=True, capture_output=True)
    return certificate, key


class Server:
    def __init__(
        self,
        directory,
        *arguments,
        token=None,
        ports=("--port", 0, "--grpc-port", 0),
        root_certificate=None,
        launcher=(),
    ):
        self.data = directory / "data"
        self.log_file = Path(tempfile.mkstemp(dir=directory, suffix=".log")[1])
        command = [*launcher, GHEART, "serve", *arguments, *ports, "--data-dir", self.data]
        if token:
            (directory / "token").write_text(token + "\n")
            command += ["--token-file", directory / "token"]
        with self.log_file.open("w") as log:
            self.process = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=log, text=True)
        self.link = self.process.stdout.readline().strip()
        assert self.link, self.read_log()
        self.token = token or self.link.split("#token=")[1]
        ports = wait_until(lambda: re.search(r"page is on \S+:(\d+), and gRPC on \S+:(\d+)", self.read_log()))
        self.port, self.grpc_port = map(int, ports.groups())
        target, channel_options = f"127.0.0.1:{self.grpc_port}", [("grpc.enable_http_proxy", 0)]
        if root_certificate:
            self.channel = grpc.secure_channel(
                target, grpc.ssl_channel_credentials(root_certificate.read_bytes()), channel_options
            )
        else:
            self.channel = grpc.insecure_channel(target, channel_options)
        self.stub = HeartStub(self.channel)

    def read_log(self):
        return self.log_file.read_text()

    def make_auth_metadata(self, token=None):
        return [("authorization", f"Bearer {token or self.token}")]

    def call(self, method, token=None, **fields):
        request = getattr(api, METHODS[method].input_type.name)(**fields)
        return getattr(self.stub, method)(request, metadata=self.make_auth_metadata(token), timeout=TIMEOUT_S)

    def create_session(self, scenario, **fields):
        return self.call("CreateSession", scenario_toml=scenario, **fields).id

    def create_link(self, session, **link):
        return self.call("Share", session=session, create=link).links[-1]

    def wait_for_status(self, session, condition):
        def poll_status():
            status = self.call("GetStatus", session=session)
            assert condition(status) or status.phase != api.Status.FAILED, status.detail
            return condition(status) and status

        return wait_until(poll_status)

    def upload(self, content, extension):
        response, chunk_size = api.Uploaded(), 500_000
        for offset in range(0, max(len(content), 1), chunk_size):
            data, is_last = content[offset : offset + chunk_size], offset + chunk_size >= len(content)
            response = self.call(
                "Upload", upload=response.upload, extension=extension, offset=offset, data=data, last=is_last
            )
        return response

    def upload_files(self, files):
        """`files` is a list of (name, content) pairs."""
        response = api.Uploaded()
        for file_number, (name, content) in enumerate(files, 1):
            response = self.call(
                "Upload", upload=response.upload, name=name, data=content, last=file_number == len(files)
            )
        return response

    def download(self, file):
        content = file.data
        while file.ticket:
            file = self.call("Download", ticket=file.ticket, offset=len(content))
            content += file.data
        return content

    def get(self, path, token=None, **headers):
        """Returns the response, with its body read."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=TIMEOUT_S)
        connection.request("GET", path, headers=headers | (dict(self.make_auth_metadata(token)) if token else {}))
        response = connection.getresponse()
        response.body = response.read()
        connection.close()
        return response

    def get_metric(self, name):
        return float(re.search(rf"^{name} (\S+)$", self.get("/metrics", self.token).body.decode(), re.M)[1])

    def stop(self):
        self.process.terminate()
        code = self.process.wait(TIMEOUT_S)
        self.process.stdout.close()
        self.channel.close()
        return code


class Viewer:
    """One Watch stream. `latest` maps each message kind to its last message. Frames are acknowledged if `acknowledges`
    is true."""

    def __init__(self, server, token=None, acknowledges=True, on_frame=None, **join):
        self.latest, self.frames, self.errors = {}, [], []
        self.view_states = []
        self.acknowledges, self.on_frame, self.ended = acknowledges, on_frame or self.frames.append, False
        incoming = self.connect(server, token or server.token)
        self.send(join={"size": SMALL_IMAGE_SIZE} | join)
        threading.Thread(target=self.receive_messages, args=(incoming,), daemon=True).start()

    def connect(self, server, token):
        self.outgoing = queue.SimpleQueue()
        self.stream = server.stub.Watch(iter(self.outgoing.get, None), metadata=server.make_auth_metadata(token))
        return self.stream

    def send(self, **fields):
        self.outgoing.put(api.ClientMessage(**fields))

    def close(self):
        self.outgoing.put(None)
        self.stream.cancel()

    def receive_messages(self, incoming):
        try:
            for message in incoming:
                kind = message.WhichOneof("kind")
                if kind == "frame":
                    self.on_frame(message.frame)
                    if self.acknowledges:
                        self.send(acknowledge=message.frame.sequence)
                elif kind == "view_state":
                    self.view_states.append(message.view_state)
                elif kind == "error":
                    self.errors.append(message.error)
                self.latest[kind] = getattr(message, kind)
        except (grpc.RpcError, OSError, websocket.WebSocketException):
            pass
        self.ended = True

    def wait_for_message(self, kind, condition=lambda message: True):
        return wait_until(lambda: (message := self.latest.get(kind)) is not None and condition(message) and message)

    def send_request(self, **request):
        self.latest.pop("reply", None)
        self.send(request=request)
        return self.wait_for_message("reply")


class WebSocketViewer(Viewer):
    """A Viewer over a WebSocket. `connection` is an optional connected socket, for example to a proxy."""

    def __init__(self, server, url=None, connection=None, headers=(), **options):
        self.url = url or f"ws://127.0.0.1:{server.port}/ws"
        self.connection = connection or socket.create_connection(("127.0.0.1", server.port))
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.headers = dict(headers)
        super().__init__(server, **options)

    def connect(self, server, token):
        origin = self.headers.pop("Origin", None)
        self.socket = websocket.create_connection(
            self.url, socket=self.connection, origin=origin, host=self.headers.pop("Host", None),
            header=self.headers | dict(server.make_auth_metadata(token)),
        )
        return map(api.ServerMessage.FromString, iter(self.socket.recv, ""))

    def send(self, **fields):
        self.socket.send_binary(api.ClientMessage(**fields).SerializeToString())

    def close(self):
        if not self.ended:
            self.socket.abort()
        self.socket.shutdown()


class Case(unittest.TestCase):
    def setUp(self):
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def write_file(self, name, text):
        (self.directory / name).write_text(text)
        return self.directory / name

    def start_server(self, *arguments, **options):
        server = Server(self.directory, *arguments, "--threads", 1, **options)
        self.addCleanup(lambda: self.assertEqual(server.stop(), 0, server.read_log()))
        return server

    def open_viewer(self, server, viewer_class=Viewer, **options):
        viewer = viewer_class(server, **options)
        self.addCleanup(viewer.close)
        return viewer

    def assert_rpc_error(self, code, expected_message, call, *arguments, **fields):
        with self.assertRaises(grpc.RpcError) as caught:
            call(*arguments, **fields)
        self.assertEqual(caught.exception.code().name, code, caught.exception.details())
        self.assertIn(expected_message, caught.exception.details())


class SharedServerCase(Case):
    """The tests of a class share one server, and each test has its own paced-sheet session."""

    arguments = ()

    @classmethod
    def setUpClass(cls):
        directory = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        (directory / "home.toml").write_text(UNPACED_SHEET)
        cls.server = Server(directory, directory / "home.toml", "--threads", 1, *cls.arguments)
        cls.addClassCleanup(cls.stop_server)

    @classmethod
    def stop_server(cls):
        assert cls.server.stop() == 0, cls.server.read_log()

    def setUp(self):
        super().setUp()
        self.session = self.server.create_session(PACED_SHEET)

    def join(self, **options):
        return self.open_viewer(self.server, **{"session": self.session} | options)

    def call(self, method, **fields):
        return self.server.call(method, **{"session": self.session} | fields)
