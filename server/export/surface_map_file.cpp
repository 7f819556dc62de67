#include "server/export/surface_map_file.hpp"

#include "server/export/mesh_files.hpp"

namespace gheart::exporting {

void validate_surface_map_path(const std::filesystem::path& path) {
  validate_attribute_capacity(path, {{"activation_ms"}});
}

void write_surface_map(const std::filesystem::path& path, const simulation::SurfaceMap& map) {
  std::vector<meshing::Float3> positions_mm, normals;
  for (const glm::dvec3& point : map.mesh.points)
    positions_mm.push_back(
        {static_cast<float>(point.x), static_cast<float>(point.y), static_cast<float>(point.z)});
  for (const glm::vec3& normal : io::compute_point_normals(map.mesh))
    normals.push_back({normal.x, normal.y, normal.z});
  std::vector<meshing::Triangle> triangles;
  for (const io::Triangle& triangle : map.mesh.triangles)
    std::ranges::copy(triangle.point_indices, triangles.emplace_back().begin());
  write_mesh(path, {{positions_mm, normals, triangles}, {{"activation_ms", 1, map.activation_ms}}});
}

}  // namespace gheart::exporting
