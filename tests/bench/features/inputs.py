"""Benchmark inputs that no code was tuned on: a seeded, asymmetric pair of ventricles, in every format."""

import struct

import nibabel
import numpy as np
from vtkmodules import vtkIOGeometry, vtkIOImage, vtkIOLegacy, vtkIOPLY, vtkIOXML
from vtkmodules.util.numpy_support import numpy_to_vtk
from vtkmodules.vtkCommonDataModel import vtkImageData
from vtkmodules.vtkFiltersCore import vtkFlyingEdges3D, vtkThreshold
from vtkmodules.vtkFiltersGeneral import vtkDataSetTriangleFilter

BOX_MM = 150


def make_labels(side):
    """Returns a label volume of side^3 voxels: 1 is the left ventricular wall and 2 the right."""
    rotation = np.linalg.qr(np.random.default_rng(12).normal(size=(3, 3)))[0].astype("f4")
    axis = ((np.arange(side) + 0.5) / side - 0.5).astype("f4") * BOX_MM
    volume = np.zeros((side,) * 3, np.uint8)
    for k in range(side):
        x, y, z = (row[0] * axis[:, None] + row[1] * axis[None, :] + row[2] * axis[k] for row in rotation)

        def is_inside(centre, a, b, c):
            return (((x - centre) / a) ** 2 + (y / b) ** 2 + ((z - 25) / c) ** 2 < 1) & (z < 25)

        right = is_inside(12, 48, 36, 62) & ~is_inside(12, 44, 32, 58) & ~is_inside(-12, 34, 33, 72)
        volume[:, :, k] = (is_inside(-12, 34, 33, 72) & ~is_inside(-12, 24, 23, 64)) + 2 * right
    return volume


def save_nifti(volume, path):
    nibabel.save(nibabel.Nifti1Image(volume, np.diag([BOX_MM / len(volume)] * 3 + [1])), path)


def make_vtk_image(volume):
    image = vtkImageData()
    image.SetDimensions(volume.shape)
    image.SetSpacing([BOX_MM / len(volume)] * 3)
    image.GetPointData().SetScalars(numpy_to_vtk(volume.ravel("F"), True))
    return image


def apply_filter(algorithm, data):
    algorithm.SetInputData(data)
    algorithm.Update()
    return algorithm.GetOutput()


def make_vtk_surface(volume):
    contour = vtkFlyingEdges3D()
    contour.SetValue(0, 0.5)
    contour.ComputeNormalsOff()
    contour.ComputeScalarsOff()
    return apply_filter(contour, make_vtk_image(np.minimum(volume, 1)))


def make_vtk_tetrahedra(volume):
    muscle = vtkThreshold()
    muscle.SetLowerThreshold(0.5)
    return apply_filter(vtkDataSetTriangleFilter(), apply_filter(muscle, make_vtk_image(volume)))


def make_vtk_io(make_dataset, writer, reader, binary=False):
    def write(volume, path):
        out = writer()
        out.SetFileName(str(path))
        out.SetInputData(make_dataset(volume))
        if binary:
            out.SetFileTypeToBinary()
        out.Write()

    def read(path):
        source = reader()
        source.SetFileName(str(path))
        source.Update()

    return write, read


def save_nrrd(volume, path):
    side, step = len(volume), BOX_MM / len(volume)
    header = f"NRRD0004\ntype: uint8\ndimension: 3\nsizes: {side} {side} {side}\nspacings: {step} {step} {step}\n"
    path.write_bytes(f"{header}encoding: raw\n\n".encode() + volume.tobytes("F"))


