// Reads STL, OBJ and openCARP. VTK's STL and OBJ readers discard part names and accept truncated files.

#include <algorithm>
#include <cstring>
#include <format>

#include "server/base/text/strings.hpp"
#include "server/io/mesh/mesh_readers.hpp"

namespace gheart::io {
namespace {

namespace fs = std::filesystem;

/// Tokenises a text file line by line, skipping blank lines and comments.
class LineTokeniser {
 public:
  LineTokeniser(std::string bytes, std::string description)
      : bytes_(std::move(bytes)),
        remaining_text_(strip_byte_order_mark(bytes_)),
        description_(std::move(description)) {
    if (bytes_.starts_with("\xFF\xFE") || bytes_.starts_with("\xFE\xFF"))
      throw InputError(description_ + " is UTF-16; save it as UTF-8");
    if (bytes_.find('\n') == std::string::npos) std::ranges::replace(bytes_, '\r', '\n');
  }

  bool read_line() {
    for (tokens_.clear(); tokens_.empty() && !remaining_text_.empty(); ++line_number_) {
      line_ = pop_line(remaining_text_);
      tokens_ = split_tokens(line_.substr(0, line_.find('#')));
    }
    return !tokens_.empty();
  }
  void require_line() {
    if (!read_line())
      throw InputError(description_ + " is truncated: it has fewer lines than its first line declares");
  }
  std::size_t size() const { return tokens_.size(); }
  std::string_view get_token(std::size_t k) const {
    if (k >= size()) throw_parse_error("has too few tokens");
    return tokens_[k];
  }
  std::string get_text_after_first_token() const {
    return std::string(trim_whitespace(line_.substr(tokens_[0].size())));
  }
  template <class Number>
  Number parse_token(std::size_t k, std::string_view terminators = "") const {
    const std::optional<Number> value =
        parse_number<Number>(get_token(k).substr(0, get_token(k).find_first_of(terminators)));
    if (!value)
      throw_parse_error(std::format("has no valid {} at token {}",
                                    std::is_integral_v<Number> ? "integer" : "number", k + 1));
    return *value;
  }
  glm::dvec3 parse_vector(std::size_t k) const {
    return {parse_token<double>(k), parse_token<double>(k + 1), parse_token<double>(k + 2)};
  }
  [[noreturn]] void throw_parse_error(const std::string& reason) const {
    throw InputError(std::format("line {} of {} {}", line_number_, description_, reason));
  }

