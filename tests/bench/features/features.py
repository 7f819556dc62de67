#!/usr/bin/python3
"""Times every feature at three sizes, and prints the tables of docs/performance.md. GHEART names the program."""

import argparse
import functools
import json
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

import inputs
import numpy as np
from table import SIZES, Cost, time_gheart, print_heading, print_row, measure_seconds

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "service"))
from harness import PACED_SHEET, Server, WebSocketViewer, Viewer  # noqa: E402


def map_sizes(*values):
    return dict(zip(SIZES, values))


IMAGE_SIDE = map_sizes(96, 224, 482)
SURFACE_SIDE = map_sizes(50, 160, 506)
VOLUME_SIDE = map_sizes(40, 86, 185)
SPACING_MM = map_sizes(1.5, 0.7, 0.325)
SLAB_MM = map_sizes(5, 11, 23.7)
RENDER_SIDE = map_sizes(243, 768, 2429)
REGIONS = {
    "ischemia": "",
    "border_zone": "",
    "scar": ",border_mm=3",
    "fibrosis": ",density=0.3",
    "lesion": ",through_wall=false",
}
PRESETS = "surface translucent wavefront fused activation fibres short_axis mesh".split()
make_labels = functools.cache(inputs.make_labels)


def format_overrides(*pairs):
    return [word for pair in pairs for word in ("--set", pair)]


@functools.cache
def write_heart_scenario(size):
    """Writes a heart scenario and returns its path. Its model is cached after the first run."""
    if not Path("heart.nii.gz").exists():
        inputs.save_nifti(make_labels(IMAGE_SIDE["medium"]), "heart.nii.gz")
    scenario = Path(f"heart-{size}.toml")
    anatomy = f'file = "heart.nii.gz"\nspacing_mm = {SPACING_MM[size]}\nlabels = {{ lv_wall = 1, rv_wall = 2 }}'
    scenario.write_text(f"duration_ms = 30\n[rhythm]\nstart_ms = 0\n[anatomy]\n{anatomy}\n")
    return scenario


def time_run(scenario, *pairs, directory="scratch"):
    shutil.rmtree(directory, ignore_errors=True)
    return time_gheart("run", scenario, "-o", directory, "--no-pictures", *format_overrides(*pairs))


def read_summary(directory="scratch"):
    return json.loads(Path(directory, "summary.json").read_text())


def time_startup(size, *pairs):
    return time_run(write_heart_scenario(size), "duration_ms=1", "record.checkpoint_every_ms=0", *pairs)


@functools.cache
def record_run(size):
    """Returns the run's directory and its Cost."""
    time_startup(size)
    return f"run-{size}", time_run(write_heart_scenario(size), directory=f"run-{size}")


def benchmark_files():
    print_heading("`gheart info`", "Against VTK or nibabel")
    for formats, sides in [(inputs.IMAGES, IMAGE_SIDE), (inputs.SURFACES, SURFACE_SIDE), (inputs.VOLUMES, VOLUME_SIDE)]:
        for extension, (write, read) in formats.items():

            def measure_cost(size):
                path = Path(f"input-{size}{extension}")
                write(make_labels(sides[size]), path)
                cost = time_gheart("info", path)
                cost.baseline_seconds = measure_seconds(read, path)
                return cost

            print_row(extension, measure_cost)


def benchmark_cells():
    print_heading("20 ms of a block, at fixed steps", "Against copying its states")
    source = np.ones(50_000_000, np.float32)
    copy_seconds_per_byte = min(measure_seconds(np.copyto, source.copy(), source) for _ in range(3)) / source.nbytes
    for model, state_count in {"tp06": 19, "tnnp04": 17, "torord": 43, "courtemanche": 21, "minimal": 4}.items():

        def measure_cost(size):
            side = SLAB_MM[size]
            block = f"anatomy={{slab_mm=[{side},{side},{side}],spacing_mm=0.25}}"
            Path("block.toml").write_text("duration_ms = 20\n[[stimuli]]\nbox_mm = [[0, 0, 0], [2, 2, 2]]\n")
            cost = time_run("block.toml", block, f"tissue.model={model}", "solver.multirate=false", "record.every_ms=0")
            cost.baseline_seconds = (
                read_summary()["cells"] * read_summary()["steps"] * 4 * state_count * copy_seconds_per_byte
            )
            return cost

        print_row(model, measure_cost)


