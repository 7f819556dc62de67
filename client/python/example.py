#!/usr/bin/python3
"""Starts a run on a G-Heart server, steers it, and saves frames and the ECG. See docs/api.md."""

import argparse
import csv
import os
import queue
from pathlib import Path

import grpc
from gheart.v1 import service_pb2 as api
from gheart.v1.service_pb2_grpc import HeartStub

SCENARIO = """
name = "Sinus beat, then a premature one"
duration_ms = {duration_ms}

[anatomy]
builtin = "heart"
spacing_mm = {spacing_mm}
"""

Metadata = list[tuple[str, str]]


def save_frames(stub: HeartStub, metadata: Metadata, session: str, side: int, directory: Path) -> None:
    """Saves each new frame until the run ends."""
    outgoing: queue.Queue[api.ClientMessage | None] = queue.Queue()
    outgoing.put(api.ClientMessage(join=api.Join(session=session, size={"width": side, "height": side})))
    saved_ms, finished = -1.0, False
    for message in stub.Watch(iter(outgoing.get, None), metadata=metadata):
        if message.HasField("frame"):
            (directory / f"{message.frame.time_ms:06.0f}ms.jpg").write_bytes(message.frame.jpeg)
            outgoing.put(api.ClientMessage(acknowledge=message.frame.sequence))
            saved_ms = message.frame.time_ms
            if finished:
                outgoing.put(None)
        elif message.status.phase == api.Status.FAILED:
            raise SystemExit(message.status.detail)
        elif message.status.phase == api.Status.FINISHED:
            # The FINISHED status can arrive before the last frame.
            finished = True
            if saved_ms >= message.status.last_ms:
                outgoing.put(None)


def save_ecg(stub: HeartStub, metadata: Metadata, session: str, path: Path) -> None:
    request = api.TracesRequest(session=session)
    with path.open("w", newline="") as stream:
        writer = csv.writer(stream)
        while (rows := stub.GetTraces(request, metadata=metadata)).time_ms:
            if not request.HasField("after_ms"):
                writer.writerow(["time_ms", *(lead.name for lead in rows.ecg)])
            writer.writerows(zip(rows.time_ms, *(lead.values_mv for lead in rows.ecg)))
            request.after_ms = rows.time_ms[-1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="The token is read from GHEART_TOKEN.")
    parser.add_argument("target", help="the server's gRPC port, such as 127.0.0.1:8840")
    parser.add_argument("directory", type=Path)
    parser.add_argument("--duration-ms", type=float, default=800)
    parser.add_argument("--spacing-mm", type=float, default=1)
    parser.add_argument("--side", type=int, default=512, help="frame width and height, in pixels")
    arguments = parser.parse_args()
    arguments.directory.mkdir(parents=True, exist_ok=True)

    # Ignore any HTTP proxy configured in the environment, which would see the token.
    stub = HeartStub(grpc.insecure_channel(arguments.target, [("grpc.enable_http_proxy", 0)]))
    metadata = [("authorization", f"Bearer {os.environ['GHEART_TOKEN']}")]
    scenario = SCENARIO.format(**vars(arguments))
    session = stub.CreateSession(api.CreateSessionRequest(scenario_toml=scenario), metadata=metadata).id

    premature = {"stimulus": {"shape": {"site": ["rv_apex"]}, "start_ms": 400}}
    logged_event = stub.Steer(api.SteerRequest(session=session, event=premature), metadata=metadata)
    print(f"The premature beat is due at {logged_event.at_ms + 400:g} ms.")

    save_frames(stub, metadata, session, arguments.side, arguments.directory)
    save_ecg(stub, metadata, session, arguments.directory / "ecg.csv")


if __name__ == "__main__":
    main()
