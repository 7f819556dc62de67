// Reads NRRD and MetaImage through ITK, adding the validation and header fields that ITK omits.

#include <algorithm>
#include <cmath>
#include <format>
#include <fstream>

#include "server/base/text/strings.hpp"
#include "server/io/coordinates.hpp"
#include "server/io/image/inflated_size.hpp"
#include "server/io/image/itk_file.hpp"

namespace gheart::io {
namespace {

enum class DataEncoding { kRaw, kDeflated, kText };

/// Throws InputError, before any allocation, if the data are shorter than the header declares.
void validate_data_length(const std::filesystem::path& path, const TextHeader& header, const Image& image,
                          DataEncoding data_encoding, double skip_lines, double skip_bytes) {
  const bool is_attached = header.data_files.empty();
  const std::vector<std::filesystem::path> files = is_attached ? std::vector{path} : header.data_files;
  const std::int64_t expected_bytes =
      image.get_sample_count() * (data_encoding == DataEncoding::kText ? 1 : get_sample_size(image.type));
  const auto skipped_bytes = static_cast<std::int64_t>(std::clamp(skip_bytes, 0.0, 1e12));
  std::int64_t available_bytes = 0;
  for (const std::filesystem::path& data_path : files) {
    std::ifstream file(data_path, std::ios::binary);
    file.seekg(is_attached ? header.byte_count : 0);
    for (int line = 0; line < skip_lines && file.good(); ++line) file.ignore(1 << 20, '\n');
    const std::int64_t data_offset =
        file.good() ? std::int64_t(file.tellg()) : std::int64_t(file_size(data_path));
    available_bytes += (data_encoding == DataEncoding::kDeflated
                            ? measure_inflated_size(data_path, data_offset, expected_bytes + skipped_bytes)
                            : std::int64_t(file_size(data_path)) - data_offset) -
                       skipped_bytes;
  }
  if (available_bytes < expected_bytes) throw_truncated_file(available_bytes, expected_bytes);
}

double get_first_number(const TextHeader& header, const std::string& key) {
  const std::vector<double> numbers = header.parse_numbers(key);
  return numbers.empty() ? 0 : numbers[0];
}

/// Parses the segment fields of a 3D Slicer file.
std::vector<Segment> parse_slicer_segments(const TextHeader& header, int layer_count) {
  std::vector<Segment> segments;
  for (int k = 0; header.fields.contains(std::format("=segment{}_name", k)); ++k) {
    const auto get_segment_field = [&](std::string_view name) {
      return header.get_field(std::format("=segment{}_{}", k, name));
    };
    // Older files have one layer per segment, and omit both the layer and the label value.
    segments.push_back({get_segment_field("name"), parse_number<int>(get_segment_field("layer")).value_or(k),
                        parse_number<int>(get_segment_field("labelvalue")).value_or(1)});
    if (segments.back().component_index < 0 || segments.back().component_index >= layer_count)
      throw InputError(std::format("segment {} has layer index {}, which is out of range [0, {})", k,
                                   segments.back().component_index, layer_count));
  }
  return segments;
}

void validate_nrrd_axes(const TextHeader& header) {
  const std::string directions = header.get_field("spacedirections");
  if (directions.find("none") != std::string::npos && !header.fields.contains("kinds"))
    throw InputError(
        std::format("the {}D NRRD has an axis with no space direction, and no 'kinds' field to specify "
                    "whether it is a time or vector axis",
                    header.parse_numbers("sizes").size()));
  for (const std::string_view vector : split_tokens(directions, "()")) {
    const std::vector<std::string_view> components = split_tokens(vector, ", ");
    double length = 0;
    for (const std::string_view component : components)
      length += std::abs(parse_number<double>(component).value_or(1));
    if (components.size() > 1) validate_spacing(length);
  }
  for (const double spacing : header.parse_numbers("spacings"))
    if (!std::isnan(spacing)) validate_spacing(spacing);
}

void apply_nrrd_space(const TextHeader& header, Image& image) {
  const std::string space = to_lower_case(header.get_field("space"));
  const bool is_ras = space.starts_with("right-anterior-superior") || space.starts_with("ras");
  const bool is_las = space.starts_with("left-anterior-superior") || space.starts_with("las");
  image.is_oriented =
      is_ras || is_las || space.starts_with("left-posterior-superior") || space.starts_with("lps");
  image.has_spacing = header.fields.contains("spacedirections") || header.fields.contains("spacings");
  image.vector_frame = glm::dmat3(is_ras ? -1 : 1, 0, 0, 0, is_ras || is_las ? -1 : 1, 0, 0, 0, 1);
  if (const std::vector<double> m = header.parse_numbers("measurementframe"); m.size() == 9)
    image.vector_frame *= glm::dmat3(m[0], m[1], m[2], m[3], m[4], m[5], m[6], m[7], m[8]);
  const std::string units = header.get_field("spaceunits") + header.get_field("units");
  if (const auto tokens = split_tokens(units, "\" "); !tokens.empty())
    image.unit_mm = parse_length_unit_mm(tokens[0]).value_or(1);
  image.geometry.origin_mm *= image.unit_mm;
  image.geometry.steps_mm *= image.unit_mm;
}

}  // namespace

Image read_nrrd(const std::filesystem::path& path, const ReadOptions& options) {
  const TextHeader header = read_text_header(path, Format::kNrrd, options);
  const std::string encoding = to_lower_case(header.get_field("encoding"));
  if (encoding.starts_with("bz"))
    throw InputError("the NRRD is compressed with bzip2, which is not supported; save it with gzip encoding");
  validate_declared_size(header.parse_numbers("sizes"), 1);
  validate_nrrd_axes(header);
  ItkFile file(path, Format::kNrrd, header.normalised_text);
  validate_data_length(path, header, file.get_header(),
                       encoding == "raw"            ? DataEncoding::kRaw
                       : encoding.starts_with("gz") ? DataEncoding::kDeflated
                                                    : DataEncoding::kText,
                       get_first_number(header, "lineskip"), get_first_number(header, "byteskip"));
  Image image = file.read_image_data();
  apply_nrrd_space(header, image);
  image.segments = parse_slicer_segments(header, image.component_count);
  return image;
}

Image read_meta_image(const std::filesystem::path& path, const ReadOptions& options) {
  const TextHeader header = read_text_header(path, Format::kMetaImage, options);
  const std::vector<double> sizes = header.parse_numbers("dimsize");
  validate_declared_size(sizes, 1);
  if (sizes.size() > 4 || get_first_number(header, "ndims") != double(sizes.size()))
    throw InputError("the header's NDims must be 2, 3 or 4, and equal the number of DimSize entries");
  for (const char* key : {"elementspacing", "elementsize"}) {
    if (header.fields.contains(key) && header.parse_numbers(key).size() != sizes.size())
      throw InputError(std::format("the header's field {} must have {} numbers", key, sizes.size()));
  }
  for (const double spacing : header.parse_numbers("elementspacing")) validate_spacing(spacing);
  for (const char* key : {"offset", "position", "origin", "transformmatrix", "orientation", "rotation"})
    header.parse_numbers(key);
  const auto starts_with_any = [&](const char* key, std::string_view initials) {
    return header.fields.contains(key) && initials.find(header.get_field(key)[0]) != std::string::npos;
  };
  ItkFile file(path, Format::kMetaImage);
  validate_data_length(path, header, file.get_header(),
                       starts_with_any("compresseddata", "Tt1") ? DataEncoding::kDeflated
                       : starts_with_any("binarydata", "Ff0")   ? DataEncoding::kText
                                                                : DataEncoding::kRaw,
                       0, get_first_number(header, "headersize"));
  Image image = file.read_image_data();
  image.is_oriented = true;
  image.has_spacing = header.fields.contains("elementspacing") || header.fields.contains("elementsize");
  return image;
}

}  // namespace gheart::io
