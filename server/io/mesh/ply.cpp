// Reads ASCII and binary PLY. VTK's reader does not detect truncation, and crashes on an invalid index.
#include <cmath>
#include <cstring>

#include "server/base/text/strings.hpp"
#include "server/io/mesh/mesh_readers.hpp"

namespace gheart::io {
namespace {

struct PlyProperty {
  std::string_view name;
  ValueType type;
  /// For a list property, the type of its element count.
  std::optional<ValueType> count_type;
};

struct PlyElement {
  std::string_view name;
  std::uint32_t count;
  std::vector<PlyProperty> properties;
};

[[noreturn]] void throw_invalid_ply_header() { throw InputError("the PLY header is corrupt or truncated"); }

ValueType parse_ply_type(std::string_view name) {
  const auto type = find_value_type(
      [name](const ValueTypeInfo& info) { return name == info.sized_name || name == info.c_name; });
  if (!type) throw_invalid_ply_header();
  return *type;
}

class PlyValueReader {
 public:
  PlyValueReader(std::string_view data, std::string_view encoding)
      : data_(data), is_text_(encoding == "ascii"), is_big_endian_(encoding == "binary_big_endian") {
    if (!is_text_ && !is_big_endian_ && encoding != "binary_little_endian") throw_invalid_ply_header();
    converter_.samples.reset(new std::byte[sizeof(double)]);
  }

  double read_value(ValueType type) {
    if (is_text_) data_.remove_prefix(std::min(data_.find_first_not_of(" \t\r\n"), data_.size()));
    const std::size_t size =
        is_text_ ? std::min(data_.find_first_of(" \t\r\n"), data_.size()) : get_sample_size(type);
    if (size == 0 || size > data_.size())
      throw InputError("the PLY file is truncated: it contains less data than its header declares");
    const std::string_view bytes = data_.substr(0, size);
    data_.remove_prefix(size);
    if (is_text_) {
      if (const std::optional<double> value = parse_number<double>(bytes)) return *value;
      throw InputError("the PLY file has a non-numeric token in its data");
    }
    std::memcpy(converter_.samples.get(), bytes.data(), size);
    if (is_big_endian_) std::reverse(converter_.samples.get(), converter_.samples.get() + size);
    converter_.type = type;
    double value = 0;
    converter_.read_values(0, 1, {&value, 1});
    return value;
  }

 private:
  std::string_view data_;
  bool is_text_;
  bool is_big_endian_;
  /// A one-sample image, used for its type conversion.
  Image converter_;
};

void read_ply_item(const PlyElement& element, PlyValueReader& reader, Mesh& mesh) {
  glm::dvec3 point(std::numeric_limits<double>::quiet_NaN());
  for (const PlyProperty& property : element.properties) {
    const double value_or_count = reader.read_value(property.count_type.value_or(property.type));
    if (property.name == "x" || property.name == "y" || property.name == "z")
      point[property.name[0] - 'x'] = value_or_count;
    if (!property.count_type) continue;
    std::vector<std::int32_t> corners;
    while (double(corners.size()) < value_or_count)
      corners.push_back(std::int32_t(std::fmin(std::fmax(reader.read_value(property.type), -1), 2e9)));
    if (element.name == "face" && property.name.starts_with("vertex_ind"))
      add_polygon(mesh, corners, mesh.find_or_add_part(1));
  }
  if (element.name == "vertex") mesh.points.push_back(point);
}

}  // namespace

Mesh read_ply(const std::filesystem::path& path) {
  const std::string bytes = read_bytes(path);
  std::string_view text = strip_byte_order_mark(bytes);
  if (pop_line(text) != "ply") throw InputError("the file does not start with a line 'ply'");
  std::string_view encoding;
  std::vector<PlyElement> elements;
  for (std::string_view line; (line = pop_line(text)) != "end_header";) {
    const std::vector<std::string_view> tokens = split_tokens(line);
    if (text.empty()) throw_invalid_ply_header();
    if (tokens.empty() || tokens[0] == "comment" || tokens[0] == "obj_info") continue;
    if (tokens.size() == 3 && tokens[0] == "format")
      encoding = tokens[1];
    else if (tokens.size() == 3 && tokens[0] == "element" && parse_number<std::uint32_t>(tokens[2]))
      elements.push_back({tokens[1], *parse_number<std::uint32_t>(tokens[2])});
    else if ((tokens.size() == 3 || tokens.size() == 5) && tokens[0] == "property" && !elements.empty())
      elements.back().properties.push_back(
          {tokens.back(), parse_ply_type(tokens[tokens.size() - 2]),
           tokens.size() == 5 ? std::optional(parse_ply_type(tokens[2])) : std::nullopt});
    else
      throw_invalid_ply_header();
  }
  Mesh mesh{"PLY"};
  mesh.to_lps = parse_declared_frame(std::string_view(bytes).substr(0, bytes.size() - text.size()));
  PlyValueReader reader(text, encoding);
  for (const PlyElement& element : elements)
    for (std::uint32_t k = 0; k < element.count && !element.properties.empty(); ++k)
      read_ply_item(element, reader, mesh);
  return mesh;
}

}  // namespace gheart::io
