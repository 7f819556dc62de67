#include <format>

#include "server/base/errors.hpp"
#include "server/io/file_format.hpp"
#include "server/io/mesh/mesh.hpp"
#include "server/io/mesh/mesh_readers.hpp"

namespace gheart::io {
namespace {

constexpr std::uintmax_t kMaxMeshBytes = 4'000'000'000;

Mesh read_mesh_by_format(const std::filesystem::path& path, const std::string& tag_array,
                         const ReadOptions& options) {
  const Format format = detect_format(path, options);
  if (!is_mesh(format) || format == Format::kMeshDirectory) throw InputError("the file is not a mesh");
  if (file_size(path) > kMaxMeshBytes) throw InputError("the mesh is larger than the limit of 4 GB");
  if (format == Format::kStl) return read_stl(path);
  if (format == Format::kObj) return read_obj(path);
  if (format == Format::kPly) return read_ply(path);
  if (format == Format::kGltf) return read_gltf(path, options);
  if (format == Format::kCarp) return read_carp(list_carp_files(path, options));
  return read_vtk_mesh(path, format, tag_array);
}

Mesh read_mesh(const std::filesystem::path& path, const std::string& tag_array, const ReadOptions& options) {
  Mesh mesh = read_mesh_by_format(path, tag_array, options);
  if (mesh.triangles.empty() && mesh.tetrahedra.empty())
    throw InputError("the mesh has no triangles or tetrahedra, or is truncated before them");
  const auto validate_elements = [&](const auto& elements) {
    for (const auto& element : elements)
      for (const std::int32_t point : element.point_indices) {
        if (point < 0 || std::size_t(point) >= mesh.points.size())
          throw InputError(std::format("an element uses point {} (zero-based), but the mesh has {} points",
                                       point, mesh.points.size()));
        if (!(glm::length(mesh.points[point]) < 1e12))
          throw InputError(std::format("point {} of the mesh is not a finite position", point));
      }
  };
  validate_elements(mesh.triangles);
  validate_elements(mesh.tetrahedra);
  return mesh;
}

void append_mesh(Mesh& merged, Mesh source_mesh, const std::string& name) {
  if (source_mesh.unit_mm != merged.unit_mm || source_mesh.to_lps != merged.to_lps)
    throw InputError("its unit or coordinate frame differs from that of the first mesh");
  std::array<PartId, kPartIdCount> part_id_map{};
  for (std::size_t k = 0; k < source_mesh.parts.size(); ++k) {
    const MeshPart& part = source_mesh.parts[k];
    part_id_map[k + 1] = merged.find_or_add_part(
        int(merged.parts.size()) + 1, source_mesh.parts.size() == 1 ? name
                                      : !part.name.empty()          ? part.name
                                                           : std::format("{} {}", name, part.number));
  }
  const auto append_elements = [&](auto& source_elements, auto& target_elements) {
    for (auto& element : source_elements) {
      for (std::int32_t& point : element.point_indices) point += std::int32_t(merged.points.size());
      element.part_id = part_id_map[element.part_id];
      target_elements.push_back(element);
    }
  };
  for (Tetrahedron& element : source_mesh.tetrahedra)
    for (std::int32_t& direction : element.direction_indices)
      direction += direction < 0 ? 0 : std::int32_t(merged.directions.size());
  for (Triangle& triangle : source_mesh.triangles)
    triangle.direction_index += triangle.direction_index < 0 ? 0 : std::int32_t(merged.directions.size());
  append_elements(source_mesh.triangles, merged.triangles);
  append_elements(source_mesh.tetrahedra, merged.tetrahedra);
  merged.points.insert(merged.points.end(), source_mesh.points.begin(), source_mesh.points.end());
  merged.directions.insert(merged.directions.end(), source_mesh.directions.begin(),
                           source_mesh.directions.end());
}

}  // namespace

Mesh read_meshes(const std::vector<std::filesystem::path>& files, const std::string& tag_array,
                 const ReadOptions& options) {
  if (files.size() == 1) return read_mesh(files[0], tag_array, options);
  Mesh merged;
  for (std::size_t k = 0; k < files.size(); ++k)
    with_error_context(std::format("mesh {}", k + 1), [&] {
      Mesh source_mesh = read_mesh(files[k], tag_array, options);
      if (k == 0)
        merged = {.format = source_mesh.format, .unit_mm = source_mesh.unit_mm, .to_lps = source_mesh.to_lps};
      append_mesh(merged, std::move(source_mesh), get_stem(files[k]));
    });
  return merged;
}

}  // namespace gheart::io
