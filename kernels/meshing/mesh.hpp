#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>

namespace gheart::meshing {

using Float3 = std::array<float, 3>;
using Triangle = std::array<std::uint32_t, 3>;

/// Indexed triangles, wound anticlockwise as seen from outside. Immutable and cheap to copy.
struct Mesh {
  std::span<const Float3> positions_mm;
  /// Outward unit normals.
  std::span<const Float3> normals;
  std::span<const Triangle> triangles;
  std::shared_ptr<const void> storage;
};

struct MeshSize {
  /// Negative if the triangles face inwards.
  double volume_mm3 = 0;
  double area_mm2 = 0;
};

MeshSize measure_mesh(const Mesh& mesh);

/// Returns the normal of `triangle`, scaled to twice its area.
std::array<double, 3> compute_area_vector(const Mesh& mesh, const Triangle& triangle);

}  // namespace gheart::meshing
