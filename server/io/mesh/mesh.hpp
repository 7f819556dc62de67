#pragma once

#include <glm/mat3x3.hpp>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "server/base/box.hpp"
#include "server/io/input_file.hpp"

namespace gheart::io {

/// 1 + an index into `Mesh::parts`.
using PartId = std::uint8_t;
inline constexpr std::size_t kPartIdCount = 256;

/// The elements that share a tag, an object or a file.
struct MeshPart {
  int number = 0;
  /// May be empty. It may derive from a file name, so only `gheart info` displays it.
  std::string name;
};

/// As read from the file: not normalised, and with a zero sheet vector if none is given.
struct MeshDirections {
  glm::vec3 fibre{1, 0, 0};
  glm::vec3 sheet{0, 1, 0};
};

struct Triangle {
  std::array<std::int32_t, 3> point_indices;
  PartId part_id;
  /// An index into `Mesh::directions`; -1 without fibres.
  std::int32_t direction_index = -1;
};

struct Tetrahedron {
  std::array<std::int32_t, 4> point_indices;
  PartId part_id;
  /// For each corner, an index into `Mesh::directions`; -1 without fibres.
  std::array<std::int32_t, 4> direction_indices{-1, -1, -1, -1};
};

/// Surfaces and tetrahedra, in the file's unit and frame until they are transformed.
struct Mesh {
  std::string format;
  std::vector<glm::dvec3> points;
  std::vector<Triangle> triangles;
  std::vector<Tetrahedron> tetrahedra;
  std::vector<MeshPart> parts;
  std::vector<MeshDirections> directions;
  /// Millimetres per length unit of the format.
  double unit_mm = 1;
  /// Set if the format or the file declares its coordinate frame.
  std::optional<glm::dmat3> to_lps;

  /// Returns the ID of part `number`, adding the part if it does not exist.
  PartId find_or_add_part(int number, const std::string& name = "");
  PartId find_or_add_named_part(const std::string& name);
};

/// Reads and merges meshes that share one frame. With several files, an unnamed part takes its file's stem as
/// name.
Mesh read_meshes(const std::vector<std::filesystem::path>& files, const std::string& tag_array,
                 const ReadOptions& options);

void transform_mesh(Mesh& mesh, const glm::dmat3& matrix);
/// Merges coincident points of the triangles.
void weld_points(Mesh& mesh);
/// Returns unit normals. Triangles may have either winding order.
std::vector<glm::vec3> compute_point_normals(const Mesh& mesh);

/// Returns the bounding box of the elements, or of those whose PartId is set in `is_included`.
Box compute_mesh_bounds(const Mesh& mesh);
Box compute_mesh_bounds(const Mesh& mesh, const std::array<bool, kPartIdCount>& is_included);

}  // namespace gheart::io
