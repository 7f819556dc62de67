#include "server/export/vtk_files.hpp"

#include <vtkCellArray.h>
#include <vtkCellData.h>
#include <vtkErrorCode.h>
#include <vtkFloatArray.h>
#include <vtkImageData.h>
#include <vtkNew.h>
#include <vtkPointData.h>
#include <vtkPolyData.h>
#include <vtkStringArray.h>
#include <vtkTypeInt32Array.h>
#include <vtkUnstructuredGrid.h>
#include <vtkXMLImageDataWriter.h>
#include <vtkXMLPolyDataWriter.h>
#include <vtkXMLUnstructuredGridWriter.h>

#include <algorithm>
#include <cerrno>

#include "server/recording/format/dense.hpp"

namespace gheart::exporting {
namespace {

/// Returns a non-owning, read-only view of `values` with the name and component count of `field`.
vtkSmartPointer<vtkFloatArray> make_vtk_array_view(const SlotField& field, std::span<const float> values) {
  auto array = vtkSmartPointer<vtkFloatArray>::New();
  array->SetName(field.name.c_str());
  array->SetNumberOfComponents(field.component_count);
  array->SetArray(const_cast<float*>(values.data()), std::ssize(values), 1);
  return array;
}

void add_vtk_array(vtkDataSetAttributes& attributes, const SlotField& field, std::span<const float> values) {
  attributes.AddArray(make_vtk_array_view(field, values));
  if (field.component_count == 1 && attributes.GetScalars() == nullptr)
    attributes.SetActiveScalars(field.name.c_str());
  if (field.component_count == 3 && attributes.GetVectors() == nullptr)
    attributes.SetActiveVectors(field.name.c_str());
}

void write_vtk_xml(vtkXMLWriter& writer, vtkDataObject& data, const std::filesystem::path& path) {
  AtomicFile file(path);
  writer.SetFileName(file.get_temporary_path().c_str());
  writer.SetInputData(&data);
  writer.SetHeaderTypeToUInt64();
  writer.SetCompressionLevel(1);
  // Appended data is a quarter smaller, but ParaView 5.11 cannot read it when built with a recent Expat.
  writer.SetDataModeToBinary();
  if (writer.Write() == 0 || writer.GetErrorCode() != vtkErrorCode::NoError) {
    // Codes below FirstVTKErrorCode are errno values.
    const auto code = writer.GetErrorCode();
    errno = code == vtkErrorCode::OutOfDiskSpaceError            ? ENOSPC
            : code > 0 && code < vtkErrorCode::FirstVTKErrorCode ? static_cast<int>(code)
                                                                 : EIO;
    throw_write_error(path);
  }
  file.commit();
}

}  // namespace

void write_vti(const std::filesystem::path& path, const BrickGrid& grid, const std::vector<SlotField>& fields,
               const io::ImageGeometry& geometry) {
  std::vector<std::vector<float>> images;
  images.reserve(fields.size());
  vtkNew<vtkImageData> image;
  const glm::dvec3 spacing = geometry.get_spacing_mm();
  image->SetDimensions(geometry.dims.x, geometry.dims.y, geometry.dims.z);
  image->SetOrigin(geometry.origin_mm.x, geometry.origin_mm.y, geometry.origin_mm.z);
  image->SetSpacing(spacing.x, spacing.y, spacing.z);
  std::array<double, 9> direction{};
  for (int i = 0; i < 9; ++i) direction[i] = geometry.steps_mm[i % 3][i / 3] / spacing[i % 3];
  image->SetDirectionMatrix(direction.data());
  for (const SlotField& field : fields)
    add_vtk_array(*image->GetPointData(), field,
                  images.emplace_back(
                      recording::resample_to_image(grid, field.values, geometry, field.component_count)));
  write_vtk_xml(*vtkNew<vtkXMLImageDataWriter>(), *image, path);
}

void write_vtp(const std::filesystem::path& path, const meshing::Mesh& mesh,
               const std::vector<SlotField>& fields) {
  const auto make_vector_array = [](std::span<const meshing::Float3> items, const char* name) {
    return make_vtk_array_view({name, 3}, {items.front().data(), 3 * items.size()});
  };
  vtkNew<vtkPoints> points;
  points->SetData(make_vector_array(mesh.positions_mm, "Points"));
  vtkNew<vtkTypeInt32Array> corners;
  corners->SetArray(reinterpret_cast<int*>(const_cast<meshing::Triangle*>(mesh.triangles.data())),
                    3 * std::ssize(mesh.triangles), 1);
  vtkNew<vtkCellArray> triangles;
  triangles->SetData(3, corners);
  vtkNew<vtkPolyData> data;
  data->SetPoints(points);
  data->SetPolys(triangles);
  data->GetPointData()->SetNormals(make_vector_array(mesh.normals, "Normals"));
  for (const SlotField& field : fields) add_vtk_array(*data->GetPointData(), field, field.values);
  // 3D Slicer reads the coordinate system from this array.
  vtkNew<vtkStringArray> space;
  space->SetName("SPACE");
  space->InsertNextValue("LPS");
  data->GetFieldData()->AddArray(space);
  write_vtk_xml(*vtkNew<vtkXMLPolyDataWriter>(), *data, path);
}

struct VtuWriter::Mesh {
  vtkNew<vtkUnstructuredGrid> hexahedra;
};

VtuWriter::VtuWriter(const BrickGrid& grid) : grid_(grid), mesh_(std::make_unique<Mesh>()) {
  // Corner (i, j, k) lies half a spacing below grid point (i, j, k). A brick touches three layers of corners
  // and bricks are sorted by z, so a ring buffer of three layers of point ids suffices.
  const std::int64_t row_stride = grid.get_dims()[0] + 1;
  const std::int64_t layer_stride = row_stride * (grid.get_dims()[1] + 1);
  struct Corner {
    int z = -1;
    vtkIdType point_id = 0;
  };
  std::vector<Corner> corners(3 * layer_stride);
  vtkNew<vtkPoints> points;
  vtkNew<vtkCellArray> cells;
  cells->AllocateExact(grid.get_cell_count(), 8 * grid.get_cell_count());
  const auto get_corner_coordinate = [&](int axis, int index) {
    return grid.get_origin_mm()[axis] + grid.get_spacing_mm() * (index - 0.5);
  };
  for (std::int64_t slot = 0; slot < grid.get_slot_count(); ++slot) {
    if (!grid.is_tissue(slot)) continue;
    const Index3 point = grid.get_point(slot);
    std::array<vtkIdType, 8> point_ids{};
    for (int i = 0; i < 8; ++i) {
      // VTK orders a hexahedron's corners cyclically on the bottom face, then on the top face.
      const int x = point[0] + ((i ^ i >> 1) & 1);
      const int y = point[1] + (i >> 1 & 1);
      const int z = point[2] + (i >> 2);
      Corner& corner = corners[z % 3 * layer_stride + y * row_stride + x];
      if (corner.z != z)
        corner = {z, points->InsertNextPoint(get_corner_coordinate(0, x), get_corner_coordinate(1, y),
                                             get_corner_coordinate(2, z))};
      point_ids[i] = corner.point_id;
    }
    cells->InsertNextCell(8, point_ids.data());
  }
  if (cells->CanConvertTo32BitStorage()) cells->ConvertTo32BitStorage();
  mesh_->hexahedra->SetPoints(points);
  mesh_->hexahedra->SetCells(VTK_HEXAHEDRON, cells);
}

VtuWriter::~VtuWriter() = default;

void VtuWriter::write(const std::filesystem::path& path, const std::vector<SlotField>& fields) const {
  std::vector<std::vector<float>> arrays(fields.size());
  vtkNew<vtkUnstructuredGrid> mesh;
  mesh->CopyStructure(mesh_->hexahedra);
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const SlotField& field = fields[i];
    arrays[i].reserve(grid_.get_cell_count() * field.component_count);
    for (std::int64_t slot = 0; slot < grid_.get_slot_count(); ++slot)
      for (int k = 0; k < field.component_count && grid_.is_tissue(slot); ++k)
        arrays[i].push_back(field.values[slot * field.component_count + k]);
    add_vtk_array(*mesh->GetCellData(), field, arrays[i]);
  }
  write_vtk_xml(*vtkNew<vtkXMLUnstructuredGridWriter>(), *mesh, path);
}

}  // namespace gheart::exporting
