#include <glm/gtc/matrix_transform.hpp>
#include <glm/gtc/quaternion.hpp>
#include <glm/gtc/type_ptr.hpp>
#include <tiny_gltf.h>

#include <cstring>
#include <numeric>
#include <ranges>

#include "server/base/text/strings.hpp"
#include "server/io/mesh/mesh_readers.hpp"

namespace gheart::io {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxJsonDepth = 64;

/// File system callbacks, through which tinygltf performs all of its file access.
struct GltfFileAccess {
  const ReadOptions& options;
  fs::path directory;
  std::vector<fs::path> opened_paths;
  std::string error_message;

  template <class Callbacks>
  Callbacks make_callbacks() {
    Callbacks callbacks{};
    callbacks.user_data = this;
    callbacks.ExpandFilePath = [](const std::string& path, void*) { return path; };
    callbacks.FileExists = [](const std::string&, void*) { return true; };
    callbacks.ReadWholeFile = [](std::vector<unsigned char>* contents, std::string*, const std::string& name,
                                 void* self) {
      return static_cast<GltfFileAccess*>(self)->read_file(name, *contents);
    };
    // Newer tinygltf versions query the file size before reading.
    if constexpr (requires { callbacks.GetFileSizeInBytes; })
      callbacks.GetFileSizeInBytes = [](std::size_t* size, std::string*, const std::string&, void*) {
        return (*size = 1) != 0;
      };
    return callbacks;
  }

  bool read_file(const std::string& name, std::vector<unsigned char>& contents) {
    try {
      validate_input_file(directory / name, options, "a file referenced by the glTF");
    } catch (const InputError& error) {
      error_message = error.what();
      return false;
    }
    opened_paths.push_back(directory / name);
    const std::string bytes = read_bytes(opened_paths.back());
    contents.assign(bytes.begin(), bytes.end());
    return true;
  }
};

void validate_json_depth(std::string_view json) {
  int depth = 0;
  bool is_in_string = false;
  for (std::size_t k = 0; k < json.size(); ++k) {
    const char character = json[k];
    if (character == '\\') ++k;
    if (character == '"') is_in_string = !is_in_string;
    if (is_in_string) continue;
    depth += character == '[' || character == '{' ? 1 : character == ']' || character == '}' ? -1 : 0;
    if (depth > kMaxJsonDepth) throw InputError("the glTF's JSON nesting depth exceeds the limit of 64");
    if (depth == 0 && character == '}') return;
  }
}

tinygltf::Model load_gltf(const fs::path& path, GltfFileAccess& file_access) {
  const std::string file_bytes = read_bytes(path);
  const std::string_view bytes = strip_byte_order_mark(file_bytes);
  const bool is_binary = bytes.starts_with("glTF");
  std::uint32_t length = 0;
  if (is_binary && bytes.size() >= 20) std::memcpy(&length, bytes.data() + 8, sizeof length);
  if (is_binary && (length < 20 || length > bytes.size())) throw InputError("the glTF file is truncated");
  validate_json_depth(bytes.substr(is_binary ? 20 : 0));
  tinygltf::TinyGLTF loader;
  loader.SetFsCallbacks(file_access.make_callbacks<tinygltf::FsCallbacks>());
  loader.SetImageLoader([](tinygltf::Image*, int, std::string*, std::string*, int, int, const unsigned char*,
                           int, void*) { return true; },
                        nullptr);
  tinygltf::Model model;
  std::string diagnostics;
  const auto size = static_cast<unsigned>(bytes.size());
  if (!(is_binary ? loader.LoadBinaryFromMemory(&model, &diagnostics, &diagnostics,
                                                reinterpret_cast<const unsigned char*>(bytes.data()), size)
                  : loader.LoadASCIIFromString(&model, &diagnostics, &diagnostics, bytes.data(), size, "")))
    throw InputError(file_access.error_message.empty() ? "the glTF file is corrupt or truncated"
                                                       : file_access.error_message);
  for (const std::string& extension : model.extensionsRequired)
    if (extension.find("mesh") != std::string::npos)
      throw InputError(
          "the glTF's meshes are compressed or quantised; export them without compression or quantisation");
  return model;
}

/// Reads the first `element_size` bytes of each element of an accessor.
template <class Element>
std::vector<Element> read_gltf_accessor(const tinygltf::Model& model, int accessor_index,
                                        std::size_t element_size) {
  const tinygltf::Accessor& accessor = model.accessors.at(accessor_index);
  const tinygltf::BufferView& view = model.bufferViews.at(accessor.bufferView);
  const std::vector<unsigned char>& data = model.buffers.at(view.buffer).data;
  const std::size_t stride = std::max(view.byteStride, element_size);
  const double end_offset = double(view.byteOffset) + double(accessor.byteOffset) +
                            (double(accessor.count) - 1) * double(stride) + double(element_size);
  if (accessor.sparse.isSparse || element_size > sizeof(Element) || end_offset > double(data.size()))
    throw std::out_of_range("accessor");
  std::vector<Element> elements(accessor.count, Element(0));
  for (std::size_t k = 0; k < accessor.count; ++k)
    std::memcpy(&elements[k], &data[view.byteOffset + accessor.byteOffset + k * stride], element_size);
  return elements;
}

void add_primitive(const tinygltf::Model& model, const tinygltf::Primitive& primitive,
                   const glm::dmat4& world_transform, const std::string& name, Mesh& mesh) {
  if (primitive.mode < TINYGLTF_MODE_TRIANGLES) return;
  const int position_accessor = primitive.attributes.at("POSITION");
  if (model.accessors.at(position_accessor).componentType != TINYGLTF_COMPONENT_TYPE_FLOAT)
    throw std::out_of_range("positions");
  const std::size_t first_point_index = mesh.points.size();
  for (const glm::vec3 point : read_gltf_accessor<glm::vec3>(model, position_accessor, sizeof(glm::vec3)))
    mesh.points.emplace_back(world_transform * glm::dvec4(point, 1));
  std::vector<std::uint32_t> indices(mesh.points.size() - first_point_index);
  std::ranges::iota(indices, 0);
  if (primitive.indices >= 0)
    indices = read_gltf_accessor<std::uint32_t>(
        model, primitive.indices,
        tinygltf::GetComponentSizeInBytes(model.accessors.at(primitive.indices).componentType));
  const PartId part_id = mesh.find_or_add_named_part(name);
  const auto get_point_index = [&](std::size_t k) {
    return static_cast<std::int32_t>(first_point_index + indices[k]);
  };
  for (std::size_t k = 2; k < indices.size(); k += primitive.mode == TINYGLTF_MODE_TRIANGLES ? 3 : 1)
    mesh.triangles.push_back({{get_point_index(primitive.mode == TINYGLTF_MODE_TRIANGLE_FAN ? 0 : k - 2),
                               get_point_index(k - 1), get_point_index(k)},
                              part_id});
  if (mesh.points.size() + mesh.triangles.size() > 50'000'000)
    throw InputError("the glTF has more than 50 million points and triangles");
}

glm::dmat4 get_node_transform(const tinygltf::Node& node) {
  if (node.matrix.size() == 16) return glm::make_mat4(node.matrix.data());
  glm::dmat4 local_transform(1);
  if (node.translation.size() == 3)
    local_transform = glm::translate(local_transform, glm::make_vec3(node.translation.data()));
  if (const std::vector<double>& q = node.rotation; q.size() == 4)
    local_transform *= glm::mat4_cast(glm::dquat(q[3], q[0], q[1], q[2]));
  if (node.scale.size() == 3)
    local_transform = glm::scale(local_transform, glm::make_vec3(node.scale.data()));
  return local_transform;
}

}  // namespace

