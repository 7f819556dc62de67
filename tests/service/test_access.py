"""Tokens, roles, links, TLS and proxies."""

import json
import socket
import ssl
import stat
import subprocess

import grpc
from harness import (
    GHEART,
    METHODS,
    PACED_SHEET,
    Case,
    SharedServerCase,
    WebSocketViewer,
    api,
    find_free_port,
    make_certificate,
    wait_until,
)

VIEW_ROLE_METHODS = {"Describe", "ListSessions", "GetStatus", "Draw", "Pick", "GetHistogram", "GetTraces", "Download"}
CONTROL_ROLE_METHODS = VIEW_ROLE_METHODS | {"Drive", "Steer", "TryPacing", "Annotate", "Export"}
UNARY_METHODS = set(METHODS) - {"Watch"}


class RoleTest(SharedServerCase):
    def get_status_code(self, method, token, **fields):
        fields |= {"shot": {"size": {"width": 8, "height": 8}}} if method == "Draw" else {}
        try:
            self.server.call(method, token, **fields)
        except grpc.RpcError as error:
            return error.code().name
        return "OK"

    def test_every_call_checks_the_role_on_both_transports(self):
        kinds = {field.message_type: field.name for field in api.Request.DESCRIPTOR.oneofs[0].fields}
        for role, allowed in [("ROLE_VIEW", VIEW_ROLE_METHODS), ("ROLE_CONTROL", CONTROL_ROLE_METHODS)]:
            token = self.server.create_link(self.session, role=role).token
            self.assertEqual(
                {name for name in UNARY_METHODS if self.get_status_code(name, token) != "PERMISSION_DENIED"}, allowed
            )
            viewer = self.join(viewer_class=WebSocketViewer, token=token)
            for name in UNARY_METHODS - allowed:
                reply = viewer.send_request(**{kinds[METHODS[name].input_type]: {}})
                self.assertEqual(reply.error.code, api.Error.PERMISSION_DENIED, name)
        for name in UNARY_METHODS:
            self.assertIn(self.get_status_code(name, "wrong-token"), {"UNAUTHENTICATED", "RESOURCE_EXHAUSTED"})
        unauthenticated_viewer = self.join(token="wrong-token")
        wait_until(lambda: unauthenticated_viewer.ended)
        self.assertEqual(unauthenticated_viewer.latest, {})

    def test_a_link_reaches_no_other_session(self):
        other = self.server.create_session(PACED_SHEET)
        token = self.server.create_link(self.session, role="ROLE_CONTROL").token
        self.assertEqual([entry.id for entry in self.server.call("ListSessions", token).sessions], [self.session])
        for name in CONTROL_ROLE_METHODS - {"Describe", "ListSessions", "Download"}:
            fields = {"Steer": {"event": {"probe": {"site": "rv_apex"}}}, "Export": {"report": {}}}.get(name, {})
            self.assertEqual(self.get_status_code(name, token, session=other, **fields), "NOT_FOUND", name)
        self.assertEqual(self.join(token=token, session=other).wait_for_message("left").code, api.Error.NOT_FOUND)

    def test_revoking_or_expiry_ends_a_stream(self):
        revoked, expiring = self.server.create_link(self.session), self.server.create_link(self.session, lifetime_s=3)
        viewers = [self.join(token=expiring.token), self.join(viewer_class=WebSocketViewer, token=revoked.token)]
        viewers[1].wait_for_message("frame")
        self.call("Share", revoke=revoked.id)
        wait_until(lambda: all(viewer.ended for viewer in viewers))
        self.assertEqual(viewers[1].latest["left"].code, api.Error.UNAUTHENTICATED)
        self.assertIn(self.server.get("/api/server", revoked.token).status, {401, 429})

    def test_every_route_checks_token_host_and_origin(self):
        server, link_token = self.server, self.server.create_link(self.session).token
        for path in ["/", "/app.js", "/app.css", "/healthz"]:
            self.assertEqual(server.get(path).status, 200)
        for path in ["/ws", "/metrics", "/api/server", "/../audit.log", f"/metrics?token={server.token}"]:
            self.assertIn(server.get(path).status, {401, 429}, path)
        self.assertEqual(server.get("/metrics", link_token).status, 403)
        self.assertEqual(server.get("/../audit.log", server.token).status, 404)
        self.assertEqual(server.get("/metrics", server.token, Host="other.example").status, 403)
        self.assertEqual(server.get("/ws", server.token, Origin="https://other.example").status, 403)
        self.assertEqual(server.get("/metrics", server.token).getheader("Cache-Control"), "no-store")
        self.assertIn("default-src 'none'", server.get("/").getheader("Content-Security-Policy"))
        gzipped = [server.get(path, **{"Accept-Encoding": "gzip"}).body for path in ["/", "/app.js", "/app.css"]]
        self.assertLess(sum(map(len, gzipped)), 150_000)

    def test_only_failed_attempts_are_throttled(self):
        self.assertIn(429, [self.server.get("/metrics", "wrong-token").status for _ in range(70)])
        self.assertEqual(self.server.get("/metrics", self.server.token).status, 200)

    def test_health_and_reflection_answer(self):
        serving = b"\x08\x01"
        self.assertEqual(self.server.channel.unary_unary("/grpc.health.v1.Health/Check")(b""), serving)
        reflect = self.server.channel.stream_stream("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo")
        list_services = b"\x3a\x00"
        self.assertIn(b"gheart.v1.Heart", b"".join(reflect(iter([list_services]))))

    def test_remote_users_cannot_name_files(self):
        local_file = self.write_file("mine.nii", "")
        for key, scenario in [
            ("anatomy.file", f'[anatomy]\nfile = "{local_file}"'),
            ("anatomy.image", f'[anatomy]\nimage = "{local_file}"'),
            ("fibres.file", f'[fibres]\nfile = "{local_file}"'),
            ("start.run", f'[start]\nrun = "{self.directory}"'),
            ("view.meshes[0].file", f'[[view.meshes]]\nfile = "{local_file}"'),
            ("events[0].region.markups", f'[[events]]\nat_ms = 1\nregion.markups = "{local_file}"'),
        ]:
            self.assert_rpc_error("INVALID_ARGUMENT", f"{key}: a remote user", self.server.create_session, scenario)
        event = {"stimulus": {"shape": {"markups": str(local_file)}}}
        self.assert_rpc_error("INVALID_ARGUMENT", "a remote user", self.call, "Steer", event=event)

    def test_files_are_private_and_hold_no_token_and_the_audit_log_records_actions(self):
        link = self.server.create_link(self.session, role="ROLE_CONTROL")
        self.join(token=link.token).wait_for_message("frame")
        self.server.call("Drive", link.token, running=False)
        self.server.call("Export", link.token, probes_csv={})
        entries = map(json.loads, (self.server.data / "audit.log").read_text().splitlines())
        actions = [entry["action"] for entry in entries if entry["access"] == link.id]
        self.assertEqual(actions, ["open", "pause", "download_probes.csv"])
        record = self.server.data / "sessions" / self.session / "session.json"
        for file in [self.server.log_file, self.server.data / "audit.log", record]:
            self.assertNotIn(link.token, file.read_text())
            self.assertNotIn(self.server.token, file.read_text())
        for path in [self.server.data, record, record.parent / "run/run.json"]:
            self.assertEqual(stat.S_IMODE(path.stat().st_mode) & 0o077, 0)


