#pragma once

#include <glm/mat3x3.hpp>

#include <cstddef>
#include <cstdint>

/// The on-disk layouts of the NIfTI-1 and -2 headers, with the standard's field names. Unused fields are byte
/// arrays. The reference NIfTI library is not available in conda-forge.
namespace gheart::io {

#pragma pack(push, 4)
struct Nifti1Header {
  std::int32_t sizeof_hdr;
  char unused_4[36];
  std::int16_t dim[8];
  char unused_56[12];
  std::int16_t intent_code, datatype, bitpix, slice_start;
  float pixdim[8], vox_offset, scl_slope, scl_inter;
  char unused_120[3];
  char xyzt_units;
  char unused_124[128];
  std::int16_t qform_code, sform_code;
  float quatern_b, quatern_c, quatern_d, qoffset_x, qoffset_y, qoffset_z, srow_x[4], srow_y[4], srow_z[4];
  char intent_name[16], magic[4];
};

struct Nifti2Header {
  std::int32_t sizeof_hdr;
  char magic[8];
  std::int16_t datatype, bitpix;
  std::int64_t dim[8];
  char unused_80[24];
  double pixdim[8];
  std::int64_t vox_offset;
  double scl_slope, scl_inter;
  char unused_192[152];
  std::int32_t qform_code, sform_code;
  double quatern_b, quatern_c, quatern_d, qoffset_x, qoffset_y, qoffset_z, srow_x[4], srow_y[4], srow_z[4];
  std::int32_t slice_code, xyzt_units, intent_code;
  char unused_508[32];
};
#pragma pack(pop)
static_assert(sizeof(Nifti1Header) == 348 && sizeof(Nifti2Header) == 540);

namespace nifti {

/// The `datatype` of 8-bit RGB. kValueTypes has the scalar codes.
inline constexpr int kRgb24 = 128;
/// The lowest three bits of `xyzt_units`.
enum Unit { kMetre = 1, kMillimetre = 2, kMicrometre = 3, kUnitMask = 7 };
inline constexpr int kVectorIntent = 1007, kScannerFrame = 1;

/// Reverses the byte order of `count` elements of `element_size` bytes.
void swap_bytes(void* numbers, std::int64_t count, int element_size);
void swap_bytes(Nifti1Header& header);
void swap_bytes(Nifti2Header& header);

/// Returns the qform's unit axes. `quaternion` is (quatern_b, quatern_c, quatern_d); a negative `qfac`
/// (pixdim[0]) mirrors the third axis.
glm::dmat3 compute_qform_axes(glm::dvec3 quaternion, double qfac);
/// Returns the quaternion of the rotation nearest to `steps`, after undoing any mirroring of the third axis.
glm::dvec3 compute_qform_quaternion(glm::dmat3 steps);

}  // namespace nifti
}  // namespace gheart::io