def benchmark_hearts():
    print_heading("A heart", "Against none")

    def time_uncached_startup(size):
        shutil.rmtree("cache", ignore_errors=True)
        return time_startup(size)

    print_row("Model building, start and end of a run", time_uncached_startup)
    time_cached_startup = functools.cache(lambda size: time_startup(size) and time_startup(size))
    print_row("The same from the cache", time_cached_startup)
    print_row("`gheart check`", lambda size: time_gheart("check", write_heart_scenario(size)))
    for kind, extra_options in REGIONS.items():

        def time_with_region(size):
            cost = time_startup(size, f"regions.0={{kind='{kind}',aha=[7,8,13]{extra_options}}}")
            return Cost(cost.seconds, cost.peak_mb, time_cached_startup(size).seconds)

        print_row(f"Start and end with {kind}", time_with_region)

    def time_with_ecg(size):
        directory, cost = record_run(size)
        return Cost(cost.seconds, cost.peak_mb, cost.seconds - read_summary(directory)["measure_seconds"])

    print_row("30 ms of sinus rhythm, with ECG and maps", time_with_ecg)
    print_row(
        "A whole eikonal beat",
        lambda size: time_run(write_heart_scenario(size), "solver.method=eikonal", "duration_ms=500"),
    )

    def time_sweep(size):
        Path("sheet.toml").write_text("duration_ms = 50\n" + PACED_SHEET)
        vary = f'key = "stimuli[0].start_ms"\nrange = [0.1, {map_sizes(0.2, 1, 10)[size]}, 0.1]'
        Path("sweep.toml").write_text(f'scenario = "sheet.toml"\n[[vary]]\n{vary}\n')
        return time_gheart("sweep", "sweep.toml", "-o", f"sweep-{size}")

    print_row("A sweep of 2, 10 and 100 sheets", time_sweep)


def benchmark_exports():
    print_heading("Writing", "Against VTK or nibabel")
    for extension in (".vtu", ".vti", ".pvd", ".nii.gz", ".html"):

        def time_export(size):
            cost = time_gheart("export", record_run(size)[0], "-o", size + extension)
            if extension in inputs.REWRITERS:
                cost.baseline_seconds = measure_seconds(
                    inputs.REWRITERS[extension](size + extension), "peer" + extension
                )
            return cost

        print_row(f"`export` {extension}", time_export)
    for extension in (".stl", ".ply", ".glb"):

        def time_surface(size):
            inputs.save_nifti(make_labels(IMAGE_SIDE[size]), "labels.nii")
            return time_gheart("surface", "labels.nii", "--iso", 0.5, "-o", "surface" + extension)

        print_row(f"`surface` {extension}", time_surface)


def benchmark_rendering():
    print_heading("`gheart render`", "")
    directory = record_run("medium")[0]

    def time_render(size, name, *extra_options):
        return time_gheart(
            "render", directory, "-o", name, "--size", f"{RENDER_SIDE[size]}x{RENDER_SIDE[size]}", *extra_options
        )

    for preset in PRESETS:
        print_row(
            preset,
            lambda size: time_render(
                size, "still.jpg", "--quality", "sharp", *format_overrides(f"view.preset={preset}")
            ),
        )
    print_row("surface, at its finest, as PNG", lambda size: time_render(size, "still.png"))
    print_row("A video of 7 frames", lambda size: time_render(size, "video.mp4", "--to-ms", 30))


def benchmark_service():
    print_heading("Serving a run", "")
    shot = {"size": {"width": 768, "height": 768}}
    costs = {}
    for size in SIZES:
        directory, start_time = record_run(size)[0], time.perf_counter()
        server = Server(Path(tempfile.mkdtemp(dir=".")), directory)

        def record_cost(name, seconds):
            costs.setdefault(name, {})[size] = Cost(seconds, server.get_metric("process_resident_memory_bytes") / 1e6)

        try:
            transports = [
                ("gRPC", Viewer, "From the command to an image"),
                ("WebSocket", WebSocketViewer, "A second viewer's"),
            ]
            for transport, viewer_class, row_label in transports:
                viewer = viewer_class(server, stance="ALONE", playback={"time_ms": 0, "playing": False}, **shot)
                viewer.wait_for_message("frame")
                record_cost(row_label, time.perf_counter() - start_time)
                viewer.wait_for_message("frame", lambda frame: frame.level == 3)

                def seek_frames():
                    for time_ms in (5, 20, 10, 25, 15):
                        viewer.send(playback={"time_ms": time_ms, "playing": False, "live": False})
                        while viewer.latest["frame"].time_ms != time_ms:
                            time.sleep(0.001)

                record_cost(f"A jump in time, {transport}", measure_seconds(seek_frames) / 5)
                viewer.close()
                start_time = time.perf_counter()
            points = [{"x": 0.5, "y": 0.5}]
            record_cost("A pick", measure_seconds(lambda: server.call("Pick", shot=shot, points=points)))
            record_cost("A histogram", measure_seconds(lambda: server.call("GetHistogram", channel="voltage")))
            site = server.call("Pick", shot=shot, points=points).picks[0].cell_mm
            for name in ("The first pacing trial", "The next"):
                record_cost(name, measure_seconds(lambda: server.call("TryPacing", sites_mm=[site])))
        finally:
            server.stop()
    for name, by_size in costs.items():
        print_row(name, by_size.get)


PARTS = {
    "files": benchmark_files,
    "cells": benchmark_cells,
    "hearts": benchmark_hearts,
    "exports": benchmark_exports,
    "pictures": benchmark_rendering,
    "service": benchmark_service,
}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
selected_parts = parser.parse_args().only
with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    os.environ["GHEART_CACHE_DIR"] = os.path.abspath("cache")
    start = time_gheart("--version")
    print(f"`gheart --version` takes {1000 * start.seconds:.0f} ms and {start.peak_mb:.0f} MB.")
    for name in selected_parts:
        PARTS[name]()
