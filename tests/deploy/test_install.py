"""`cmake --install`, and what it installs: the client's package, the man page, completion, the unit and the site."""

import os
import re
import shlex
import socket
import ssl
import subprocess
import tempfile
from pathlib import Path

import grpc
from harness import (
    GHEART,
    PACED_SHEET,
    ROOT,
    Case,
    HeartStub,
    WebSocketViewer,
    find_free_port,
    make_certificate,
    wait_until,
)

NGINX = """
daemon off; master_process off; pid nginx.pid; events {}
http {
  access_log off;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  include site.conf;
}
"""


def run_command(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def list_non_system_runtime(program):
    """The GCC runtime libraries that `program` loads from outside /usr/lib. The loader's cache is disabled, because it
    may list the compiler's directory, which another machine lacks. A missing symbol version fails the call."""
    loader = re.search(r"interpreter: (.*)\]", run_command("readelf", "-l", program))[1]
    listing = run_command(loader, "--inhibit-cache", "--list", program, stderr=subprocess.STDOUT)
    assert "not found" not in listing, listing
    paths = re.findall(r"lib(?:stdc\+\+|gcc_s|gomp)\.so\.\d+ => (.*) \(", listing)
    assert paths, listing
    return {path for path in (Path(path).resolve() for path in paths) if not path.is_relative_to("/usr/lib")}


class InstallTest(Case):
    @classmethod
    def setUpClass(cls):
        cls.prefix = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        for component in ("server", "client"):
            run_command("cmake", "--install", Path(GHEART).parents[1], "--prefix", cls.prefix, "--component", component)
        cls.gheart = cls.prefix / "bin/gheart"

    def test_a_gcc_12_project_finds_the_client_library_and_calls_a_server(self):
        run_command("cmake", "-S", ROOT / "tests/deploy/consumer", "-B", self.directory, "-G", "Ninja",
                    f"-DCMAKE_PREFIX_PATH={self.prefix}", "-DCMAKE_CXX_COMPILER=g++-12")
        run_command("cmake", "--build", self.directory)
        server = self.start_server(self.write_file("sheet.toml", PACED_SHEET))
        version = run_command(self.directory / "consumer", f"127.0.0.1:{server.grpc_port}", input=server.token)
        self.assertEqual(run_command(self.gheart, "--version"), f"gheart {version}")

    def test_installed_programs_load_the_private_runtime_after_relocation(self):
        build_directory = Path(GHEART).parents[1]
        for component, name in (("server", "gheart"), ("viewer", "gheart-viewer")):
            with self.subTest(component):
                if not (build_directory / "bin" / name).exists():
                    self.skipTest(f"{name} is not built")
                run_command("cmake", "--install", build_directory, "--prefix", self.directory / "original",
                            "--component", component)
                prefix = (self.directory / "original").rename(self.directory / component).resolve()
                self.assertRegex(run_command(prefix / "bin" / name, "--version"), r"\d+\.\d+")
                dynamic_section = run_command("readelf", "-d", prefix / "bin" / name)
                search_path = re.findall(r"\(R(?:UN)?PATH\).*\[(.*)\]", dynamic_section)
                self.assertEqual([entry for path in search_path for entry in path.split(":") if entry[:1] != "$"], [])
                for library in list_non_system_runtime(prefix / "bin" / name):
                    self.assertTrue(library.is_relative_to(prefix), library)
                    self.assertIn("GCC Runtime Library Exception", (library.parent / "NOTICE").read_text())

    def test_the_build_tree_has_its_own_runtime(self):
        runtime_directory = Path(GHEART).resolve().parents[1] / "runtime"
        self.assertEqual(list_non_system_runtime(GHEART), set(runtime_directory.glob("*.so.*")))

    def test_the_man_page_and_completion_know_every_command_and_option(self):
        page = run_command("man", "--warnings", "-l", self.prefix / "share/man/man1/gheart.1", stderr=subprocess.STDOUT,
                           env=os.environ | {"MANWIDTH": "500", "LC_ALL": "C"})
        self.assertNotIn("warning:", page)

        def get_completions(*words):
            script = 'source "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _gheart "$1" "${@: -1}" "${@: -2:1}"'
            return run_command("bash", "-c", script + '; echo "${COMPREPLY[@]}"',
                               self.prefix / "share/bash-completion/completions/gheart", "gheart", *words).split()

        commands = re.findall(r"^  ([a-z]+) ", run_command(self.gheart, "--help"), re.MULTILINE)
        self.assertIn("surface", commands)
        self.assertEqual(get_completions("")[2:], commands)
        for command in commands:
            usage = run_command(self.gheart, command, "--help")
            options = set(re.findall(r"^  (?:-\w,)?(--[\w-]+)", usage, re.MULTILINE))
            self.assertEqual(set(get_completions(command, "--")), options)
            section = re.search(rf"^   gheart {command}\b(.*?)^ {{0,3}}\S", page, re.MULTILINE | re.DOTALL)[1]
            self.assertEqual([option for option in options - {"--help"} if option not in section], [])
        self.assertEqual(get_completions("run", "--device", "c"), ["cpu", "cuda"])
        self.assertEqual(get_completions("run", "-o", ""), [])

    def test_the_units_commands_make_a_token_and_serve(self):
        unit = (self.prefix / "lib/systemd/system/gheart.service").read_text()
        prepare, start = re.findall(r"^ExecStart(?:Pre)?=(.*)", unit, re.MULTILINE)
        run_command(*shlex.split(prepare), cwd=self.directory)
        arguments = re.sub(r"\d{4}", "0", start).replace(
            "$GHEART_OPTIONS", str(self.write_file("sheet.toml", PACED_SHEET))
        )
        with subprocess.Popen(arguments.split(), executable=self.gheart, cwd=self.directory, text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
            link = server.stdout.readline()
            server.terminate()
        self.assertRegex(link, r"^http://127.0.0.1:\d+/\n")
        self.assertEqual(server.returncode, 0)

    def test_the_nginx_site_carries_the_websocket_and_grpc(self):
        certificate, key = make_certificate(self.directory)
        server = self.start_server(self.write_file("sheet.toml", PACED_SHEET), "--public-url", "https://lab.example/")
        port, site = find_free_port(), (self.prefix / "share/doc/gheart/nginx/gheart.conf").read_text()
        for old, new in {
            "listen 80": f"listen unix:{self.directory}/plain", "listen 443": f"listen 127.0.0.1:{port}",
            ":8740": f":{server.port}", ":8840": f":{server.grpc_port}", "heart.example": "lab.example",
            "/etc/ssl/certs/gheart.pem": certificate, "/etc/ssl/private/gheart.key": key,
        }.items():
            site = re.sub(rf"{old}\b", str(new), site)
        self.write_file("site.conf", site)
        self.write_file("nginx.conf", NGINX)
        nginx = subprocess.Popen(["/usr/sbin/nginx", "-e", "stderr", "-p", self.directory, "-c", "nginx.conf"])
        self.addCleanup(nginx.wait)
        self.addCleanup(nginx.terminate)
        wait_until((self.directory / "nginx.pid").exists)

        connection = ssl.create_default_context(cafile=certificate).wrap_socket(
            socket.create_connection(("127.0.0.1", port)), server_hostname="lab.example")
        headers = {"Host": "lab.example", "Origin": "https://lab.example"}
        self.open_viewer(
            server, WebSocketViewer, url=f"wss://127.0.0.1:{port}/ws", connection=connection, headers=headers
        ).wait_for_message("frame")

        credentials = grpc.ssl_channel_credentials(certificate.read_bytes())
        channel = self.enterContext(
            grpc.secure_channel(f"127.0.0.1:{port}", credentials, [("grpc.enable_http_proxy", 0)])
        )
        server.stub = HeartStub(channel)
        self.open_viewer(server).wait_for_message("frame", lambda frame: frame.time_ms > 0)
        self.assert_rpc_error("UNAUTHENTICATED", "", server.call, "GetStatus", token="not-the-owners-token")
