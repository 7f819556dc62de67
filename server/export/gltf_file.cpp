// No glTF library in both Debian 12 and conda-forge writes custom vertex attributes, so the document is built
// with a JSON library.
#include "server/export/gltf_file.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

#include "server/base/box.hpp"
#include "server/base/errors.hpp"
#include "server/base/text/encoding.hpp"

namespace gheart::exporting {
namespace {

using Json = nlohmann::ordered_json;

/// The arrays of one mesh, each with a buffer view and an accessor of the same index.
struct GltfArrays {
  std::string data;
  Json views, accessors;

  /// Returns the accessor index.
  template <class Item>
  std::size_t add_array(std::span<const Item> items, int component_count) {
    constexpr bool kIndices = std::is_same_v<Item, meshing::Triangle>;
    constexpr int kUnsignedInt = 5125, kFloat = 5126, kVertexTarget = 34962, kIndexTarget = 34963;
    const std::size_t index = views.size();
    views.push_back(Json{{"buffer", 0},
                         {"byteOffset", data.size()},
                         {"byteLength", items.size_bytes()},
                         {"target", kIndices ? kIndexTarget : kVertexTarget}});
    accessors.push_back(Json{{"bufferView", index},
                             {"componentType", kIndices ? kUnsignedInt : kFloat},
                             {"count", items.size_bytes() / 4 / component_count},
                             {"type", component_count == 3 ? "VEC3" : "SCALAR"}});
    data.append(reinterpret_cast<const char*>(items.data()), items.size_bytes());
    return index;
  }
};

Json add_attributes(const AttributedMesh& attributed, GltfArrays& arrays) {
  const meshing::Mesh& mesh = attributed.mesh;
  Json attributes;
  attributes["POSITION"] = arrays.add_array(mesh.positions_mm, 3);
  Box bounds;
  for (const meshing::Float3& point : mesh.positions_mm) bounds.include_point({point[0], point[1], point[2]});
  arrays.accessors.back()["min"] = {bounds.low.x, bounds.low.y, bounds.low.z};
  arrays.accessors.back()["max"] = {bounds.high.x, bounds.high.y, bounds.high.z};
  attributes["NORMAL"] = arrays.add_array(mesh.normals, 3);
  std::vector<float> linear;
  for (const auto& colour : attributed.colours)
    for (const float component : colour)
      linear.push_back(component < 0.04045F ? component / 12.92F
                                            : std::pow((component + 0.055F) / 1.055F, 2.4F));
  if (!linear.empty()) attributes["COLOR_0"] = arrays.add_array<float>(linear, 3);
  for (SlotField field : attributed.fields) {
    std::ranges::replace_if(field.values, [](float value) { return !std::isfinite(value); }, kNoVertexValue);
    attributes["_" + field.name] = arrays.add_array<float>(field.values, field.component_count);
  }
  return attributes;
}

/// The single buffer is the last member, and has no `uri`.
Json make_document(const AttributedMesh& attributed, GltfArrays& arrays) {
  Json document;
  document["asset"] = {{"version", "2.0"}, {"generator", "G-Heart"}};
  document["scene"] = 0;
  document["scenes"][0]["nodes"][0] = 0;
  // Positions stay in millimetres and LPS. The node matrix converts them to glTF's metres, with +y up and +z
  // anterior.
  document["nodes"][0] = {{"name", "surface"},
                          {"mesh", 0},
                          {"matrix", {0.001, 0, 0, 0, 0, 0, -0.001, 0, 0, 0.001, 0, 0, 0, 0, 0, 1}}};
  document["materials"][0]["pbrMetallicRoughness"] = {{"metallicFactor", 0}, {"roughnessFactor", 0.5}};
  Json& primitive = document["meshes"][0]["primitives"][0];
  primitive["attributes"] = add_attributes(attributed, arrays);
  primitive["indices"] = arrays.add_array(attributed.mesh.triangles, 1);
  primitive["material"] = 0;
  document["accessors"] = arrays.accessors;
  document["bufferViews"] = arrays.views;
  document["buffers"][0]["byteLength"] = arrays.data.size();
  return document;
}

/// The base64 text is streamed into the buffer's URI, so that it is never in memory as a whole.
void write_embedded_gltf(AtomicFile& file, Json document, std::string_view data) {
  constexpr std::size_t kChunkSize = 3 << 18;
  document["buffers"][0]["uri"] = "data:application/octet-stream;base64,";
  const std::string json = document.dump() + '\n';
  const std::size_t uri_end = json.rfind('"');
  file.append(json.substr(0, uri_end));
  for (std::size_t offset = 0; offset < data.size(); offset += kChunkSize)
    file.append(encode_base64(data.substr(offset, kChunkSize)));
  file.append(json.substr(uri_end));
}

std::string encode_uint32(std::size_t number) {
  const auto word = static_cast<std::uint32_t>(number);
  return {reinterpret_cast<const char*>(&word), sizeof word};
}

void write_binary_gltf(AtomicFile& file, const Json& document, std::string_view data) {
  std::string json = document.dump();
  json.resize((json.size() + 3) / 4 * 4, ' ');
  const std::size_t length = 12 + 8 + json.size() + 8 + data.size();
  if (length > UINT32_MAX) throw InputError("a .glb file holds at most 4 GiB; write .ply or .vtp");
  file.append("glTF" + encode_uint32(2) + encode_uint32(length) + encode_uint32(json.size()) + "JSON" + json +
              encode_uint32(data.size()) + "BIN" + '\0');
  file.append(data);
}

}  // namespace

void write_gltf(AtomicFile& file, const AttributedMesh& attributed, bool binary) {
  GltfArrays arrays;
  Json document = make_document(attributed, arrays);
  if (binary)
    write_binary_gltf(file, document, arrays.data);
  else
    write_embedded_gltf(file, std::move(document), arrays.data);
}

}  // namespace gheart::exporting
