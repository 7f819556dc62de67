#pragma once

#include "server/io/coordinates.hpp"
#include "server/io/mesh/mesh.hpp"
#include "server/io/readers.hpp"

namespace gheart::io {

Mesh read_stl(const std::filesystem::path& path);
Mesh read_obj(const std::filesystem::path& path);
Mesh read_carp(const std::vector<std::filesystem::path>& files);
Mesh read_gltf(const std::filesystem::path& path, const ReadOptions& options);
Mesh read_ply(const std::filesystem::path& path);
/// Reads legacy VTK, VTP and VTU. If a file has volume cells, its surface cells are ignored.
Mesh read_vtk_mesh(const std::filesystem::path& path, Format format, const std::string& tag_array);

/// Returns the transform to LPS for the SPACE=RAS or SPACE=LPS annotation that 3D Slicer writes in a model's
/// header.
inline std::optional<glm::dmat3> parse_declared_frame(std::string_view header) {
  if (header.find("SPACE=RAS") != std::string::npos) return kRasToLps;
  if (header.find("SPACE=LPS") != std::string::npos) return glm::dmat3(1);
  return std::nullopt;
}

inline void add_polygon(Mesh& mesh, const std::vector<std::int32_t>& corners, PartId part_id) {
  for (std::size_t k = 2; k < corners.size(); ++k)
    mesh.triangles.push_back({{corners[0], corners[k - 1], corners[k]}, part_id});
}

}  // namespace gheart::io
