// Stub that replaces gltf.cpp when tinygltf is unavailable, as in conda-forge.
#include "server/io/mesh/mesh_readers.hpp"

namespace gheart::io {

Mesh read_gltf(const std::filesystem::path&, const ReadOptions&) {
  throw InputError("this build has no tinygltf, and cannot read glTF; save the mesh as STL, OBJ, PLY or VTK");
}

std::vector<std::filesystem::path> list_gltf_buffer_files(const std::filesystem::path&, const ReadOptions&) {
  return {};
}

}  // namespace gheart::io
