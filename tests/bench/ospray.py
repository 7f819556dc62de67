"""OSPRay 3's side of render.py, through its C interface.

It has no volume of two components and does not shade volumes. So it gets less work than the others: one unlit
volume, which holds the voltage inside the tissue and 0 outside.
"""

import ctypes
import functools
from pathlib import Path

import numpy as np

# From OSPEnums.h.
INSTANCE, VOLUMETRIC_MODEL, BYTE, FLOAT, VEC3F = 0x800006C, 0x8000073, 2500, 6000, 6002
RGBA8, COLOUR = 1, 1
# The minimum voxel value of tissue.
MIN_TISSUE_VALUE = 64


def merge_components(voltage_and_anatomy):
    voltage, anatomy = voltage_and_anatomy.T.astype(float)
    return (
        np.clip(5 * anatomy / 255 - 1.5, 0, 1) * (MIN_TISSUE_VALUE + voltage * (1 - MIN_TISSUE_VALUE / 255))
    ).astype("u1")


@functools.cache
def load_library(prefix: Path):
    library = ctypes.CDLL(prefix / "lib/libospray.so")
    assert library.ospInit(None, None) == 0
    return library


class Ospray:
    def __init__(self, prefix: Path, scene, opacity, colours, side):
        self.library, self.scene, self.side, self.shared_arrays = load_library(prefix), scene, side, []
        self.volume = self.call("NewVolume", b"structuredRegular")
        self.call("SetVec3f", self.volume, b"gridOrigin", *map(float, scene["origin"]))
        self.call("SetVec3f", self.volume, b"gridSpacing", *[float(scene["spacing"])] * 3)
        transfer = self.call("NewTransferFunction", b"piecewiseLinear")
        extinction = -np.log(1 - opacity) / scene["opacity_length"]
        self.set_shared_data(transfer, b"color", np.array(colours, "f4"), VEC3F, len(colours))
        self.set_shared_data(
            transfer, b"opacity", np.minimum(np.arange(256) / MIN_TISSUE_VALUE, 1).astype("f4"), FLOAT, 256
        )
        self.call("SetBox1f", transfer, b"value", 0.0, 255.0)
        self.call("Commit", transfer)
        self.model = self.call("NewVolumetricModel", self.volume)
        self.call("SetObject", self.model, b"transferFunction", transfer)
        self.call("SetFloat", self.model, b"densityScale", float(extinction))
        self.group, self.world = self.call("NewGroup"), self.call("NewWorld")
        self.call("SetObjectAsData", self.group, b"volume", VOLUMETRIC_MODEL, self.model)
        self.instance = self.call("NewInstance", self.group)
        self.call("SetObjectAsData", self.world, b"instance", INSTANCE, self.instance)
        self.camera, self.renderer = self.call("NewCamera", b"perspective"), self.call("NewRenderer", b"scivis")
        self.call("SetFloat", self.camera, b"fovy", float(scene["field_of_view"]))
        self.call("SetVec3f", self.camera, b"up", *map(float, scene["up"]))
        self.call("Commit", self.renderer)
        self.frame = self.call("NewFrameBuffer", side, side, RGBA8, COLOUR)

    def call(self, name, *arguments):
        function = getattr(self.library, "osp" + name)
        function.restype = ctypes.c_void_p
        return ctypes.c_void_p(function(*(ctypes.c_float(x) if isinstance(x, float) else x for x in arguments)))

    def set_shared_data(self, target, name, array, kind, *counts):
        self.shared_arrays.append(array)
        sizes = map(ctypes.c_uint64, (*counts, 1, 1)[:3])
        data = self.call("NewSharedData3D", ctypes.c_void_p(array.ctypes.data), kind, *sizes)
        self.call("SetObject", target, name, data)

    def load(self, values):
        self.set_shared_data(self.volume, b"data", values, BYTE, *self.scene["dims"])
        for part in (self.volume, self.model, self.group, self.instance, self.world):
            self.call("Commit", part)

    def draw(self, eye):
        self.call("SetVec3f", self.camera, b"position", *map(float, eye))
        self.call("SetVec3f", self.camera, b"direction", *map(float, np.subtract(self.scene["centre"], eye)))
        self.call("Commit", self.camera)
        self.call("RenderFrameBlocking", self.frame, self.renderer, self.camera, self.world)
        mapped = self.call("MapFrameBuffer", self.frame, COLOUR)
        pixels = ctypes.string_at(mapped, 4 * self.side**2)
        self.call("UnmapFrameBuffer", mapped, self.frame)
        return np.frombuffer(pixels, "u1").reshape(-1, 4)
