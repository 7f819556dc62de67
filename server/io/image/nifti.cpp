// Reads NIfTI-1 and -2. ITK's reader supports only NIfTI-1, rejects shear and does not detect truncation.
#include <zlib.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <format>

#include "server/io/coordinates.hpp"
#include "server/io/image/inflated_size.hpp"
#include "server/io/image/nifti_header.hpp"
#include "server/io/image/volume.hpp"
#include "server/io/readers.hpp"

namespace gheart::io {
namespace {

/// Reads both uncompressed and gzip files.
class GzipInput {
 public:
  explicit GzipInput(const std::filesystem::path& path) : file_(gzopen(path.c_str(), "rb"), gzclose) {
    if (!file_) throw InputError("the file cannot be opened");
    gzbuffer(file_.get(), 1 << 18);
  }
  std::int64_t read(void* destination, std::int64_t byte_count) {
    const auto read_count = static_cast<std::int64_t>(gzfread(destination, 1, byte_count, file_.get()));
    int status = Z_OK;
    gzerror(file_.get(), &status);
    if (status == Z_DATA_ERROR) throw InputError("the file's compressed data are corrupt");
    is_truncated_ = status == Z_BUF_ERROR;
    return read_count;
  }
  void seek(std::int64_t offset) { gzseek(file_.get(), offset, SEEK_SET); }
  bool is_compressed() const { return gzdirect(file_.get()) == 0; }
  bool is_truncated() const { return is_truncated_; }

