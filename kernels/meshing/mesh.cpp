#include "kernels/meshing/mesh.hpp"

#include <cmath>

namespace gheart::meshing {

std::array<double, 3> compute_area_vector(const Mesh& mesh, const Triangle& triangle) {
  const auto get_edge_component = [&](int corner, int axis) -> double {
    return mesh.positions_mm[triangle[corner]][axis] - mesh.positions_mm[triangle[0]][axis];
  };
  const auto compute_cross_component = [&](int u, int v) {
    return get_edge_component(1, u) * get_edge_component(2, v) -
           get_edge_component(1, v) * get_edge_component(2, u);
  };
  return {compute_cross_component(1, 2), compute_cross_component(2, 0), compute_cross_component(0, 1)};
}

MeshSize measure_mesh(const Mesh& mesh) {
  MeshSize size;
  for (const Triangle& triangle : mesh.triangles) {
    const std::array<double, 3> area = compute_area_vector(mesh, triangle);
    size.area_mm2 += std::sqrt(area[0] * area[0] + area[1] * area[1] + area[2] * area[2]) / 2;
    for (int axis = 0; axis < 3; ++axis)
      size.volume_mm3 += area[axis] * (mesh.positions_mm[triangle[0]][axis] - mesh.positions_mm[0][axis]) / 6;
  }
  return size;
}

}  // namespace gheart::meshing
