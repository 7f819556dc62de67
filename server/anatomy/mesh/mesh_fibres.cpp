#include <cmath>
#include <format>

#include "kernels/core/error.hpp"
#include "server/anatomy/mesh/mesh_anatomy.hpp"
#include "server/base/directions.hpp"

namespace gheart::anatomy {
namespace {

/// Maximum number of voxels along the longest side of the mesh.
constexpr double kMaxFibreGridSide = 256;

io::MeshDirections interpolate_corner_frames(const io::Mesh& mesh, const io::Tetrahedron& element,
                                             const std::array<double, 4>& weights) {
  io::MeshDirections sum{glm::vec3(0), glm::vec3(0)};
  for (int k = 0; k < 4; ++k)
    for (const auto axis : {&io::MeshDirections::fibre, &io::MeshDirections::sheet}) {
      const glm::vec3 direction = normalise_or(mesh.directions[element.direction_indices[k]].*axis, {});
      sum.*axis += float(weights[k]) * align_direction(direction, sum.*axis);
    }
  return sum;
}

void rasterise_element(const io::Mesh& mesh, const io::Tetrahedron& element, DirectionField& field) {
  const io::ImageGeometry& grid = field.fibres.geometry;
  std::array<glm::dvec3, 4> corners{};
  Box box;
  for (int k = 0; k < 4; ++k)
    box.include_point(corners[k] =
                          field.world_to_voxel * (mesh.points[element.point_indices[k]] - grid.origin_mm));
  const auto set_voxel_frame = [&](glm::ivec3 voxel, const std::array<double, 4>& weights) {
    const io::MeshDirections frame = interpolate_corner_frames(mesh, element, weights);
    field.set_frame(grid.get_linear_index(voxel), frame.fibre, frame.sheet);
  };
  // An element that contains no voxel centre still sets the voxel at its centroid, if that voxel is unset.
  const glm::ivec3 centre_voxel = glm::round(0.25 * (corners[0] + corners[1] + corners[2] + corners[3]));
  if (field.fibres[centre_voxel] == DirectionField::PackedDirection(0))
    set_voxel_frame(centre_voxel, {0.25, 0.25, 0.25, 0.25});
  const glm::dmat3 to_barycentric =
      glm::inverse(glm::dmat3(corners[1] - corners[0], corners[2] - corners[0], corners[3] - corners[0]));
  const glm::ivec3 first_voxel = glm::ceil(box.low);
  io::for_each_voxel({glm::ivec3(box.high) - first_voxel + 1}, [&](glm::ivec3 offset, std::int64_t) {
    const glm::dvec3 w = to_barycentric * (glm::dvec3(first_voxel + offset) - corners[0]);
    const double w0 = 1 - w.x - w.y - w.z;
    if (w.x >= 0 && w.y >= 0 && w.z >= 0 && w0 >= 0)
      set_voxel_frame(first_voxel + offset, {w0, w.x, w.y, w.z});
  });
}

}  // namespace

std::optional<DirectionField> rasterise_mesh_fibres(const io::Mesh& mesh, const Materials& materials,
                                                    double spacing_mm, std::vector<std::string>& warnings) {
  const MaterialSet wall = select_materials(materials, is_wall);
  std::vector<const io::Tetrahedron*> elements;
  std::optional<glm::dvec3> first_fibre;
  std::optional<glm::dvec3> missing_fibre_position;
  bool fibres_vary = false;
  bool has_sheets = false;
  for (const io::Tetrahedron& element : mesh.tetrahedra) {
    if (!wall[element.part_id] || element.direction_indices[0] < 0) continue;
    elements.push_back(&element);
    for (int k = 0; k < 4; ++k) {
      const io::MeshDirections& frame = mesh.directions[element.direction_indices[k]];
      const glm::dvec3 fibre = normalise_or(frame.fibre, {});
      if (!(glm::length(fibre) > 0.5)) {
        if (materials[element.part_id].role != Role::kScar)
          missing_fibre_position = mesh.points[element.point_indices[k]];
        continue;
      }
      if (!first_fibre) first_fibre = fibre;
      fibres_vary = fibres_vary || std::abs(glm::dot(fibre, *first_fibre)) < 0.9999;
      has_sheets = has_sheets || glm::length(frame.sheet) > 0;
    }
  }
  if (elements.empty()) return std::nullopt;
  if (!first_fibre || (!fibres_vary && !has_role(materials, Role::kTissue))) {
    warnings.emplace_back("The mesh's fibres are uniform, so they are treated as placeholders and ignored.");
    return std::nullopt;
  }
  if (missing_fibre_position)
    throw InputError(std::format(
        "the mesh's fibre is zero or NaN in the tissue at {:.2f}, {:.2f}, {:.2f} mm (LPS); correct "
        "the mesh, or set fibres.from_mesh = false",
        missing_fibre_position->x, missing_fibre_position->y, missing_fibre_position->z));
  const Box box = io::compute_mesh_bounds(mesh, wall);
  const double pitch_mm = std::max(box.get_longest_side() / kMaxFibreGridSide,
                                   std::min(spacing_mm, box.get_longest_side() / 100));
  const double margin_mm = 2 * pitch_mm + spacing_mm;
  DirectionField field(io::make_covering_grid(box, pitch_mm, int(std::min(margin_mm / pitch_mm, 20.0))),
                       has_sheets);
  for (const io::Tetrahedron* element : elements) rasterise_element(mesh, *element, field);
  field.extrapolate_fibres(margin_mm);
  return field;
}

}  // namespace gheart::anatomy
