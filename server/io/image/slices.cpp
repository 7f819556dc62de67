// Reads DICOM series and TIFF stacks through ITK. Each file's structure is validated first, because on a
// truncated file GDCM may abort and libtiff drops pages.

#include <algorithm>
#include <cmath>
#include <format>
#include <fstream>
#include <ranges>

#include "server/base/errors.hpp"
#include "server/base/text/strings.hpp"
#include "server/io/coordinates.hpp"
#include "server/io/image/filters.hpp"
#include "server/io/image/itk_file.hpp"

namespace gheart::io {
namespace {

namespace fs = std::filesystem;

class BinaryFile {
 public:
  bool is_big_endian = false;

  explicit BinaryFile(const fs::path& path) : file_(path, std::ios::binary), size_(file_size(path)) {}
  std::uint64_t size() const { return size_; }
  std::string read_string(std::uint64_t offset, std::size_t byte_count) {
    validate_range(offset, byte_count);
    std::string bytes(byte_count, '\0');
    file_.seekg(std::streamoff(offset)).read(bytes.data(), std::streamsize(byte_count));
    return bytes;
  }
  std::uint64_t read_unsigned(std::uint64_t offset, std::size_t byte_count) {
    const std::string bytes = read_string(offset, byte_count);
    std::uint64_t value = 0;
    for (std::size_t k = 0; k < byte_count; ++k)
      value = value << 8 | std::uint8_t(bytes[is_big_endian ? k : byte_count - 1 - k]);
    return value;
  }
  void validate_range(std::uint64_t offset, std::uint64_t byte_count) const {
    if (offset > size_ || byte_count > size_ - offset) throw InputError("the file is truncated or corrupt");
  }

