#pragma once

#include <array>
#include <filesystem>
#include <vector>

#include "kernels/meshing/mesh.hpp"
#include "server/export/fields.hpp"

namespace gheart::exporting {

/// Replaces NaN in OBJ and glTF, which cannot represent it.
inline constexpr float kNoVertexValue = -1e30F;

/// A mesh in LPS with per-vertex attributes.
struct AttributedMesh {
  meshing::Mesh mesh;
  /// Indexed by vertex instead of by slot.
  std::vector<SlotField> fields;
  /// sRGB, or empty. Only PLY and glTF store colours.
  std::vector<std::array<float, 3>> colours;
};

/// Returns the extensions that `write_mesh` accepts, as ".stl, .ply ... or .gltf".
std::string format_mesh_extensions();
bool is_mesh_file(const std::filesystem::path& path);

/// Returns how many attribute components per vertex the format of `path` stores besides position and normal.
/// Throws InputError for an unknown extension.
int get_max_attribute_components(const std::filesystem::path& path);
/// Throws InputError if the format of `path` cannot store `fields`.
void validate_attribute_capacity(const std::filesystem::path& path, const std::vector<SlotField>& fields);

/// Writes the mesh atomically, in the format selected by the extension of `path`.
void write_mesh(const std::filesystem::path& path, const AttributedMesh& attributed);

}  // namespace gheart::exporting
