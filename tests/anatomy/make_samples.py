"""Writes one label image and one hollow box in every format, with nibabel, VTK and hand-written encoders.

The image has 12 x 10 x 8 voxels of 0.5 x 1 x 1.5 mm, the first at LPS (3, 4, 5). Voxels [2:9, 1:7, 2:6] have
label 1, except [2:4, 1:3, 2:4], which have label 2. The box is 40 x 50 x 60 mm around a void of 20 x 30 x 40 mm.
Every free-text header field and every file name contains a fictitious patient's name.
"""

import base64
import gzip
import json
import struct
import sys
import zlib
from pathlib import Path

import nibabel
import numpy as np
from vtkmodules import vtkIOGeometry, vtkIOLegacy, vtkIOPLY, vtkIOXML
from vtkmodules.util.numpy_support import numpy_to_vtk, numpy_to_vtkIdTypeArray
from vtkmodules.vtkCommonCore import vtkPoints
from vtkmodules.vtkCommonDataModel import vtkCellArray, vtkImageData, vtkPolyData, vtkUnstructuredGrid

NAME = "Quillfeather"
root = Path(sys.argv[1])


def make_path(category, suffix):
    (root / category).mkdir(exist_ok=True)
    return root / category / (NAME + suffix)


def save_vtk(writer, data, path, *settings):
    writer = writer()
    writer.SetFileName(str(path))
    writer.SetInputData(data)
    for setting in settings:
        getattr(writer, setting)()
    writer.Write()


labels = np.zeros((12, 10, 8), np.uint8)
labels[2:9, 1:7, 2:6] = 1
labels[2:4, 1:3, 2:4] = 2
raw = labels.tobytes("F")
affine = np.array([[-0.5, 0, 0, -3], [0, -1, 0, -4], [0, 0, 1.5, 5], [0, 0, 0, 1]])


def save_nifti(path, values=labels, image_type=nibabel.Nifti1Image, order="<", sform=affine, qform=affine):
    image = image_type(values, None, image_type.header_class(endianness=order))
    image.set_data_dtype(values.dtype)
    image.set_qform(qform, 1)
    image.set_sform(sform, 1)
    image.header["descrip"] = NAME
    nibabel.save(image, path)


save_nifti(make_path("images", ".nii"))
save_nifti(make_path("images", "_float.nii.gz"), labels.astype(np.float32), order=">")
save_nifti(make_path("images", "_2.nii.gz"), labels.astype(np.int16), nibabel.Nifti2Image)
save_nifti(make_path("other", "_conflict.nii"), sform=np.eye(4), qform=np.diag([1.3, 1.3, 10, 1]))
(root / "other" / NAME).mkdir()
for mask, values in {"heart_myocardium": labels > 0, "scar": labels == 2, f"liver_{NAME}": labels == 0}.items():
    save_nifti(root / "other" / NAME / f"{mask}.nii.gz", values.astype(np.uint8))

nrrd = (
    f"NRRD0004\ntype: uint8\ndimension: 3\nspace: right-anterior-superior\nsizes: 12 10 8\ncontent: {NAME}\n"
    "space directions: (-0.5,0,0) (0,-1,0) (0,0,1.5)\nkinds: domain domain domain\nspace origin: (-3,-4,5)\n"
)
make_path("images", ".nrrd").write_bytes(f"{nrrd}encoding: gzip\n\n".encode() + gzip.compress(raw))
make_path("images", "_raw.nrrd").write_bytes(f"{nrrd}encoding: raw\n\n".encode() + raw)
make_path("images", ".nhdr").write_text(f"{nrrd}encoding: raw\ndata file: ../other/voxels.raw\n")
(root / "other/voxels.raw").write_bytes(raw)
layered = nrrd.replace("dimension: 3", "dimension: 4").replace("sizes:", "sizes: 2")
layered = layered.replace("directions:", "directions: none").replace("kinds:", "kinds: list")
for layer, segment in enumerate(["Scar", "LV myocardium"]):
    layered += f"Segment{layer}_Name:={segment}\nSegment{layer}_Layer:={layer}\nSegment{layer}_LabelValue:=1\n"
layers = np.stack([labels == 2, labels > 0]).astype(np.uint8).tobytes("F")
make_path("other", ".seg.nrrd").write_bytes(f"{layered}encoding: gzip\n\n".encode() + gzip.compress(layers))

