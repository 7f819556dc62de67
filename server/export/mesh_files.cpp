#include "server/export/mesh_files.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <climits>
#include <cmath>
#include <format>

#include "kernels/core/error.hpp"
#include "server/base/join.hpp"
#include "server/export/gltf_file.hpp"
#include "server/export/vtk_files.hpp"

namespace gheart::exporting {
namespace {

static_assert(std::endian::native == std::endian::little, "numbers are written in native byte order");

/// 3D Slicer reads the coordinate system from this comment or header.
constexpr std::string_view kMeshComment = "G-Heart surface in mm. SPACE=LPS";

template <class Trivial>
void append_bytes(std::string& out, const Trivial& value) {
  const auto* bytes = reinterpret_cast<const char*>(&value);
  out.append(bytes, sizeof value);
}

/// Appends the shortest text that parses back to `value`.
template <class Number>
void append_number(std::string& out, Number value) {
  char digits[32];
  out.append(digits, std::to_chars(std::begin(digits), std::end(digits), value).ptr - digits);
}

void append_obj_line(std::string& out, std::string_view keyword, std::initializer_list<float> values) {
  out += keyword;
  for (const float value : values) append_number(out += ' ', value);
  out += '\n';
}

/// Calls `append_record(buffer, i)` for each i in [0, `count`), and flushes the buffer to `file` in 1 MiB
/// chunks.
template <class Record>
void write_records(AtomicFile& file, std::size_t count, const Record& append_record) {
  std::string out;
  for (std::size_t i = 0; i < count; ++i) {
    append_record(out, i);
    if (out.size() < (1 << 20) && i + 1 < count) continue;
    file.append(out);
    out.clear();
  }
}

void write_stl(AtomicFile& file, const meshing::Mesh& mesh) {
  file.append(std::format("{:80}", kMeshComment));
  write_records(file, mesh.triangles.size(), [&](std::string& out, std::size_t i) {
    if (i == 0) append_bytes(out, static_cast<std::uint32_t>(mesh.triangles.size()));
    const auto [x, y, z] = meshing::compute_area_vector(mesh, mesh.triangles[i]);
    const double length = std::sqrt(x * x + y * y + z * z) + 1e-300;
    for (const double component : {x, y, z}) append_bytes(out, static_cast<float>(component / length));
    for (const std::uint32_t corner : mesh.triangles[i]) append_bytes(out, mesh.positions_mm[corner]);
    append_bytes(out, std::uint16_t{0});
  });
}

/// Returns one name per scalar field and one per component of each vector field.
std::vector<std::string> list_column_names(const std::vector<SlotField>& fields) {
  std::vector<std::string> names;
  for (const SlotField& field : fields)
    for (int k = 0; k < field.component_count; ++k)
      names.push_back(field.component_count == 1 ? field.name : field.name + '_' + "xyz"[k]);
  return names;
}

void write_ply(AtomicFile& file, const AttributedMesh& attributed) {
  const meshing::Mesh& mesh = attributed.mesh;
  std::string header = std::format("ply\nformat binary_little_endian 1.0\ncomment {}\nelement vertex {}\n",
                                   kMeshComment, mesh.positions_mm.size());
  for (const char* name : {"x", "y", "z", "nx", "ny", "nz"})
    header += std::format("property float {}\n", name);
  for (const std::string& name : list_column_names(attributed.fields))
    header += std::format("property float {}\n", name);
  if (!attributed.colours.empty())
    header += "property uchar red\nproperty uchar green\nproperty uchar blue\n";
  file.append(std::format("{}element face {}\nproperty list uchar int vertex_indices\nend_header\n", header,
                          mesh.triangles.size()));
  write_records(file, mesh.positions_mm.size(), [&](std::string& out, std::size_t i) {
    append_bytes(out, mesh.positions_mm[i]);
    append_bytes(out, mesh.normals[i]);
    for (const SlotField& field : attributed.fields)
      for (int k = 0; k < field.component_count; ++k)
        append_bytes(out, field.values[i * field.component_count + k]);
    for (int k = 0; k < 3 && !attributed.colours.empty(); ++k)
      append_bytes(out, static_cast<std::uint8_t>(std::lround(255 * attributed.colours[i][k])));
  });
  write_records(file, mesh.triangles.size(), [&](std::string& out, std::size_t i) {
    out.push_back(3);
    append_bytes(out, mesh.triangles[i]);
  });
}

/// Attributes are stored as texture coordinates, since OBJ has no generic attributes.
void write_obj(AtomicFile& file, const AttributedMesh& attributed) {
  const meshing::Mesh& mesh = attributed.mesh;
  const std::vector<SlotField>& fields = attributed.fields;
  file.append(std::format("# {}\n", kMeshComment));
  if (!fields.empty()) file.append(std::format("# vt holds {}\n", join(list_column_names(fields), ", ")));
  write_records(file, mesh.positions_mm.size(), [&](std::string& out, std::size_t i) {
    const meshing::Float3 &position = mesh.positions_mm[i], &normal = mesh.normals[i];
    append_obj_line(out, "v", {position[0], position[1], position[2]});
    append_obj_line(out, "vn", {normal[0], normal[1], normal[2]});
    const auto get_attribute = [&](std::size_t k) {
      return k >= fields.size()                   ? 0
             : std::isfinite(fields[k].values[i]) ? fields[k].values[i]
                                                  : kNoVertexValue;
    };
    if (!fields.empty()) append_obj_line(out, "vt", {get_attribute(0), get_attribute(1)});
  });
  write_records(file, mesh.triangles.size(), [&](std::string& out, std::size_t i) {
    out.push_back('f');
    for (const std::uint32_t corner : mesh.triangles[i]) {
      append_number(out += ' ', corner + 1);
      out += '/';
      if (!fields.empty()) append_number(out, corner + 1);
      append_number(out += '/', corner + 1);
    }
    out.push_back('\n');
  });
}

struct MeshFormat {
  std::string_view extension;
  int max_attribute_components;
};

constexpr auto kMeshFormats = std::to_array<MeshFormat>(
    {{".stl", 0}, {".ply", INT_MAX}, {".obj", 2}, {".vtp", INT_MAX}, {".glb", INT_MAX}, {".gltf", INT_MAX}});

const MeshFormat* find_mesh_format(const std::filesystem::path& path) {
  const auto format = std::ranges::find(kMeshFormats, path.extension().string(), &MeshFormat::extension);
  return format == kMeshFormats.end() ? nullptr : &*format;
}

}  // namespace

std::string format_mesh_extensions() {
  std::string text;
  for (const MeshFormat& format : kMeshFormats)
    text.append(text.empty() ? "" : &format == &kMeshFormats.back() ? " or " : ", ").append(format.extension);
  return text;
}

bool is_mesh_file(const std::filesystem::path& path) { return find_mesh_format(path) != nullptr; }

int get_max_attribute_components(const std::filesystem::path& path) {
  if (const MeshFormat* format = find_mesh_format(path)) return format->max_attribute_components;
  throw InputError("the mesh file extension must be " + format_mesh_extensions());
}

void validate_attribute_capacity(const std::filesystem::path& path, const std::vector<SlotField>& fields) {
  const int max_component_count = get_max_attribute_components(path);
  if (std::ssize(list_column_names(fields)) > max_component_count)
    throw InputError(
        std::format("{} at a vertex; write .vtp, .ply or .glb",
                    max_component_count == 0 ? "STL holds no values" : "OBJ holds only two values"));
}

void write_mesh(const std::filesystem::path& path, const AttributedMesh& attributed) {
  validate_attribute_capacity(path, attributed.fields);
  const std::string extension = path.extension();
  if (extension == ".vtp") return write_vtp(path, attributed.mesh, attributed.fields);
  AtomicFile file(path);
  if (extension == ".stl") write_stl(file, attributed.mesh);
  if (extension == ".ply") write_ply(file, attributed);
  if (extension == ".obj") write_obj(file, attributed);
  if (extension.starts_with(".gl")) write_gltf(file, attributed, extension == ".glb");
  file.commit();
}

}  // namespace gheart::exporting
