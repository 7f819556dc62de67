#include "server/io/image/image.hpp"

#include <cmath>
#include <cstring>
#include <format>

#include "server/base/join.hpp"
#include "server/io/file_format.hpp"
#include "server/io/readers.hpp"

namespace gheart::io {
namespace {

constexpr double kMaxImageSampleCount = 2e9;
constexpr double kMaxImageBytes = 8e9;

Image read_by_format(const std::filesystem::path& path, const ReadOptions& options) {
  switch (const Format format = detect_format(path, options)) {
    case Format::kNifti:
      return read_nifti(path);
    case Format::kNrrd:
      return read_nrrd(path, options);
    case Format::kMetaImage:
      return read_meta_image(path, options);
    case Format::kTiff:
      return read_tiff({path});
    case Format::kTiffDirectory:
      return read_tiff(list_directory_files(path, options));
    case Format::kDicom:
      return read_dicom({path});
    case Format::kDicomDirectory:
      return read_dicom(list_directory_files(path, options));
    case Format::kVtkImage:
    case Format::kVti:
      return read_vtk_image(path, format);
    case Format::kMaskDirectory:
      if (const auto files = list_directory_files(path, options); files.size() == 1)
        return read_by_format(files[0], options);
      throw InputError("expected one image, got a directory of separate images");
    default:
      throw InputError("expected an image, got a mesh");
  }
}

}  // namespace

void Image::read_values(std::int64_t first_index, std::int64_t stride, std::span<double> values) const {
  const ValueTypeInfo& info = get_value_type_info(type);
  info.convert_samples(samples.get() + first_index * info.size_bytes, stride, slope, intercept, values.data(),
                       values.size());
}

std::pair<std::int64_t, std::int64_t> Image::trim_zero_samples(std::int64_t first_index,
                                                               std::int64_t sample_count) const {
  // Samples are compared in groups of 16 bytes, so a few zeros may remain at either end.
  constexpr std::array<std::byte, 16> kZeroBytes{};
  const int sample_size = get_sample_size(type), group_length = int{kZeroBytes.size()} / sample_size;
  const auto is_zero_group = [&](std::int64_t sample_index) {
    return std::memcmp(&samples[sample_index * sample_size], kZeroBytes.data(), kZeroBytes.size()) == 0;
  };
  std::int64_t end_index = first_index + sample_count;
  while (intercept == 0 && end_index - first_index >= group_length && is_zero_group(first_index))
    first_index += group_length;
  while (intercept == 0 && end_index - first_index >= group_length && is_zero_group(end_index - group_length))
    end_index -= group_length;
  return {first_index, end_index};
}

std::vector<float> Image::extract_values(int frame_index, int component_index) const {
  std::vector<float> result;
  result.reserve(geometry.get_voxel_count());
  std::vector<double> row(geometry.dims.x);
  for (std::int64_t row_start = 0; row_start < geometry.get_voxel_count(); row_start += geometry.dims.x) {
    read_values((frame_index * geometry.get_voxel_count() + row_start) * component_count + component_index,
                component_count, row);
    result.insert(result.end(), row.begin(), row.end());
  }
  return result;
}

void validate_declared_size(const std::vector<double>& sizes, int sample_bytes) {
  double sample_count = 1;
  for (const double size : sizes) sample_count *= size >= 1 ? size : 0;
  if (sizes.empty() || sample_count == 0)
    throw InputError(
        std::format("the header declares an image with no voxels (size '{}')", join(sizes, " x ")));
  if (sample_count > kMaxImageSampleCount || sample_count * sample_bytes > kMaxImageBytes)
    throw InputError(std::format(
        "the header declares {:.0f} voxels, which exceeds the limit of {:g} billion values or {:g} GB",
        join(sizes, " x "), kMaxImageSampleCount / 1e9, kMaxImageBytes / 1e9));
}

void validate_spacing(double spacing) {
  if (!std::isfinite(spacing) || std::abs(spacing) < 1e-9)
    throw InputError("the header declares a voxel spacing that is zero or not finite");
}

void throw_truncated_file(std::int64_t available_bytes, std::int64_t expected_bytes) {
  throw InputError(std::format(
      "the file is truncated: it contains {} of the {} bytes of voxel data that its header declares",
      std::max<std::int64_t>(available_bytes, 0), expected_bytes));
}

std::int64_t allocate_samples(Image& image) {
  const glm::dvec3 dims = image.geometry.dims;
  validate_declared_size({dims.x, dims.y, dims.z, double(image.component_count) * image.frame_count},
                         get_sample_size(image.type));
  const std::int64_t byte_count = image.get_sample_count() * get_sample_size(image.type);
  image.samples.reset(new std::byte[byte_count]);
  return byte_count;
}

Image read_image(const std::filesystem::path& path, const ReadOptions& options) {
  Image image = read_by_format(path, options);
  const ImageGeometry& geometry = image.geometry;
  const glm::dvec3 spacing = geometry.get_spacing_mm();
  for (int axis = 0; axis < 3; ++axis) validate_spacing(spacing[axis]);
  if (!(geometry.get_voxel_volume_ml() * 1000 > 0.1 * spacing.x * spacing.y * spacing.z))
    throw InputError("the header's axes are coplanar or nearly coplanar");
  if (!std::isfinite(glm::length(geometry.origin_mm))) throw InputError("the header's origin is not finite");
  return image;
}

}  // namespace gheart::io
