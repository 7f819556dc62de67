#include <zlib.h>

#include <cstring>
#include <format>
#include <tuple>

#include "server/base/errors.hpp"
#include "server/io/coordinates.hpp"
#include "server/io/image/image.hpp"
#include "server/io/image/nifti_header.hpp"

namespace gheart::io {
namespace {

/// Writes `chunks` using the gzopen `mode`, compressed or not. Throws std::system_error on failure, including
/// a full disk.
void append_chunks(const std::filesystem::path& path, const char* mode,
                   std::initializer_list<std::string_view> chunks) {
  gzFile file = gzopen(path.c_str(), mode);
  bool is_written = file != nullptr;
  for (const std::string_view chunk : chunks)
    is_written = is_written && gzfwrite(chunk.data(), 1, chunk.size(), file) == chunk.size();
  const int write_errno = errno;
  if (file != nullptr && gzclose(file) == Z_OK && is_written) return;
  throw std::system_error(is_written ? errno : write_errno, std::generic_category(), "cannot write an image");
}

template <class T>
std::string_view view_as_chars(std::span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

std::string make_nifti_header(const ImageGeometry& geometry, int component_count, bool is_float) {
  Nifti1Header header{};
  header.sizeof_hdr = sizeof header;
  std::strcpy(header.magic, "n+1");
  header.vox_offset = sizeof header + 4;
  const ValueTypeInfo& type = get_value_type_info(is_float ? ValueType::kFloat32 : ValueType::kUint8);
  header.datatype = static_cast<short>(type.nifti_code);
  header.bitpix = static_cast<short>(8 * type.size_bytes);
  header.scl_slope = 1;
  header.xyzt_units = nifti::kMillimetre;
  header.intent_code = component_count > 1 ? nifti::kVectorIntent : 0;
  std::fill_n(header.dim, 8, 1);
  std::fill_n(header.pixdim, 8, 1);
  header.dim[0] = component_count > 1 ? 5 : 3;
  header.dim[5] = static_cast<short>(component_count);
  for (int k = 0; k < 4; ++k) {
    const glm::dvec3 column = kRasToLps * (k < 3 ? geometry.steps_mm[k] : geometry.origin_mm);
    header.srow_x[k] = float(column.x);
    header.srow_y[k] = float(column.y);
    header.srow_z[k] = float(column.z);
  }
  const glm::vec3 quaternion = nifti::compute_qform_quaternion(kRasToLps * geometry.steps_mm);
  std::tie(header.quatern_b, header.quatern_c, header.quatern_d) =
      std::tuple(quaternion.x, quaternion.y, quaternion.z);
  std::tie(header.qoffset_x, header.qoffset_y, header.qoffset_z) =
      std::tuple(header.srow_x[3], header.srow_y[3], header.srow_z[3]);
  header.pixdim[0] = glm::determinant(geometry.steps_mm) < 0 ? -1 : 1;
  header.qform_code = header.sform_code = nifti::kScannerFrame;
  for (int axis = 0; axis < 3; ++axis) {
    if (geometry.dims[axis] > 32767)
      throw InputError("NIfTI-1 supports at most 32767 voxels along an axis; use .nrrd");
    header.pixdim[axis + 1] = static_cast<float>(geometry.get_spacing_mm()[axis]);
    header.dim[axis + 1] = static_cast<short>(geometry.dims[axis]);
  }
  return std::string(reinterpret_cast<const char*>(&header), sizeof header) + std::string(4, '\0');
}

std::string make_nrrd_header(const ImageGeometry& geometry, int component_count, bool is_float) {
  const auto format_vector = [](glm::dvec3 v) { return std::format("({},{},{})", v.x, v.y, v.z); };
  const bool is_vector_image = component_count > 1;
  return std::format(
      "NRRD0004\ntype: {}\ndimension: {}\nspace: left-posterior-superior\nsizes: {}{} {} {}\n"
      "space directions: {}{} {} {}\nkinds: {}domain domain domain\nendian: little\nencoding: gzip\n"
      "space origin: {}\n\n",
      is_float ? "float" : "uint8", is_vector_image ? 4 : 3,
      is_vector_image ? std::format("{} ", component_count) : "", geometry.dims.x, geometry.dims.y,
      geometry.dims.z, is_vector_image ? "none " : "", format_vector(geometry.steps_mm[0]),
      format_vector(geometry.steps_mm[1]), format_vector(geometry.steps_mm[2]),
      is_vector_image ? "vector " : "", format_vector(geometry.origin_mm));
}

template <class T>
void write_values(const std::filesystem::path& path, const ImageGeometry& geometry, std::span<const T> values,
                  int component_count) {
  if (std::int64_t(values.size()) != geometry.get_voxel_count() * component_count)
    throw std::invalid_argument(
        "write_image: values.size() must equal the voxel count times component_count");
  constexpr bool kIsFloat = std::is_floating_point_v<T>;
  if (has_extension(path, ".nrrd")) {
    append_chunks(path, "wbT", {make_nrrd_header(geometry, component_count, kIsFloat)});
    append_chunks(path, "ab1", {view_as_chars(values)});
    return;
  }
  if (!has_extension(path, ".nii") && !has_extension(path, ".nii.gz"))
    throw InputError("the image file extension must be .nii, .nii.gz or .nrrd");
  std::vector<T> planar(component_count > 1 ? values.size() : 0);
  for (std::size_t i = 0; i < planar.size(); ++i)
    planar[i % component_count * geometry.get_voxel_count() + i / component_count] = values[i];
  append_chunks(path, has_extension(path, ".gz") ? "wb1" : "wbT",
                {make_nifti_header(geometry, component_count, kIsFloat),
                 view_as_chars<T>(component_count > 1 ? planar : values)});
}

}  // namespace

void write_image(const std::filesystem::path& path, const ImageGeometry& geometry,
                 std::span<const float> values, int component_count) {
  write_values(path, geometry, values, component_count);
}

void write_image(const std::filesystem::path& path, const ImageGeometry& geometry,
                 std::span<const std::uint8_t> values) {
  write_values(path, geometry, values, 1);
}

}  // namespace gheart::io