 private:
  std::string bytes_;
  std::string_view remaining_text_;
  std::string description_;
  std::string_view line_;
  std::vector<std::string_view> tokens_;
  std::int64_t line_number_ = 0;
};

void read_text_stl(std::string bytes, Mesh& mesh) {
  LineTokeniser tokeniser(std::move(bytes), "the STL file");
  bool has_end_marker = false;
  while (tokeniser.read_line()) {
    const std::string key = to_lower_case(tokeniser.get_token(0));
    has_end_marker = key == "endsolid";
    if (key == "vertex") mesh.points.push_back(tokeniser.parse_vector(1));
    if (key == "endloop" && mesh.points.size() % 3 != 0)
      tokeniser.throw_parse_error("ends a facet that is not a triangle");
  }
  if (!has_end_marker) throw InputError("the STL file is truncated: it does not end with endsolid");
}

}  // namespace

Mesh read_stl(const fs::path& path) {
  constexpr std::size_t kHeaderSize = 84;
  constexpr std::size_t kFacetSize = 50;
  std::string bytes = read_bytes(path);
  Mesh mesh{"STL"};
  mesh.to_lps = parse_declared_frame(std::string_view(bytes).substr(0, 80));
  std::uint32_t facet_count = 0;
  if (bytes.size() >= kHeaderSize) std::memcpy(&facet_count, &bytes[80], sizeof facet_count);
  // Binary files may also start with "solid", but contain NUL bytes.
  const std::string_view prefix = strip_byte_order_mark(bytes).substr(0, 512);
  if (to_lower_case(prefix).find("solid") != std::string::npos && prefix.find('\0') == std::string::npos) {
    read_text_stl(std::move(bytes), mesh);
  } else {
    if (bytes.size() < kHeaderSize + kFacetSize * facet_count)
      throw InputError(
          std::format("the STL file is truncated: its header declares {} triangles, but it has only {} bytes",
                      facet_count, bytes.size()));
    for (std::size_t facet = 0; facet < facet_count; ++facet) {
      std::array<glm::vec3, 4> vectors{};
      std::memcpy(vectors.data(), &bytes[kHeaderSize + facet * kFacetSize], sizeof vectors);
      mesh.points.insert(mesh.points.end(), vectors.begin() + 1, vectors.end());
    }
  }
  const PartId part_id = mesh.find_or_add_part(1);
  for (std::int32_t k = 0; std::size_t(k) + 2 < mesh.points.size(); k += 3)
    mesh.triangles.push_back({{k, k + 1, k + 2}, part_id});
  return mesh;
}

Mesh read_obj(const fs::path& path) {
  Mesh mesh{"OBJ"};
  mesh.to_lps = parse_declared_frame(read_bytes(path, 512));
  LineTokeniser tokeniser(read_bytes(path), "the OBJ file");
  std::string object;
  std::string group;
  while (tokeniser.read_line()) {
    const std::string_view key = tokeniser.get_token(0);
    if (key == "v") mesh.points.push_back(tokeniser.parse_vector(1));
    if (key == "o") object = tokeniser.get_text_after_first_token();
    if (key == "g") group = tokeniser.get_text_after_first_token();
    if (key != "f") continue;
    std::vector<std::int32_t> corners;
    for (std::size_t k = 1; k < std::max<std::size_t>(tokeniser.size(), 4); ++k) {
      const auto index = tokeniser.parse_token<std::int32_t>(k, "/");
      corners.push_back(index < 0 ? std::int32_t(mesh.points.size()) + index : index - 1);
    }
    add_polygon(mesh, corners, mesh.find_or_add_named_part(object.empty() ? group : object));
  }
  return mesh;
}

std::vector<fs::path> list_carp_files(const fs::path& path, const ReadOptions& options) {
  std::vector<fs::path> files;
  for (const std::string extension : {".pts", ".elem", ".lon"}) {
    const fs::path file = fs::path(path).replace_extension(extension);
    if (std::error_code ignored_error;
        extension == ".lon" && !fs::exists(fs::symlink_status(file, ignored_error)))
      continue;
    validate_input_file(file, options, "the mesh's " + extension + " file");
    files.push_back(file);
  }
  return files;
}

Mesh read_carp(const std::vector<fs::path>& files) {
  Mesh mesh{"openCARP"};
  mesh.unit_mm = 0.001;
  const auto read_counted_lines = [](const fs::path& file, const std::string& description, auto parse_line) {
    LineTokeniser tokeniser(read_bytes(file), description);
    tokeniser.require_line();
    const auto line_count = tokeniser.parse_token<std::int32_t>(0);
    for (std::int32_t k = 0; k < line_count; ++k) {
      tokeniser.require_line();
      parse_line(tokeniser, k);
    }
    if (tokeniser.read_line()) tokeniser.throw_parse_error("exceeds the count declared in its first line");
    return line_count;
  };
  read_counted_lines(files[0], "the .pts file", [&](const LineTokeniser& tokeniser, int) {
    mesh.points.push_back(tokeniser.parse_vector(0));
  });
  const std::int32_t element_count =
      read_counted_lines(files[1], "the .elem file", [&](const LineTokeniser& tokeniser, std::int32_t k) {
        const std::string_view element_type = tokeniser.get_token(0);
        if (element_type == "Ln" || element_type == "cH" || element_type == "Tr" || element_type == "Qd")
          return;
        if (element_type != "Tt")
          tokeniser.throw_parse_error("is not a tetrahedron (Tt); save other volume elements as VTU");
        const auto parse_integer = [&](int token_index) {
          return tokeniser.parse_token<std::int32_t>(token_index);
        };
        const std::int32_t fibre_index = files.size() > 2 ? k : -1;
        mesh.tetrahedra.push_back({{parse_integer(1), parse_integer(2), parse_integer(3), parse_integer(4)},
                                   mesh.find_or_add_part(tokeniser.size() > 5 ? parse_integer(5) : 0),
                                   {fibre_index, fibre_index, fibre_index, fibre_index}});
      });
  if (files.size() < 3) return mesh;
  LineTokeniser tokeniser(read_bytes(files[2]), "the .lon file");
  while (tokeniser.read_line()) {
    // The first line, absent from older files, specifies whether there are sheet directions.
    if (tokeniser.size() == 1 && mesh.directions.empty()) continue;
    mesh.directions.push_back(
        {tokeniser.parse_vector(0), tokeniser.size() > 3 ? tokeniser.parse_vector(3) : glm::dvec3(0)});
  }
  if (std::int64_t(mesh.directions.size()) != element_count)
    throw InputError(
        std::format("the .lon file is truncated or belongs to another mesh: it has {} fibres for {} elements",
                    mesh.directions.size(), element_count));
  return mesh;
}

}  // namespace gheart::io