meta = (
    f"ObjectType = Image\nNDims = 3\nName = {NAME}\nBinaryData = True\nOffset = 3 4 5\n"
    "ElementSpacing = 0.5 1 1.5\nDimSize = 12 10 8\nElementType = MET_UCHAR\n"
)
deflated = zlib.compress(raw)
make_path("images", ".mha").write_bytes(f"{meta}ElementDataFile = LOCAL\n".encode() + raw)
make_path("images", "_zlib.mha").write_bytes(
    f"{meta}CompressedData = True\nCompressedDataSize = {len(deflated)}\nElementDataFile = LOCAL\n".encode()
    + deflated
)
make_path("images", ".mhd").write_text(f"{meta}ElementDataFile = ../other/voxels.raw\n")

grid = vtkImageData()
grid.SetDimensions(labels.shape)
grid.SetSpacing(0.5, 1, 1.5)
grid.SetOrigin(3, 4, 5)
grid.GetPointData().SetScalars(numpy_to_vtk(labels.ravel("F").astype(np.int16), True))
save_vtk(vtkIOXML.vtkXMLImageDataWriter, grid, make_path("images", ".vti"))
save_vtk(vtkIOXML.vtkXMLImageDataWriter, grid, make_path("images", "_raw.vti"),
         "EncodeAppendedDataOff", "SetCompressorTypeToNone")
save_vtk(vtkIOLegacy.vtkStructuredPointsWriter, grid, make_path("images", ".vtk"), "SetFileTypeToBinary")
save_vtk(vtkIOLegacy.vtkStructuredPointsWriter, grid, make_path("images", "_text.vtk"))


def encode_dicom_element(group, element, vr, value):
    value = value.encode() if isinstance(value, str) else value
    value += (b"\0" if vr == "UI" else b" ") * (len(value) % 2)
    size = struct.pack("<xxI" if vr == "OW" else "<H", len(value))
    return struct.pack("<HH", group, element) + vr.encode() + size + value


(root / "images" / NAME).mkdir()
for z in range(8):
    ct = "1.2.840.10008.5.1.4.1.1.2"
    file_meta = encode_dicom_element(2, 2, "UI", ct) + encode_dicom_element(2, 0x10, "UI", "1.2.840.10008.1.2.1")
    elements = [(8, 0x16, "UI", ct), (8, 0x18, "UI", f"1.2.3.{z}"), (8, 0x60, "CS", "CT"), (0x10, 0x10, "PN", NAME)]
    elements += [(0x20, 0xE, "UI", "1.2.3"), (0x20, 0x32, "DS", f"3\\4\\{5 + 1.5 * z}")]
    elements += [(0x20, 0x37, "DS", "1\\0\\0\\0\\1\\0"), (0x28, 4, "CS", "MONOCHROME2"), (0x28, 0x30, "DS", "1\\0.5")]
    sizes = {2: 1, 0x10: 10, 0x11: 12, 0x100: 16, 0x101: 16, 0x102: 15, 0x103: 0}
    elements += [(0x28, tag, "US", struct.pack("<H", size)) for tag, size in sizes.items()]
    elements += [(0x7FE0, 0x10, "OW", labels[:, :, z].astype("<u2").tobytes("F"))]
    (root / "images" / NAME / f"{NAME}{z * 3 % 8}").write_bytes(
        bytes(128) + b"DICM" + encode_dicom_element(2, 0, "UL", struct.pack("<I", len(file_meta))) + file_meta
        + b"".join(encode_dicom_element(*element) for element in sorted(elements))
    )


def save_tiff(path, pages, description):
    description = description.encode().ljust(63) + b"\0"
    data = b"II*\0" + struct.pack("<I", 88) + struct.pack("<4I", 2, 1, 1, 1) + description
    for count, z in enumerate(pages, 1):
        tags = [(256, 4, 1, 12), (257, 4, 1, 10), (258, 3, 1, 8), (262, 3, 1, 1), (270, 2, 64, 24)]
        tags += [(273, 4, 1, len(data) + 126), (278, 4, 1, 10), (279, 4, 1, 120), (282, 5, 1, 8), (283, 5, 1, 16)]
        next_offset = len(data) + 246 if count < len(pages) else 0
        data += struct.pack("<H", 10) + b"".join(struct.pack("<HHII", *tag) for tag in tags)
        data += struct.pack("<I", next_offset) + labels[:, :, z].tobytes("F")
    path.write_bytes(data)


save_tiff(make_path("other", ".tif"), range(8), "ImageJ=1.53\nunit=mm\nspacing=1.5\n")
(root / "other/pages").mkdir()
for z in range(8):
    save_tiff(root / f"other/pages/{NAME}{z + 6}.tif", [z], NAME)