 private:
  std::unique_ptr<gzFile_s, decltype(&gzclose)> file_;
  bool is_truncated_ = false;
};

ValueType to_nifti_value_type(int code) {
  const auto type = find_value_type([code](const ValueTypeInfo& info) { return info.nifti_code == code; });
  if (!type)
    throw InputError(std::format("NIfTI data type {} is not an integer or floating-point type", code));
  return *type;
}

/// Chooses between the sform and qform transforms. The sform is preferred, but some tools leave it stale.
template <class Header>
void set_nifti_geometry(const Header& header, Image& image) {
  glm::dvec3 pixdim(1);
  for (int axis = 0; axis < image.spatial_dimension_count; ++axis)
    pixdim[axis] = std::abs(header.pixdim[axis + 1]);
  ImageGeometry sform_geometry = image.geometry;
  ImageGeometry qform_geometry = image.geometry;
  const glm::dmat3 axes =
      nifti::compute_qform_axes({header.quatern_b, header.quatern_c, header.quatern_d}, header.pixdim[0]);
  for (int k = 0; k < 4; ++k) {
    (k < 3 ? sform_geometry.steps_mm[k] : sform_geometry.origin_mm) =
        kRasToLps * glm::dvec3(header.srow_x[k], header.srow_y[k], header.srow_z[k]);
    (k < 3 ? qform_geometry.steps_mm[k] : qform_geometry.origin_mm) =
        kRasToLps *
        (k < 3 ? axes[k] * pixdim[k] : glm::dvec3(header.qoffset_x, header.qoffset_y, header.qoffset_z));
  }
  const bool has_sform = header.sform_code > 0;
  const bool has_qform = header.qform_code > 0;
  const glm::dvec3 sform_spacing = sform_geometry.get_spacing_mm();
  const bool spacings_differ = glm::length(sform_spacing / pixdim - 1.0) > 0.01;
  for (int axis = 0; axis < 3; ++axis) validate_spacing(pixdim[axis]);
  image.is_oriented = has_sform || has_qform;
  // A spacing of 1 x 1 x 1, in either the sform or pixdim, is likely to be the writer's placeholder.
  const bool uses_sform = has_sform && !(spacings_differ && pixdim != glm::dvec3(1) &&
                                         (has_qform || sform_spacing == glm::dvec3(1)));
  if (uses_sform) {
    image.geometry = sform_geometry;
  } else if (has_qform) {
    image.geometry = qform_geometry;
  } else {
    image.is_oriented = false;
    image.geometry.steps_mm = kRasToLps;
    for (int axis = 0; axis < 3; ++axis) image.geometry.steps_mm[axis] *= pixdim[axis];
  }
  const glm::dvec3 corner = image.geometry.dims;
  if (has_sform && spacings_differ)
    image.warnings.push_back(
        std::format("The NIfTI header is inconsistent: its sform has voxels of {:.4g} x {:.4g} x {:.4g}, and "
                    "its {} {:.4g} x "
                    "{:.4g} x {:.4g}. The {} is used.",
                    sform_spacing.x, sform_spacing.y, sform_spacing.z, has_qform ? "qform" : "pixdim",
                    pixdim.x, pixdim.y, pixdim.z,
                    uses_sform  ? "sform"
                    : has_qform ? "qform"
                                : "pixdim"));
  else if (has_sform && has_qform &&
           glm::distance(sform_geometry.get_position_mm(corner), qform_geometry.get_position_mm(corner)) >
               glm::length(pixdim))
    image.warnings.emplace_back(
        "The NIfTI header's sform and qform position the image differently. The sform is used.");

  const int unit = header.xyzt_units & nifti::kUnitMask;
  image.unit_mm = unit == nifti::kMetre ? 1000 : unit == nifti::kMicrometre ? 0.001 : 1;
  image.geometry.origin_mm *= image.unit_mm;
  image.geometry.steps_mm *= image.unit_mm;
}

/// Converts from NIfTI's planar layout (one volume per component) to interleaved components.
void interleave_components(Image& image) {
  const std::shared_ptr<std::byte[]> planar = image.samples;
  allocate_samples(image);
  const int sample_size = get_sample_size(image.type);
  const std::int64_t samples_per_component = image.geometry.get_voxel_count() * image.frame_count;
  for (int component = 0; component < image.component_count; ++component)
    for (std::int64_t i = 0; i < samples_per_component; ++i)
      std::memcpy(&image.samples[(i * image.component_count + component) * sample_size],
                  &planar[(component * samples_per_component + i) * sample_size], sample_size);
}

template <class Header>
Image read_nifti_as(const std::filesystem::path& path, GzipInput& input, int version, bool is_byte_swapped) {
  Header header{};
  input.seek(0);
  if (input.read(&header, sizeof header) != sizeof header)
    throw InputError("the file is truncated: its header is incomplete");
  if (is_byte_swapped) nifti::swap_bytes(header);
  if (header.magic[0] != 'n' || header.magic[1] != '+' || header.dim[0] < 1 || header.dim[0] > 7)
    throw InputError("the file is not a single-file NIfTI image, or its header is corrupt");
  Image image;
  image.format = std::format("NIfTI-{}", version);
  const bool is_rgb = header.datatype == nifti::kRgb24;
  image.type = is_rgb ? ValueType::kUint8 : to_nifti_value_type(header.datatype);
  std::vector<double> sizes(header.dim + 1, header.dim + 1 + header.dim[0]);
  validate_declared_size(sizes, get_sample_size(image.type));
  sizes.resize(7, 1);
  image.geometry.dims = {sizes[0], sizes[1], sizes[2]};
  image.spatial_dimension_count = header.dim[0] < 3 ? 2 : 3;
  image.frame_count = static_cast<int>(sizes[3]);
  image.frame_step = header.pixdim[4];
  image.component_count = is_rgb ? 3 : static_cast<int>(sizes[4] * sizes[5] * sizes[6]);
  image.vector_frame = kRasToLps;
  if (std::isnormal(header.scl_slope)) {
    image.slope = header.scl_slope;
    image.intercept = std::isfinite(header.scl_inter) ? header.scl_inter : 0;
  }
  set_nifti_geometry(header, image);

  if (!(header.vox_offset >= 0 && header.vox_offset < 1e9))
    throw InputError("the header's vox_offset must be in [0, 1e9)");
  const auto offset = std::max<std::int64_t>(std::int64_t(header.vox_offset), sizeof header + 4);
  const std::int64_t expected_bytes = image.get_sample_count() * get_sample_size(image.type);
  // Validate a large declared size against the file before allocating memory.
  constexpr std::int64_t kMaxUncheckedBytes = 100'000'000;
  if (!input.is_compressed() || expected_bytes > kMaxUncheckedBytes) {
    const auto available_bytes = input.is_compressed()
                                     ? measure_inflated_size(path, 0, offset + expected_bytes)
                                     : std::int64_t(file_size(path));
    if (available_bytes - offset < expected_bytes)
      throw_truncated_file(available_bytes - offset, expected_bytes);
  }
  allocate_samples(image);
  input.seek(offset);
  if (const std::int64_t available_bytes = input.read(image.samples.get(), expected_bytes);
      available_bytes < expected_bytes)
    throw_truncated_file(available_bytes, expected_bytes);
  // Reading past the data makes zlib verify the gzip checksum.
  char trailing_byte = 0;
  input.read(&trailing_byte, 1);
  if (input.is_truncated()) throw InputError("the file is truncated: its checksum is missing");
  if (is_byte_swapped && get_sample_size(image.type) > 1)
    nifti::swap_bytes(image.samples.get(), image.get_sample_count(), get_sample_size(image.type));
  if (image.component_count > 1 && !is_rgb) interleave_components(image);
  return image;
}

}  // namespace

Image read_nifti(const std::filesystem::path& path) {
  GzipInput input(path);
  std::uint32_t header_size = 0;
  if (input.read(&header_size, sizeof header_size) != sizeof header_size)
    throw InputError("the file is truncated: its header is incomplete");
  const bool is_byte_swapped = header_size > 0xffff;
  if (is_byte_swapped) header_size = __builtin_bswap32(header_size);
  if (header_size == sizeof(Nifti1Header))
    return read_nifti_as<Nifti1Header>(path, input, 1, is_byte_swapped);
  if (header_size == sizeof(Nifti2Header))
    return read_nifti_as<Nifti2Header>(path, input, 2, is_byte_swapped);
  throw InputError("the file is not a NIfTI image, or its header is corrupt");
}

}  // namespace gheart::io