def save_dicom(volume, directory):
    def encode_element(group, number, kind, value):
        value = value.encode() if isinstance(value, str) else value
        value += (b"\0" if kind == "UI" else b" ") * (len(value) % 2)
        size = struct.pack("<xxI" if kind == "OW" else "<H", len(value))
        return struct.pack("<HH", group, number) + kind.encode() + size + value

    directory.mkdir()
    side, step, ct = len(volume), f"{BOX_MM / len(volume):.5f}", "1.2.840.10008.5.1.4.1.1.2"
    start = encode_element(2, 2, "UI", ct) + encode_element(2, 0x10, "UI", "1.2.840.10008.1.2.1")
    sizes = {2: 1, 0x10: side, 0x11: side, 0x100: 16, 0x101: 16, 0x102: 15, 0x103: 0}
    for z in range(side):
        parts = [(8, 0x16, "UI", ct), (0x20, 0xE, "UI", "1.2.3"), (0x20, 0x32, "DS", f"0\\0\\{z * float(step):.5f}")]
        parts += [(0x20, 0x37, "DS", "1\\0\\0\\0\\1\\0"), (0x28, 4, "CS", "MONOCHROME2")]
        parts += [(0x28, 0x30, "DS", f"{step}\\{step}"), (0x7FE0, 0x10, "OW", volume[..., z].astype("<u2").tobytes())]
        parts += [(0x28, tag, "US", struct.pack("<H", size)) for tag, size in sizes.items()]
        meta = encode_element(2, 0, "UL", struct.pack("<I", len(start))) + start
        (directory / f"{z}.dcm").write_bytes(
            bytes(128) + b"DICM" + meta + b"".join(encode_element(*p) for p in sorted(parts))
        )


def read_dicom(directory):
    reader = vtkIOImage.vtkDICOMImageReader()
    reader.SetDirectoryName(str(directory))
    reader.Update()


def read_nifti(path):
    np.asarray(nibabel.load(path, mmap=False).dataobj)


# Maps each extension to (write function, read function of the reference library).
IMAGES = {
    ".nii": (save_nifti, read_nifti),
    ".nii.gz": (save_nifti, read_nifti),
    ".nrrd": (save_nrrd, make_vtk_io(None, None, vtkIOImage.vtkNrrdReader)[1]),
    ".mha": make_vtk_io(make_vtk_image, vtkIOImage.vtkMetaImageWriter, vtkIOImage.vtkMetaImageReader),
    ".tif": make_vtk_io(make_vtk_image, vtkIOImage.vtkTIFFWriter, vtkIOImage.vtkTIFFReader),
    ".vti": make_vtk_io(make_vtk_image, vtkIOXML.vtkXMLImageDataWriter, vtkIOXML.vtkXMLImageDataReader),
    ".vtk": make_vtk_io(
        make_vtk_image, vtkIOLegacy.vtkStructuredPointsWriter, vtkIOLegacy.vtkStructuredPointsReader, True
    ),
    ".dicom": (save_dicom, read_dicom),
}
SURFACES = {
    ".stl": make_vtk_io(make_vtk_surface, vtkIOGeometry.vtkSTLWriter, vtkIOGeometry.vtkSTLReader, True),
    ".ply": make_vtk_io(make_vtk_surface, vtkIOPLY.vtkPLYWriter, vtkIOPLY.vtkPLYReader, True),
    ".obj": make_vtk_io(make_vtk_surface, vtkIOGeometry.vtkOBJWriter, vtkIOGeometry.vtkOBJReader),
    ".vtp": make_vtk_io(make_vtk_surface, vtkIOXML.vtkXMLPolyDataWriter, vtkIOXML.vtkXMLPolyDataReader),
}
VOLUMES = {
    ".vtu": make_vtk_io(
        make_vtk_tetrahedra, vtkIOXML.vtkXMLUnstructuredGridWriter, vtkIOXML.vtkXMLUnstructuredGridReader
    )
}


def make_vtk_rewriter(reader, writer):
    def load(path):
        source = reader()
        source.SetFileName(path)
        source.Update()
        return lambda target: make_vtk_io(lambda data: data, writer, None)[0](source.GetOutput(), target)

    return load


def make_nifti_rewriter(path):
    image = nibabel.load(path)
    return nibabel.Nifti1Image(np.asarray(image.dataobj), image.affine).to_filename


# Maps each extension to a function that loads a file and returns the reference library's writer for its data.
REWRITERS = {
    ".vtu": make_vtk_rewriter(vtkIOXML.vtkXMLUnstructuredGridReader, vtkIOXML.vtkXMLUnstructuredGridWriter),
    ".vti": make_vtk_rewriter(vtkIOXML.vtkXMLImageDataReader, vtkIOXML.vtkXMLImageDataWriter),
    ".nii.gz": make_nifti_rewriter,
}
