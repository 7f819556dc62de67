"""Times the renderer beside VTK's two volume mappers and OSPRay, on the same volumes, cameras and transfer functions.

    micromamba create -y -p /tmp/vtk -c conda-forge vtk-base numpy
    micromamba create -y -p /tmp/ospray -c conda-forge ospray
    cmake --build build --target bench_render
    /tmp/vtk/bin/python tests/bench/render.py [--ospray /tmp/ospray] [--scenario HEART.toml] [--pictures DIRECTORY]

Both sides draw 768 x 768 with one ray a pixel, one sample a voxel, linear interpolation and shading, and end
with the pixels in host memory. VTK gets one volume of two dependent components, its fastest way to colour an
anatomy by voltage.
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import vtkmodules.vtkRenderingOpenGL2  # noqa: F401 (registers the render window)
from ospray import Ospray, merge_components
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonDataModel import vtkImageData, vtkPiecewiseFunction
from vtkmodules.vtkIOImage import vtkPNGWriter
from vtkmodules.vtkRenderingCore import (
    vtkCamera,
    vtkColorTransferFunction,
    vtkRenderer,
    vtkRenderWindow,
    vtkVolume,
    vtkWindowToImageFilter,
)
from vtkmodules.vtkRenderingVolume import vtkFixedPointVolumeRayCastMapper
from vtkmodules.vtkRenderingVolumeOpenGL2 import vtkOpenGLGPUVolumeRayCastMapper

os.environ.setdefault("VTK_DEFAULT_OPENGL_WINDOW", "vtkEGLRenderWindow")

Record = dict[str, Any]
MAPPERS = {"fixed point": vtkFixedPointVolumeRayCastMapper, "GL": vtkOpenGLGPUVolumeRayCastMapper}
COLOURS = [(0.5, 0.16, 0.27), (0.96, 0.43, 0.13), (0.99, 0.96, 0.75)]
SIDE = 768
CASES = ("orbit", "still")


def time_frames(frame_count: int, draw: Callable[[int], None]) -> Record:
    wall, cpu = time.perf_counter(), time.process_time()
    for frame in range(frame_count):
        draw(frame)
    return {"wall": (time.perf_counter() - wall) / frame_count, "cpu": (time.process_time() - cpu) / frame_count}


def make_volume(gheart_result: Record, preset: str, mapper: Any) -> vtkVolume:
    mapper.SetAutoAdjustSampleDistances(False)
    mapper.SetSampleDistance(gheart_result["spacing"])
    colours = vtkColorTransferFunction()
    for value, colour in zip((0, 128, 255), COLOURS):
        colours.AddRGBPoint(value, *colour)
    opacity = vtkPiecewiseFunction()
    opacity.AddPoint(0.3 * 255, 0)
    opacity.AddPoint(0.5 * 255, gheart_result[preset]["opacity"])
    volume = vtkVolume()
    volume.SetMapper(mapper)
    settings = volume.GetProperty()
    settings.IndependentComponentsOff()
    settings.SetColor(colours)
    settings.SetScalarOpacity(opacity)
    settings.SetScalarOpacityUnitDistance(gheart_result["opacity_length"])
    settings.SetInterpolationTypeToLinear()
    settings.ShadeOn()
    return volume


def read_volumes(directory: Path) -> list[np.ndarray]:
    return [np.fromfile(directory / f"volume{i}.raw", np.uint8).reshape(-1, 2) for i in range(2)]


def position_camera(camera: vtkCamera, gheart_result: Record, azimuth: float) -> None:
    camera.SetFocalPoint(*gheart_result["centre"])
    camera.SetViewUp(*gheart_result["up"])
    camera.SetViewAngle(gheart_result["field_of_view"])
    camera.SetPosition(*gheart_result["eye"])
    camera.Azimuth(azimuth)


def save_png(image: vtkImageData, path: Path) -> None:
    writer = vtkPNGWriter()
    writer.SetFileName(str(path))
    writer.SetInputData(image)
    writer.Write()


def time_reference(gheart_result: Record, load: Callable[[int], None], draw: Callable[[float], None]) -> Record:
    steps = gheart_result["orbit_steps"]
    return {
        "still": time_frames(4, lambda frame: (load((frame + 1) % 2), draw(0))),
        "orbit": time_frames(steps, lambda frame: draw(360 * (frame + 1) / steps - 15)),
    }


def measure_ospray(gheart_result: Record, preset: str, prefix: Path, directory: Path) -> Record:
    frames, camera = [merge_components(volume) for volume in read_volumes(directory)], vtkCamera()
    reference = Ospray(prefix, gheart_result, gheart_result[preset]["opacity"], COLOURS, SIDE)

    def draw(azimuth: float) -> np.ndarray:
        position_camera(camera, gheart_result, azimuth)
        return reference.draw(camera.GetPosition())

    reference.load(frames[0])
    image = vtkImageData()
    image.SetDimensions(SIDE, SIDE, 1)
    image.GetPointData().SetScalars(numpy_to_vtk(draw(0)[:, :3].copy(), deep=True))
    save_png(image, directory / f"ospray-{preset}.png")
    return time_reference(gheart_result, lambda frame: reference.load(frames[frame]), draw)


def measure_vtk(gheart_result: Record, preset: str, name: str, directory: Path) -> Record:
    frames = read_volumes(directory)
    image = vtkImageData()
    image.SetDimensions(*gheart_result["dims"])
    image.SetSpacing(*[gheart_result["spacing"]] * 3)
    image.SetOrigin(*gheart_result["origin"])
    mapper = MAPPERS[name]()
    mapper.SetInputData(image)
    renderer = vtkRenderer()
    renderer.AddVolume(make_volume(gheart_result, preset, mapper))
    window = vtkRenderWindow()
    window.SetOffScreenRendering(True)
    window.SetMultiSamples(0)
    window.SetSize(SIDE, SIDE)
    window.AddRenderer(renderer)
    pixels = vtkWindowToImageFilter()
    pixels.SetInput(window)
    pixels.ShouldRerenderOff()

    def draw(azimuth: float) -> None:
        position_camera(renderer.GetActiveCamera(), gheart_result, azimuth)
        renderer.ResetCameraClippingRange()
        window.Render()
        pixels.Modified()
        pixels.Update()

    def load(frame: int) -> None:
        image.GetPointData().SetScalars(numpy_to_vtk(frames[frame]))

    load(0)
    draw(0)
    save_png(pixels.GetOutput(), directory / f"vtk-{name.replace(' ', '-')}-{preset}.png")
    return time_reference(gheart_result, load, draw)


def print_report(preset: str, gheart_result: Record, references: dict[str, Record]) -> None:
    print(f"\n{preset}: ms a frame, wall (CPU)")
    for case in CASES:
        times = {"G-Heart": gheart_result[case]} | {name: reference[case] for name, reference in references.items()}
        wall, cpu = (
            min(reference[case][clock] for reference in references.values()) / gheart_result[case][clock]
            for clock in ("wall", "cpu")
        )
        figures = ", ".join(f"{name} {1e3 * t['wall']:.0f} ({1e3 * t['cpu']:.0f})" for name, t in times.items())
        print(f"  {case}: {figures}: {wall:.1f}x ({cpu:.1f}x)")
    for case in ("drag", "kappa", "curve"):
        result = gheart_result[case]
        print(
            f"  {case}: {1 / result['frame']['wall']:.1f} frames/s at {result['scale']:.2f} of full size,"
            f" sharp after {result['sharp_after']:.2f} s"
        )
    print(f"  1920 x 1080, orbiting, to JPEG: {1 / gheart_result['full_hd']['wall']:.1f} frames/s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--scenario", help="its anatomy is drawn instead of the 200 x 200 x 300 phantom")
    parser.add_argument("--program", default=Path(__file__).parents[2] / "build/bin/bench_render")
    parser.add_argument("--mappers", nargs="+", choices=MAPPERS, default=list(MAPPERS))
    parser.add_argument("--ospray", type=Path, help="OSPRay's installation prefix")
    parser.add_argument("--pictures", type=Path, help="the output directory for each renderer's images and the volumes")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        directory = arguments.pictures or Path(scratch)
        directory.mkdir(parents=True, exist_ok=True)
        command = [arguments.program, directory, *([arguments.scenario] if arguments.scenario else [])]
        gheart_result = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        print(
            f"{gheart_result['device']}\n"
            f"{' x '.join(map(str, gheart_result['dims']))} voxels of {gheart_result['spacing']:.2f} mm"
        )
        for preset in ("translucent", "dense"):
            references = {
                f"VTK {name}": measure_vtk(gheart_result, preset, name, directory) for name in arguments.mappers
            }
            if arguments.ospray:
                references["OSPRay"] = measure_ospray(gheart_result, preset, arguments.ospray, directory)
            print_report(preset, gheart_result[preset], references)


if __name__ == "__main__":
    main()