# The box is 26 blocks of six tetrahedra. Its surface is the faces that belong to exactly one tetrahedron.
points = np.array([(x, y, z) for z in (0, 10, 50, 60) for y in (0, 10, 40, 50) for x in (0, 10, 30, 40)], float) + 0.3
edge_paths = [(1, 4, 16), (1, 16, 4), (4, 1, 16), (4, 16, 1), (16, 1, 4), (16, 4, 1)]
corners = [x + 4 * y + 16 * z for x, y, z in np.ndindex(3, 3, 3) if (x, y, z) != (1, 1, 1)]
tetrahedra = np.array([np.cumsum((corner, *edge_path)) for corner in corners for edge_path in edge_paths])
faces, use_counts = np.unique([np.delete(t, k) for t in tetrahedra for k in range(4)], axis=0, return_counts=True)
faces = faces[use_counts == 1]
is_upper = points[tetrahedra].mean(1)[:, 2] > 50
fibres = np.where(is_upper[:, None], [0.0, 2, 0], [-1.0, 0, 0])


def make_vtk_mesh(mesh, cells):
    mesh.SetPoints(vtkPoints())
    mesh.GetPoints().SetData(numpy_to_vtk(points, True))
    array = vtkCellArray()
    array.SetCells(len(cells), numpy_to_vtkIdTypeArray(np.insert(cells, 0, cells.shape[1], 1).ravel(), True))
    mesh.SetPolys(array) if cells.shape[1] == 3 else mesh.SetCells(10, array)
    return mesh


surface = make_vtk_mesh(vtkPolyData(), faces)
for suffix, writer in {".stl": vtkIOGeometry.vtkSTLWriter, ".ply": vtkIOPLY.vtkPLYWriter,
                       ".vtk": vtkIOLegacy.vtkPolyDataWriter}.items():
    save_vtk(writer, surface, make_path("surfaces", suffix), "SetFileTypeToBinary")
    save_vtk(writer, surface, make_path("surfaces", "_text" + suffix), "SetFileTypeToASCII")
save_vtk(vtkIOGeometry.vtkOBJWriter, surface, make_path("surfaces", ".obj"))
save_vtk(vtkIOXML.vtkXMLPolyDataWriter, surface, make_path("surfaces", ".vtp"))
save_vtk(vtkIOGeometry.vtkSTLWriter, make_vtk_mesh(vtkPolyData(), faces[1:]), make_path("other", "_hole.stl"))

buffer = (points[:, [0, 2, 1]] * [1, 1, -1] / 2000).astype("<f4").tobytes() + faces.astype("<u2").tobytes()
gltf = {
    "asset": {"version": "2.0"},
    "scenes": [{"nodes": [0]}],
    "nodes": [{"children": [1], "scale": [2, 2, 2]}, {"mesh": 0, "name": "box"}],
    "meshes": [{"primitives": [{"attributes": {"POSITION": 0}, "indices": 1}]}],
    "accessors": [
        {"bufferView": 0, "componentType": 5126, "count": 64, "type": "VEC3"},
        {"bufferView": 0, "byteOffset": 768, "componentType": 5123, "count": faces.size, "type": "SCALAR"},
    ],
    "bufferViews": [{"buffer": 0, "byteLength": len(buffer)}],
}
(root / "other/box.bin").write_bytes(buffer)
inline = "data:application/octet-stream;base64," + base64.b64encode(buffer).decode()
for suffix, uri in {".gltf": "../other/box.bin", "_inline.gltf": inline}.items():
    document = gltf | {"buffers": [{"byteLength": len(buffer), "uri": uri}]}
    make_path("surfaces", suffix).write_text(json.dumps(document))

volume = make_vtk_mesh(vtkUnstructuredGrid(), tetrahedra)
for name, values in {"elemTag": np.where(is_upper, 7, 3), "fiber": fibres}.items():
    array = numpy_to_vtk(values, True)
    array.SetName(name)
    volume.GetCellData().AddArray(array)
save_vtk(vtkIOXML.vtkXMLUnstructuredGridWriter, volume, make_path("volumes", ".vtu"))
save_vtk(vtkIOLegacy.vtkUnstructuredGridWriter, volume, make_path("volumes", ".vtk"), "SetFileTypeToBinary")
save_vtk(vtkIOLegacy.vtkUnstructuredGridWriter, volume, make_path("volumes", "_text.vtk"))
np.savetxt(make_path("volumes", ".pts"), points * 1000, "%.1f", header="64", comments="")
np.savetxt(make_path("volumes", ".elem"), np.c_[tetrahedra, np.where(is_upper, 7, 3)], "Tt %d %d %d %d %d",
           header="156", comments="")
np.savetxt(make_path("volumes", ".lon"), fibres, "%g", header="1", comments="")