std::vector<fs::path> list_gltf_buffer_files(const fs::path& path, const ReadOptions& options) {
  GltfFileAccess file_access{options, path.parent_path()};
  load_gltf(path, file_access);
  return file_access.opened_paths;
}

Mesh read_gltf(const fs::path& path, const ReadOptions& options) {
  GltfFileAccess file_access{options, path.parent_path()};
  const tinygltf::Model model = load_gltf(path, file_access);
  Mesh mesh{"glTF"};
  // In glTF +y is up, and a model faces +z with its left towards +x.
  mesh.unit_mm = 1000;
  mesh.to_lps = glm::dmat3(1, 0, 0, 0, 0, 1, 0, -1, 0);
  try {
    std::vector<std::pair<int, glm::dmat4>> pending_nodes;
    const auto push_nodes = [&](const std::vector<int>& nodes, const glm::dmat4& world_transform) {
      for (int node : std::views::reverse(nodes)) pending_nodes.emplace_back(node, world_transform);
    };
    push_nodes(model.scenes.at(std::max(model.defaultScene, 0)).nodes, glm::dmat4(1));
    for (std::size_t visited_count = 0; !pending_nodes.empty(); ++visited_count) {
      if (visited_count == model.nodes.size()) throw InputError("the glTF's nodes do not form a tree");
      const tinygltf::Node& node = model.nodes.at(pending_nodes.back().first);
      const glm::dmat4 world_transform = pending_nodes.back().second * get_node_transform(node);
      pending_nodes.pop_back();
      push_nodes(node.children, world_transform);
      if (node.mesh < 0) continue;
      const tinygltf::Mesh& gltf_mesh = model.meshes.at(node.mesh);
      for (const tinygltf::Primitive& primitive : gltf_mesh.primitives)
        add_primitive(model, primitive, world_transform, node.name.empty() ? gltf_mesh.name : node.name,
                      mesh);
    }
  } catch (const std::out_of_range&) {
    throw InputError(
        "the glTF is corrupt or unsupported: it references data that are not stored as dense arrays");
  }
  return mesh;
}

}  // namespace gheart::io
