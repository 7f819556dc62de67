#include "server/io/mesh/mesh.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <format>

#include "server/base/directions.hpp"
#include "server/base/errors.hpp"

namespace gheart::io {

PartId Mesh::find_or_add_part(int number, const std::string& name) {
  for (std::size_t k = 0; k < parts.size(); ++k)
    if (parts[k].number == number) return static_cast<PartId>(k + 1);
  if (parts.size() + 1 == kPartIdCount)
    throw InputError(std::format("the mesh has more than {} tags or parts", parts.size()));
  parts.push_back({number, name});
  return static_cast<PartId>(parts.size());
}

PartId Mesh::find_or_add_named_part(const std::string& name) {
  const auto match = std::ranges::find_if(parts, [&](const MeshPart& part) { return part.name == name; });
  return find_or_add_part(static_cast<int>(match - parts.begin()) + 1, name);
}

void transform_mesh(Mesh& mesh, const glm::dmat3& matrix) {
  for (glm::dvec3& point : mesh.points) point = matrix * point;
  const glm::mat3 rotation(matrix / glm::length(matrix[0]));
  for (MeshDirections& frame : mesh.directions) frame = {rotation * frame.fibre, rotation * frame.sheet};
}

void weld_points(Mesh& mesh) {
  const double tolerance = 1e-6 * compute_mesh_bounds(mesh).get_longest_side();
  if (!(tolerance > 0)) return;
  const auto quantise_position = [&, inverse_tolerance = 1 / tolerance](std::int32_t point) {
    return glm::floor(mesh.points[point] * inverse_tolerance + 0.5);
  };
  // Maps each quantised position to its first point. Open addressing, because an STL file has millions of
  // points.
  std::vector<std::int32_t> hash_table(
      std::bit_ceil(2 * std::min(mesh.points.size(), 3 * mesh.triangles.size())), -1);
  const auto find_representative = [&](std::int32_t point) {
    const glm::dvec3 quantised_position = quantise_position(point);
    for (std::size_t probe_index = std::hash<std::string_view>()(
             {reinterpret_cast<const char*>(&quantised_position), sizeof quantised_position});
         ; ++probe_index) {
      std::int32_t& representative = hash_table[probe_index & (hash_table.size() - 1)];
      if (representative < 0) representative = point;
      if (representative == point || quantise_position(representative) == quantised_position)
        return representative;
    }
  };
  std::vector<std::int32_t> representatives(mesh.points.size(), -1);
  for (Triangle& triangle : mesh.triangles)
    for (std::int32_t& point : triangle.point_indices) {
      if (representatives[point] < 0) representatives[point] = find_representative(point);
      point = representatives[point];
    }
}

std::vector<glm::vec3> compute_point_normals(const Mesh& mesh) {
  std::vector<glm::vec3> normals(mesh.points.size(), glm::vec3(0));
  for (const Triangle& triangle : mesh.triangles) {
    const auto [a, b, c] = triangle.point_indices;
    const glm::vec3 area = glm::cross(mesh.points[b] - mesh.points[a], mesh.points[c] - mesh.points[a]);
    for (const std::int32_t corner : triangle.point_indices)
      normals[corner] += align_direction(area, normals[corner]);
  }
  for (glm::vec3& normal : normals)
    normal = glm::length(normal) > 0 ? glm::normalize(normal) : glm::vec3(0, 0, 1);
  return normals;
}

Box compute_mesh_bounds(const Mesh& mesh, const std::array<bool, kPartIdCount>& is_included) {
  Box box;
  const auto include_elements = [&](const auto& elements) {
    for (const auto& element : elements)
      for (const std::int32_t point : element.point_indices)
        if (is_included[element.part_id]) box.include_point(mesh.points[point]);
  };
  include_elements(mesh.triangles);
  include_elements(mesh.tetrahedra);
  return box;
}

Box compute_mesh_bounds(const Mesh& mesh) {
  std::array<bool, kPartIdCount> all_parts{};
  all_parts.fill(true);
  return compute_mesh_bounds(mesh, all_parts);
}

}  // namespace gheart::io
