#include <vtkCellData.h>
#include <vtkDataArray.h>
#include <vtkGenericCell.h>
#include <vtkPointData.h>
#include <vtkPolyData.h>
#include <vtkStringArray.h>
#include <vtkUnsignedCharArray.h>
#include <vtkUnstructuredGrid.h>

#include <format>

#include "server/base/text/strings.hpp"
#include "server/io/mesh/mesh_readers.hpp"
#include "server/io/third_party_parser_scope.hpp"
#include "server/io/vtk_data_set.hpp"

namespace gheart::io {
namespace {

namespace fs = std::filesystem;

/// VTK does not validate the cell offsets in a file.
void validate_cell_arrays(vtkDataSet& data) {
  std::vector<vtkCellArray*> cell_arrays;
  if (auto* surface = vtkPolyData::SafeDownCast(&data))
    cell_arrays = {surface->GetVerts(), surface->GetLines(), surface->GetPolys(), surface->GetStrips()};
  if (auto* volume = vtkUnstructuredGrid::SafeDownCast(&data)) {
    cell_arrays = {volume->GetCells()};
    if (volume->GetNumberOfCells() > 0 &&
        (volume->GetCellTypesArray() == nullptr ||
         volume->GetCellTypesArray()->GetNumberOfTuples() != volume->GetNumberOfCells()))
      throw_invalid_vtk_file();
  }
  for (vtkCellArray* cells : cell_arrays)
    if (cells != nullptr && !cells->IsValid()) throw_invalid_vtk_file();
}

/// Returns the first array that matches one of the '|'-separated `names` (case-insensitively),
/// `component_count` and `tuple_count`; null if none does.
vtkDataArray* find_named_array(vtkFieldData& arrays, std::string_view names, int component_count,
                               vtkIdType tuple_count) {
  for (const std::string_view name : split_tokens(names, "|"))
    for (int k = 0; k < arrays.GetNumberOfArrays(); ++k) {
      vtkDataArray* array = arrays.GetArray(k);
      if (array != nullptr && array->GetName() != nullptr && to_lower_case(array->GetName()) == name &&
          array->GetNumberOfComponents() == component_count && array->GetNumberOfTuples() == tuple_count)
        return array;
    }
  return nullptr;
}

bool read_directions(vtkFieldData& arrays, vtkIdType tuple_count, Mesh& mesh) {
  vtkDataArray* fibres =
      find_named_array(arrays, "fiber|fibre|fibers|fibres|f0|fiber_direction", 3, tuple_count);
  vtkDataArray* sheets = find_named_array(arrays, "sheet|sheets|s0|sheet_direction", 3, tuple_count);
  for (vtkIdType k = 0; k < tuple_count && fibres != nullptr; ++k) {
    glm::dvec3 fibre(0);
    glm::dvec3 sheet(0);
    fibres->GetTuple(k, &fibre.x);
    if (sheets != nullptr) sheets->GetTuple(k, &sheet.x);
    mesh.directions.push_back({fibre, sheet});
  }
  return fibres != nullptr;
}

vtkDataArray* find_tag_array(vtkDataSet& data, const std::string& name, bool is_volume_mesh) {
  // On a surface mesh, tags usually mark patches of a single part, so they are ignored by default.
  if (name.empty() && !is_volume_mesh) return nullptr;
  const std::string names = name.empty() ? "elemtag|tags|tag|label|labels|region|regions|material|materials|"
                                           "materialid|id|part-id|gmsh:physical|medit:ref"
                                         : to_lower_case(name);
  vtkDataArray* tags = find_named_array(*data.GetCellData(), names, 1, data.GetNumberOfCells());
  if (tags == nullptr && !name.empty())
    throw InputError("anatomy.label_array: the mesh has no scalar cell array with that name");
  return tags;
}

}  // namespace

Mesh read_vtk_mesh(const fs::path& path, Format format, const std::string& tag_array) {
  const vtkSmartPointer<vtkDataSet> data = read_vtk_data_set(path, format);
  const ThirdPartyParserScope parser_scope;
  validate_cell_arrays(*data);
  Mesh mesh{format == Format::kVtp ? "VTP" : format == Format::kVtu ? "VTU" : "VTK"};
  mesh.to_lps = parse_declared_frame(read_bytes(path, 512));
  if (auto* space = vtkStringArray::SafeDownCast(data->GetFieldData()->GetAbstractArray("SPACE"));
      space && space->GetNumberOfValues() > 0)
    mesh.to_lps = parse_declared_frame("SPACE=" + space->GetValue(0));
  mesh.points.resize(data->GetNumberOfPoints());
  for (std::size_t k = 0; k < mesh.points.size(); ++k) data->GetPoint(vtkIdType(k), &mesh.points[k].x);

  const vtkIdType cell_count = data->GetNumberOfCells();
  const vtkNew<vtkGenericCell> cell;
  const vtkNew<vtkIdList> ids;
  bool is_volume_mesh = false;
  for (vtkIdType k = 0; k < cell_count; ++k) {
    data->GetCellPoints(k, ids);
    for (const vtkIdType id : *ids)
      if (id < 0 || id >= data->GetNumberOfPoints())
        throw InputError(
            std::format("cell {} uses point {}, but the mesh has {} points", k, id, mesh.points.size()));
    cell->SetCellType(data->GetCellType(k));
    is_volume_mesh = is_volume_mesh || cell->GetCellDimension() == 3;
  }
  vtkDataArray* tags = find_tag_array(*data, tag_array, is_volume_mesh);
  const bool uses_cell_data = read_directions(*data->GetCellData(), cell_count, mesh);
  const bool uses_point_data = is_volume_mesh && !uses_cell_data &&
                               read_directions(*data->GetPointData(), data->GetNumberOfPoints(), mesh);
  const vtkNew<vtkPoints> unused_points;
  for (vtkIdType k = 0; k < cell_count; ++k) {
    data->GetCell(k, cell);
    if (cell->GetCellDimension() != (is_volume_mesh ? 3 : 2)) continue;
    if (cell->GetNumberOfPoints() <= cell->GetCellDimension()) throw_invalid_vtk_file();
    const PartId part_id =
        mesh.find_or_add_part(tags != nullptr ? int(std::clamp(tags->GetTuple1(k), -2e9, 2e9)) : 1);
    cell->Triangulate(0, ids, unused_points);
    const auto get_point_id = [&](vtkIdType id_index) {
      return static_cast<std::int32_t>(ids->GetId(id_index));
    };
    for (vtkIdType id_index = 0; !is_volume_mesh && id_index + 3 <= ids->GetNumberOfIds(); id_index += 3)
      mesh.triangles.push_back(
          {{get_point_id(id_index), get_point_id(id_index + 1), get_point_id(id_index + 2)},
           part_id,
           uses_cell_data ? std::int32_t(k) : -1});
    for (vtkIdType id_index = 0; is_volume_mesh && id_index + 4 <= ids->GetNumberOfIds(); id_index += 4) {
      Tetrahedron& element =
          mesh.tetrahedra.emplace_back(Tetrahedron{{get_point_id(id_index), get_point_id(id_index + 1),
                                                    get_point_id(id_index + 2), get_point_id(id_index + 3)},
                                                   part_id});
      if (uses_point_data) element.direction_indices = element.point_indices;
      if (uses_cell_data) element.direction_indices.fill(static_cast<std::int32_t>(k));
    }
  }
  return mesh;
}

}  // namespace gheart::io
