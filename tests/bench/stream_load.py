#!/usr/bin/python3
"""Loads `gheart serve` over loopback, and prints each figure.

The clients run on the same cores as the server, so the figures include their cost. GHEART names the binary.
"""

import argparse
import os
import queue
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "service"))
from harness import GHEART, PACED_SHEET, Server, WebSocketViewer, Viewer, wait_until  # noqa: E402

SIZE = {"width": 768, "height": 768}
PLAY = {"time_ms": 0, "playing": True, "loop": True, "speed_ms_per_s": 100}
RECORDED_MS = 120
# A heart is drawn from a volume of this size, whatever the solver's grid.
ANATOMY_VOXELS = 7e6


class FrameLog:
    """Records (arrival time, JPEG size, frame) for each frame, and discards the JPEG data."""

    def __init__(self):
        self.frames = []

    def __call__(self, frame):
        size, frame.jpeg = len(frame.jpeg), b""
        self.frames.append((time.monotonic(), size, frame))

    def get_frames_since(self, start):
        return [entry for entry in self.frames if entry[0] >= start]


def open_viewer(server, viewer_class, **options):
    return viewer_class(server, on_frame=FrameLog(), size=SIZE, **options)


def measure_frame_rates(viewers, seconds):
    """Returns each viewer's frames per second, after a warm-up period."""
    wait_until(lambda: all(len(viewer.on_frame.frames) >= 5 for viewer in viewers))
    time.sleep(seconds / 2)
    start = time.monotonic()
    time.sleep(seconds)
    return [len(viewer.on_frame.get_frames_since(start)) / seconds for viewer in viewers]


def close_viewers(viewers):
    for viewer in viewers:
        viewer.close()


def compute_percentile(values, fraction):
    return sorted(values)[int(fraction * (len(values) - 1))]


def connect_throttled(port, bits_per_s=2e6, round_trip_s=0.15):
    """Returns a connection to `port` through a relay that adds latency and limits bandwidth."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        connection = socket.create_connection(listener.getsockname())
        near, far = listener.accept()[0], socket.create_connection(("127.0.0.1", port))

    def enqueue_packets(source, packet_queue):
        free_at = 0.0
        while data := source.recv(4096):
            free_at = max(free_at, time.monotonic()) + 8 * len(data) / bits_per_s
            packet_queue.put((free_at + round_trip_s / 2, data))
        packet_queue.put(None)

    def forward_packets(packet_queue, sink):
        for due, data in iter(packet_queue.get, None):
            time.sleep(max(0, due - time.monotonic()))
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)

    def ignore_os_error(function, *arguments):
        try:
            function(*arguments)
        except OSError:
            pass

    for source, sink in [(near, far), (far, near)]:
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        packet_queue = queue.SimpleQueue()
        for job in [(enqueue_packets, source, packet_queue), (forward_packets, packet_queue, sink)]:
            threading.Thread(target=ignore_os_error, args=job, daemon=True).start()
    return connection


def read_cpu_seconds(server):
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def measure_first_wave(server, started):
    """Times startup with a viewer of the web client's size."""
    viewer = Viewer(server, on_frame=FrameLog(), size={"width": 1200, "height": 768})
    stages = [(0, "first image"), (40, "wave visible"), (RECORDED_MS, "wave across")]
    for time_ms, stage_name in stages:
        viewer.wait_for_message("frame", lambda frame: frame.time_ms >= time_ms)
        print(f"{stage_name}, at {time_ms} ms: {time.monotonic() - started:.1f} s after the command; "
              f"{read_cpu_seconds(server):.1f} s of CPU")
    print(viewer.latest["subject"].summary, "; ", viewer.latest["description"].renderer, sep="")
    server.call("Drive", running=False)
    viewer.close()


def measure_follower_rates(server, session, viewer_class, seconds):
    """Returns the frame rates of 29 viewers that follow the presenter."""
    if viewer_class is Viewer:
        command = [Path(GHEART).with_name("bench_followers"), f"127.0.0.1:{server.grpc_port}", session, 29, seconds]
        output = subprocess.check_output(list(map(str, command)), env=os.environ | {"GHEART_TOKEN": server.token})
        return list(map(float, output.split()))
    viewers = [open_viewer(server, viewer_class, session=session) for _ in range(29)]
    frame_rates = measure_frame_rates(viewers, seconds)
    close_viewers(viewers)
    return frame_rates


