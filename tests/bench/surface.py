"""Times marching cubes beside VTK's flying edges, on the same volumes, thresholds and numbers of threads.

    cmake --build build --target gheart bench_surface
    /usr/bin/python3 tests/bench/surface.py [--labels HEART.nii.gz] [--sides 256 512] [--threads 1 2]

The volume is a heart that fills the cube, blurred from 0 to 1000 as in a scan, and then the same with noise. Both
sides get floats, and make an indexed mesh with normals. VTK runs on each threading back end that it has, and the
fastest counts. A time is the median over the thresholds.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkSMPTools, vtkVersion
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkFiltersCore import vtkFlyingEdges3D
from vtkmodules.vtkImagingCore import vtkImageResize
from vtkmodules.vtkImagingGeneral import vtkImageGaussianSmooth
from vtkmodules.vtkIOImage import vtkNIFTIImageReader

ROOT = Path(__file__).resolve().parents[2]
THRESHOLDS = [300.5, 400.5, 500.5, 600.5, 700.5]
NOISE = 100
Timing = dict[str, float]


def make_heart_volume(labels: Path, side: int) -> vtkImageData:
    reader = vtkNIFTIImageReader()
    reader.SetFileName(str(labels))
    reader.Update()
    image = vtkImageData()
    image.CopyStructure(reader.GetOutput())
    image.AllocateScalars(10, 1)  # VTK_FLOAT
    vtk_to_numpy(image.GetPointData().GetScalars())[:] = 1000 * (
        vtk_to_numpy(reader.GetOutput().GetPointData().GetScalars()) > 0
    )
    blur = vtkImageGaussianSmooth()
    blur.SetInputData(image)
    blur.SetStandardDeviation(1)
    resize = vtkImageResize()
    resize.SetInputConnection(blur.GetOutputPort())
    resize.SetOutputDimensions(side, side, side)
    resize.Update()
    return resize.GetOutput()


def compute_medians(timings: list[Timing]) -> Timing:
    return {key: median(timing[key] for timing in timings) for key in timings[0]}


def time_vtk(volume: vtkImageData, threads: int) -> tuple[str, Timing]:
    results = {}
    for back_end in ("TBB", "STDThread"):
        if not vtkSMPTools.SetBackend(back_end):
            continue
        vtkSMPTools.Initialize(threads)
        assert vtkSMPTools.GetBackend() == back_end
        edges = vtkFlyingEdges3D()
        edges.SetInputData(volume)
        edges.ComputeNormalsOn()
        edges.ComputeScalarsOff()
        timings = []
        for threshold in THRESHOLDS:
            edges.SetValue(0, threshold)
            wall, cpu = time.perf_counter(), time.process_time()
            edges.Update()
            timings.append({"wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu,
                            "triangles": edges.GetOutput().GetNumberOfPolys()})
        results[back_end] = compute_medians(timings)
    return min(results.items(), key=lambda result: result[1]["wall"])


def compare_with_vtk(name: str, volume: vtkImageData, file: Path, options: argparse.Namespace) -> None:
    side = volume.GetDimensions()[0]
    vtk_to_numpy(volume.GetPointData().GetScalars()).tofile(file)
    for threads in options.threads:
        command = [options.build / "bin/bench_surface", file, side, threads, *THRESHOLDS]
        first, *timings, memory = map(json.loads, subprocess.check_output(list(map(str, command))).splitlines())
        gheart_timing = compute_medians(timings)
        back_end, vtk_timing = time_vtk(volume, threads)
        assert abs(gheart_timing["triangles"] / vtk_timing["triangles"] - 1) < 0.03, (gheart_timing, vtk_timing)
        print(
            f"| {name}, {side}³ | {threads} | {gheart_timing['triangles'] / 1e6:.1f} "
            f"| {1000 * vtk_timing['wall']:.0f} ({back_end}, {vtk_timing['cpu'] / vtk_timing['wall']:.1f}) "
            f"| {1000 * gheart_timing['wall']:.0f} | {vtk_timing['wall'] / gheart_timing['wall']:.1f} "
            f"| {vtk_timing['cpu'] / gheart_timing['cpu']:.1f} "
            f"| {1000 * first['wall']:.0f} | {memory['bytes'] / 2**20:.0f} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--labels", type=Path, help="a NIfTI segmentation; by default the built-in heart")
    parser.add_argument("--sides", type=int, nargs="+", default=[256, 512])
    parser.add_argument("--threads", type=int, nargs="+", default=sorted({1, len(os.sched_getaffinity(0))}))
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    options = parser.parse_args()
    print(f"| Volume | Threads | Million triangles | VTK {vtkVersion.GetVTKVersion()}, ms (back end, cores busy) "
          "| G-Heart, ms | Ratio | Ratio of CPU time | Once a volume, ms | Pyramid, MiB |\n" + "|---" * 9 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        labels, file = options.labels or Path(scratch) / "heart.nii", Path(scratch) / "volume.raw"
        if not options.labels:
            subprocess.run([options.build / "bin/gheart", "export", ROOT / "examples/sinus.toml", "--set",
                            "anatomy.spacing_mm=0.5", "-o", labels], check=True, stderr=subprocess.DEVNULL)
        for side in options.sides:
            volume = make_heart_volume(labels, side)
            compare_with_vtk("Heart", volume, file, options)
            values = vtk_to_numpy(volume.GetPointData().GetScalars())
            values += NOISE * np.random.default_rng(1).standard_normal(values.size, dtype=np.float32)
            compare_with_vtk("With noise", volume, file, options)


if __name__ == "__main__":
    main()