 private:
  std::ifstream file_;
  std::uint64_t size_;
};

struct TiffScale {
  std::string description;
  glm::dvec2 pixels_per_unit{1};
};

/// Validates the page chain. Returns the first page's voxel size tags, which ITK does not expose.
TiffScale validate_tiff(const fs::path& path) {
  BinaryFile file(path);
  const std::string byte_order = file.read_string(0, 2);
  if (byte_order != "II" && byte_order != "MM") throw InputError("the file is not a TIFF image");
  file.is_big_endian = byte_order == "MM";
  const bool is_big_tiff = file.read_unsigned(2, 2) == 43;
  const std::size_t offset_size = is_big_tiff ? 8 : 4;
  const std::size_t count_size = is_big_tiff ? 8 : 2;
  int page_count = 0;
  TiffScale scale;
  const std::size_t entry_size = 4 + 2 * offset_size;
  for (std::uint64_t offset = file.read_unsigned(offset_size, offset_size); offset != 0;) {
    if (++page_count > 20000) throw InputError("the TIFF has more than 20000 pages");
    const std::uint64_t entries_end =
        offset + count_size + file.read_unsigned(offset, count_size) * entry_size;
    for (offset += count_size; page_count == 1 && offset < entries_end; offset += entry_size) {
      const std::uint64_t tag = file.read_unsigned(offset, 2);
      const std::uint64_t value_size = tag == 270 ? file.read_unsigned(offset + 4, offset_size) : 8;
      const std::uint64_t value_offset = value_size > offset_size
                                             ? file.read_unsigned(offset + 4 + offset_size, offset_size)
                                             : offset + 4 + offset_size;
      if (tag == 270)
        scale.description = file.read_string(value_offset, std::min<std::size_t>(value_size, 4096));
      if (tag == 282 || tag == 283)
        scale.pixels_per_unit[tag == 282 ? 0 : 1] =
            double(file.read_unsigned(value_offset, 4)) / double(file.read_unsigned(value_offset + 4, 4));
    }
    offset = file.read_unsigned(entries_end, offset_size);
  }
  return scale;
}

/// Whether files of storage class `class_uid` contain pixels: true for all standard classes except
/// presentation states, raw data, reports, documents and plans.
bool is_image_class(const std::string& class_uid) {
  const std::string standard_prefix = "1.2.840.10008.5.1.4.1.1.";
  const auto has_subclass_prefix = [&](const char* suffix) {
    return class_uid.starts_with(standard_prefix + suffix);
  };
  return has_subclass_prefix("") && !has_subclass_prefix("11.") && !has_subclass_prefix("66") &&
         !has_subclass_prefix("88.") && !has_subclass_prefix("104.") && !has_subclass_prefix("481.");
}

/// Validates the element structure. Returns false for a file without pixel data, such as a report.
bool validate_dicom(const fs::path& path) {
  BinaryFile file(path);
  constexpr std::uint64_t kUndefinedLength = 0xffffffff;
  bool is_image = true;
  bool has_pixels = false;
  bool is_big_endian = false;
  int depth = 0;
  for (std::uint64_t offset = file.read_string(128, 4) == "DICM" ? 132 : 0; offset < file.size();) {
    file.is_big_endian = is_big_endian && file.read_string(offset, 2) != std::string("\2\0", 2);
    const std::uint64_t tag = file.read_unsigned(offset, 2) << 16 | file.read_unsigned(offset + 2, 2);
    const std::string value_representation = file.read_string(offset + 4, 2);
    const bool is_item = tag >> 16 == 0xfffe;
    const bool has_explicit_vr = !is_item && value_representation[0] >= 'A' &&
                                 value_representation[0] <= 'Z' && value_representation[1] >= 'A' &&
                                 value_representation[1] <= 'Z';
    const bool has_long_length =
        has_explicit_vr &&
        std::string_view("OB OD OF OL OV OW SQ SV UC UN UR UT UV").find(value_representation) !=
            std::string::npos;
    const std::uint64_t length = has_long_length   ? file.read_unsigned(offset + 8, 4)
                                 : has_explicit_vr ? file.read_unsigned(offset + 6, 2)
                                                   : file.read_unsigned(offset + 4, 4);
    offset += has_long_length ? 12 : 8;

    has_pixels = has_pixels || (tag == 0x7fe00010 && depth == 0);
    depth += length == kUndefinedLength ? 1 : tag == 0xfffee00d || tag == 0xfffee0dd ? -1 : 0;
    if (depth > 64) throw InputError("the DICOM sequence nesting depth exceeds the limit of 64");
    if (length == kUndefinedLength) continue;
    file.validate_range(offset, length);
    const auto read_value = [&] { return file.read_string(offset, std::min<std::size_t>(length, 64)); };
    if (tag == 0x00020002) is_image = is_image_class(read_value());
    const std::uint64_t short_value = length == 2 ? file.read_unsigned(offset, 2) : 1;
    if ((tag == 0x00280002 && short_value != 1 && short_value != 3) ||
        (tag == 0x00280100 && short_value > 64) || (tag == 0x00280103 && short_value > 1))
      throw InputError("the file's pixel format is invalid");
    // GDCM would silently replace a spacing of 0 with 1.
    if (const std::string pixel_spacing_text = tag == 0x00280030 ? read_value() : ""; depth == 0)
      for (const std::string_view spacing_token : split_tokens(pixel_spacing_text, "\\ "))
        validate_spacing(parse_number<double>(spacing_token).value_or(1));
    if (tag == 0x00020010) {
      const std::string transfer_syntax = read_value();
      if (transfer_syntax.starts_with("1.2.840.10008.1.2.1.99"))
        return true;  // The rest of the file is deflated.
      is_big_endian = transfer_syntax.starts_with("1.2.840.10008.1.2.2");
    }
    offset += length;
  }
  if (depth != 0 || (is_image && !has_pixels)) throw InputError("the file is truncated or corrupt");
  return has_pixels;
}

struct DicomSlice {
  fs::path path;
  glm::dvec3 position_mm;
  double height_mm;
  double instance_number;
};

/// Groups slices by height and orders each group by instance number (time), leaving `slices` in frame-major
/// order. Returns the frame count.
std::size_t sort_series(std::vector<DicomSlice>& slices) {
  std::ranges::sort(slices, [](const auto& a, const auto& b) { return a.height_mm < b.height_mm; });
  std::vector<std::vector<DicomSlice>> levels;
  std::vector<float> gaps;
  for (const DicomSlice& slice : slices) {
    const double gap = levels.empty() ? 0 : slice.height_mm - levels.back()[0].height_mm;
    if (gap > 0.005) gaps.push_back(float(gap));
    if (gap > 0.005 || levels.empty()) levels.emplace_back();
    levels.back().push_back(slice);
  }
  const float median_gap = compute_quantile(gaps, 0.5);
  for (std::size_t k = 0; k < gaps.size(); ++k)
    if (std::abs(gaps[k] - median_gap) > 0.1 * median_gap)
      throw InputError(std::format(
          "{}: slices {} and {} are {:.4g} mm apart, and the others {:.4g} mm",
          gaps[k] > 1.5 * median_gap ? "a DICOM slice is missing" : "the DICOM slices are unevenly spaced",
          k + 1, k + 2, gaps[k], median_gap));
  const std::size_t frame_count = levels[0].size();
  for (std::size_t level = 0; level < levels.size(); ++level) {
    if (levels[level].size() != frame_count)
      throw InputError(std::format(
          "a DICOM slice is missing or repeated: position 1 has {} images, and position {} has {}",
          frame_count, level + 1, levels[level].size()));
    std::sort(levels[level].begin(), levels[level].end(),
              [](const auto& a, const auto& b) { return a.instance_number < b.instance_number; });
    for (std::size_t frame = 0; frame < frame_count; ++frame)
      slices[frame * levels.size() + level] = levels[level][frame];
  }
  return frame_count;
}

}  // namespace

Image read_dicom(const std::vector<fs::path>& files) {
  std::vector<DicomSlice> slices;
  std::string series_uid;
  glm::dvec3 normal(0);
  for (const fs::path& path : files) {
    if (!with_error_context("DICOM", [&] { return validate_dicom(path); })) continue;
    const ItkFile file(path, Format::kDicom);
    const ImageGeometry& geometry = file.get_header().geometry;
    const glm::dvec3 slice_normal = glm::normalize(glm::cross(geometry.steps_mm[0], geometry.steps_mm[1]));
    if (slices.empty()) {
      series_uid = file.get_metadata("0020|000e");
      normal = slice_normal;
    }
    if (file.get_metadata("0020|000e") != series_uid)
      throw InputError("the directory contains several DICOM series; expected exactly one");
    const double height = glm::dot(geometry.origin_mm, normal);
    if (!(glm::dot(slice_normal, normal) > 0.999) || !std::isfinite(height))
      throw InputError("the DICOM slices are not parallel");
    slices.push_back({path, geometry.origin_mm, height,
                      double(parse_number<int>(file.get_metadata("0020|0013")).value_or(0))});
  }
  if (slices.empty()) throw InputError("the DICOM files contain no pixel data");
  const std::size_t frame_count = sort_series(slices);
  std::vector<fs::path> ordered_paths;
  ordered_paths.reserve(slices.size());
  for (const DicomSlice& slice : slices) ordered_paths.push_back(slice.path);
  Image image = stack_slices(ordered_paths, Format::kDicom);
  image.is_oriented = true;
  if (slices.size() == 1) return image;
  const std::size_t level_count = slices.size() / frame_count;
  image.frame_count = static_cast<int>(frame_count);
  image.geometry.dims.z = static_cast<int>(level_count);
  if (level_count > 1)
    image.geometry.steps_mm[2] =
        (slices[level_count - 1].position_mm - slices[0].position_mm) / double(level_count - 1);
  return image;
}

Image read_tiff(const std::vector<fs::path>& files) {
  TiffScale scale;
  for (const auto& file : std::views::reverse(files))
    scale = with_error_context("TIFF", [&] { return validate_tiff(file); });
  Image image = stack_slices(files, Format::kTiff);
  // TIFF has no tag for the page spacing. ImageJ writes the spacing and the unit into the description.

  std::optional<double> unit_mm;
  std::optional<double> page_spacing;
  for (std::string_view remaining_text = scale.description; !remaining_text.empty();) {
    const std::string_view line = pop_line(remaining_text);
    if (line.starts_with("unit=")) unit_mm = parse_length_unit_mm(line.substr(5));
    if (line.starts_with("spacing=")) page_spacing = parse_number<double>(line.substr(8));
  }
  image.has_spacing = unit_mm.has_value();
  image.unit_mm = unit_mm.value_or(1);
  image.geometry.steps_mm = glm::dmat3(image.unit_mm);
  if (!unit_mm) return image;
  image.geometry.steps_mm[0] /= scale.pixels_per_unit.x;
  image.geometry.steps_mm[1] /= scale.pixels_per_unit.y;
  image.geometry.steps_mm[2] *= page_spacing.value_or(1);
  return image;
}

}  // namespace gheart::io