NGINX = """
daemon off; master_process off; pid {directory}/nginx.pid; events {{}}
http {{
  access_log off;
  client_body_temp_path {directory}; proxy_temp_path {directory}; fastcgi_temp_path {directory};
  uwsgi_temp_path {directory}; scgi_temp_path {directory};
  server {{
    listen 127.0.0.1:{port} ssl; ssl_certificate {certificate}; ssl_certificate_key {key};
    location /heart/ {{
      proxy_pass http://127.0.0.1:{upstream}/;
      proxy_http_version 1.1;
      proxy_set_header Upgrade $http_upgrade;
      proxy_set_header Connection upgrade;
      proxy_set_header Host $http_host;
      proxy_set_header X-User "Dr Who";
    }}
  }}
}}
"""


def connect_with_tls(port, certificate):
    connection = socket.create_connection(("127.0.0.1", port))
    return ssl.create_default_context(cafile=certificate).wrap_socket(connection, server_hostname="127.0.0.1")


class ProxyCase(Case):
    def open_viewer_through_nginx(self):
        """Returns the server, and a viewer that connects to it as https://lab.example/heart/."""
        certificate, key = make_certificate(self.directory)
        options = "--public-url https://lab.example/heart/ --identity-header X-User"
        server, port = self.start_server(self.write_file("sheet.toml", PACED_SHEET), *options.split()), find_free_port()
        settings = NGINX.format(
            directory=self.directory, port=port, certificate=certificate, key=key, upstream=server.port
        )
        nginx = subprocess.Popen(["/usr/sbin/nginx", "-e", "stderr", "-c", self.write_file("nginx.conf", settings)])
        self.addCleanup(nginx.wait)
        self.addCleanup(nginx.terminate)
        wait_until((self.directory / "nginx.pid").exists)
        headers = {"Host": "lab.example:443", "Origin": "https://lab.example"}
        url, connection = f"wss://127.0.0.1:{port}/heart/ws", connect_with_tls(port, certificate)
        return server, self.open_viewer(server, WebSocketViewer, url=url, connection=connection, headers=headers)


class TlsTest(ProxyCase):
    def test_listening_beyond_loopback_needs_tls(self):
        command = [GHEART, "serve", "--listen", "0.0.0.0", "--data-dir", self.directory]
        result = subprocess.run(command, capture_output=True, text=True, timeout=60)
        self.assertEqual((result.returncode, result.stdout), (2, ""))
        self.assertIn("--tls-cert", result.stderr)

    def test_both_ports_use_tls(self):
        certificate, key = make_certificate(self.directory)
        sheet = self.write_file("sheet.toml", PACED_SHEET)
        server = self.start_server(sheet, "--tls-cert", certificate, "--tls-key", key, root_certificate=certificate)
        self.assertTrue(server.link.startswith("https://127.0.0.1:"))
        self.open_viewer(server).wait_for_message("frame")
        self.open_viewer(
            server, WebSocketViewer, connection=connect_with_tls(server.port, certificate)
        ).wait_for_message("frame")

    def test_nginx_with_tls_a_sub_path_and_a_sign_on_name(self):
        server, viewer = self.open_viewer_through_nginx()
        self.assertTrue(server.link.startswith("https://lab.example/heart/#token="))
        viewer.wait_for_message("frame")
        self.assertEqual(viewer.wait_for_message("room").viewers[0].name, "Dr Who")
