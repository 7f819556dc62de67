#include "server/scenes/mesh_shape.hpp"

#include <format>

#include "server/io/mesh/mesh.hpp"
#include "server/settings/settings.hpp"

namespace gheart::scenes {

std::shared_ptr<const render::Shape> read_mesh_shape(const v1::MeshFile& settings, int index) {
  const std::string key = std::format("view.meshes[{}]", index);
  const render::Colour colour =
      render::parse_colour(settings.has_colour() ? settings.colour() : "#9fb4cc", key + ".colour");
  io::Mesh mesh;
  try {
    mesh = io::read_meshes({settings.file()}, "", {});
  } catch (const InputError& error) {
    throw settings::SettingError(key + ".file", error.what());
  }
  if (mesh.triangles.empty()) throw settings::SettingError(key + ".file", "the mesh has no triangles");
  io::transform_mesh(mesh, mesh.to_lps.value_or(glm::dmat3(1)) * mesh.unit_mm);
  auto shape = std::make_shared<render::Shape>(render::Shape{render::ShapeKind::kMesh});
  const std::vector<glm::vec3> normals = io::compute_point_normals(mesh);
  for (std::size_t i = 0; i < normals.size(); ++i)
    shape->vertices.push_back({mesh.points[i], normals[i], colour});
  for (const io::Triangle& triangle : mesh.triangles)
    shape->triangles.insert(shape->triangles.end(), triangle.point_indices.begin(),
                            triangle.point_indices.end());
  return shape;
}

}  // namespace gheart::scenes