def measure_playback(server, session, viewer_class, seconds):
    viewers = [open_viewer(server, viewer_class, session=session, playback=PLAY)]
    [single_viewer_rate] = measure_frame_rates(viewers, seconds)
    cells = int(re.match(r"[\d,]+", viewers[0].latest["subject"].summary)[0].replace(",", ""))
    size = statistics.mean(size for _, size, _ in viewers[0].on_frame.frames[-20:])
    print(f"  a lone viewer: {single_viewer_rate:.1f} frames/s of {size / 1000:.0f} kB; "
          f"1/{4 * (ANATOMY_VOXELS + cells) / size:.0f} of the floats shown, "
          f"or 1/{8 * cells / size:.0f} of two floats for each cell of tissue")
    follower_rates = measure_follower_rates(server, session, viewer_class, seconds)
    print(f"  30 following: the slowest gets {min(follower_rates) / single_viewer_rate:.0%} of that")

    viewers += [open_viewer(server, viewer_class, session=session) for _ in range(2)]
    [before, *_] = measure_frame_rates(viewers, seconds)
    slow = open_viewer(server, WebSocketViewer, session=session, connection=connect_throttled(server.port))
    after, slow_rate = measure_frame_rates([viewers[0], slow], 2 * seconds)
    # A loopback viewer receives the same frame as soon as it is encoded.
    render_start_times = {
        (frame.time_ms, frame.draw_ms): arrival_time - frame.draw_ms / 1000
        for arrival_time, _, frame in viewers[0].on_frame.frames
    }
    recent = slow.on_frame.get_frames_since(time.monotonic() - 2 * seconds)
    ages = [
        1000 * (arrival_time - render_start_times[key])
        for arrival_time, _, frame in recent
        if (key := (frame.time_ms, frame.draw_ms)) in render_start_times
    ]
    print(f"  2 Mbit/s and 150 ms, by WebSocket: {slow_rate:.1f} frames/s, at most {max(ages):.0f} ms old (500); "
          f"the others lose {1 - after / before:.0%}")
    close_viewers([slow, *viewers])

    views = [{"camera": {"azimuth_deg": 45 * index}} for index in range(8)]
    viewers = [
        open_viewer(server, viewer_class, session=session, playback=PLAY, view=view, stance="ALONE") for view in views
    ]
    frame_rates = measure_frame_rates(viewers, seconds)
    print(f"  8 cameras: {sum(frame_rates):.1f} frames/s in all; "
          f"the slowest gets {min(frame_rates) / statistics.mean(frame_rates):.0%} of an even share")
    close_viewers(viewers)


def measure_dragging(server, viewer_class, seconds):
    server.call("Drive", running=True, pace_ms_per_s=0)
    viewer = open_viewer(server, viewer_class, stance="ALONE", playback={"live": True})
    viewer.wait_for_message("frame")
    send_times, start = {}, time.monotonic()
    for revision in range(1, int(60 * (seconds + 1))):
        send_times[revision] = time.monotonic()
        viewer.send(look={"revision": revision, "camera": {"azimuth_deg": revision}})
        time.sleep(1 / 60)
    frames, released = viewer.on_frame.get_frames_since(start + 1), time.monotonic()
    server.call("Drive", running=False)
    viewer.wait_for_message("frame", lambda frame: frame.level > 0)
    sharp_s = time.monotonic() - released
    viewer.close()
    delays = [1000 * (arrival_time - send_times[frame.revision]) for arrival_time, _, frame in frames]
    # A frame shows the newest input at its start, which is on average half an input's interval old.
    overhead_ms = statistics.median(delay - frame.draw_ms for delay, (_, _, frame) in zip(delays, frames)) - 1000 / 120
    input_latencies_ms = [
        1000
        * (next(arrival_time for arrival_time, _, frame in frames if frame.revision >= revision) - send_times[revision])
        for revision in range(frames[0][2].revision, frames[-1][2].revision)
    ]
    print(f"  dragging while solving: {len(frames) / (released - start - 1):.1f} frames/s (15); "
          f"95% of inputs are shown within {compute_percentile(input_latencies_ms, 0.95):.0f} ms (150); "
          f"the service adds {overhead_ms:.1f} ms (10); sharp after {sharp_s:.1f} s (1)")


def measure_churn(server, reconnect_count, session_count):
    def run_cycle(fraction):
        for _ in range(int(fraction * session_count)):
            session = server.create_session(PACED_SHEET)
            viewer = Viewer(server, session=session)
            viewer.wait_for_message("frame")
            viewer.close()
            server.call("DeleteSession", session=session)
        for index in range(int(fraction * reconnect_count)):
            viewer = (Viewer, WebSocketViewer)[index % 2](server)
            viewer.wait_for_message("room")
            viewer.close()
        time.sleep(3)
        process = Path(f"/proc/{server.process.pid}")
        threads, descriptors = (len(os.listdir(process / name)) for name in ("task", "fd"))
        return server.get_metric("process_resident_memory_bytes"), threads, descriptors

    before, after = run_cycle(0.1), run_cycle(1)
    print(f"{reconnect_count} reconnects and {session_count} sessions, after a tenth as many: "
          f"memory {before[0] / 1e6:.0f} to {after[0] / 1e6:.0f} MB "
          f"; threads {before[1]} to {after[1]}; descriptors {before[2]} to {after[2]}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=6, help="for each measurement")
    parser.add_argument("--only", choices=["start", "playback", "dragging", "churn"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        os.environ["GHEART_CACHE_DIR"] = directory
        started = time.monotonic()
        server = Server(Path(directory))
        try:
            measure_first_wave(server, started)
            recording = server.call("SaveSession").id
            for name, viewer_class in [("gRPC", Viewer), ("WebSocket", WebSocketViewer)]:
                print(name)
                if arguments.only in (None, "playback"):
                    measure_playback(server, recording, viewer_class, arguments.seconds)
                if arguments.only in (None, "dragging"):
                    measure_dragging(server, viewer_class, arguments.seconds)
            server.call("DeleteSession", session=recording)
            if arguments.only in (None, "churn"):
                measure_churn(server, 1000, 200)
        finally:
            server.stop()


if __name__ == "__main__":
    main()
