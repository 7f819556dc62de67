#include <vtkCellData.h>
#include <vtkDataArray.h>
#include <vtkImageData.h>
#include <vtkMatrix3x3.h>
#include <vtkPointData.h>

#include "server/io/readers.hpp"
#include "server/io/vtk_data_set.hpp"

namespace gheart::io {
namespace {

namespace fs = std::filesystem;

ValueType get_vtk_value_type(const vtkDataArray& array) {
  const int type = array.GetDataType();
  if (type == VTK_BIT) throw InputError("1-bit images are not supported; save the image with 8-bit samples");
  return get_value_type(type == VTK_FLOAT || type == VTK_DOUBLE  ? NumberKind::kFloat
                        : vtkDataArray::GetDataTypeMin(type) < 0 ? NumberKind::kSigned
                                                                 : NumberKind::kUnsigned,
                        array.GetDataTypeSize());
}

}  // namespace

Image read_vtk_image(const fs::path& path, Format format) {
  const vtkSmartPointer<vtkDataSet> data = read_vtk_data_set(path, format);
  auto* grid = vtkImageData::SafeDownCast(data);
  if (grid == nullptr) throw_invalid_vtk_file();
  const bool uses_cell_data = grid->GetPointData()->GetNumberOfArrays() == 0;
  vtkDataSetAttributes* arrays =
      uses_cell_data ? static_cast<vtkDataSetAttributes*>(grid->GetCellData()) : grid->GetPointData();
  const vtkSmartPointer<vtkDataArray> values =
      arrays->GetScalars() != nullptr ? arrays->GetScalars() : arrays->GetArray(0);
  if (values == nullptr) throw InputError("the image has no values, or is truncated before them");
  Image image;
  image.format = format == Format::kVti ? "VTI" : "VTK";
  image.type = get_vtk_value_type(*values);
  image.component_count = values->GetNumberOfComponents();
  glm::dvec3 first_voxel(0);
  for (int axis = 0; axis < 3; ++axis) {
    const int point_count = grid->GetDimensions()[axis];
    image.geometry.dims[axis] = uses_cell_data ? std::max(point_count - 1, 1) : point_count;
    first_voxel[axis] = grid->GetExtent()[2 * axis] + (uses_cell_data && point_count > 1 ? 0.5 : 0);
    for (int k = 0; k < 3; ++k)
      image.geometry.steps_mm[axis][k] =
          grid->GetDirectionMatrix()->GetElement(k, axis) * grid->GetSpacing()[axis];
  }
  grid->GetOrigin(&image.geometry.origin_mm.x);
  image.geometry.origin_mm = image.geometry.get_position_mm(first_voxel);
  image.is_oriented = true;
  if (values->GetNumberOfTuples() != image.geometry.get_voxel_count() ||
      image.geometry.get_voxel_count() <= 0)
    throw_invalid_vtk_file();
  image.samples.reset(static_cast<std::byte*>(values->GetVoidPointer(0)), [values](std::byte*) {});
  return image;
}

}  // namespace gheart::io
