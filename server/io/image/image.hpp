#pragma once

#include <array>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "server/io/image/geometry.hpp"
#include "server/io/image/value_type.hpp"
#include "server/io/input_file.hpp"

namespace gheart::io {

/// A named structure of a segmentation file: the voxels whose component `component_index` equals `value`.
struct Segment {
  std::string name;
  int component_index = 0;
  int value = 1;
};

/// An image on its native grid. No free text from the header is retained, except segment names.
struct Image {
  std::string format;
  ImageGeometry geometry;
  /// 2 for a 2D image, which is stored as one slice; otherwise 3.
  int spatial_dimension_count = 3;
  /// Values per voxel, such as vector components or segmentation layers. They are interleaved.
  int component_count = 1;
  /// Time points, stored consecutively.
  int frame_count = 1;
  /// The step between frames, in the header's unit.
  double frame_step = 1;
  /// Transforms vector components from the frame that the header specifies into LPS.
  glm::dmat3 vector_frame{1};
  /// Whether the header specifies the orientation relative to the patient.
  bool is_oriented = false;
  /// False if the voxel size is a placeholder, as for most TIFF files.
  bool has_spacing = true;
  /// Millimetres per header length unit. `geometry` is already in millimetres.
  double unit_mm = 1;
  std::vector<Segment> segments;
  std::vector<std::string> warnings;

  /// Samples in native byte order. value = slope * sample + intercept.
  ValueType type = ValueType::kUint8;
  std::shared_ptr<std::byte[]> samples;
  double slope = 1;
  double intercept = 0;

  std::int64_t get_sample_count() const { return geometry.get_voxel_count() * component_count * frame_count; }
  /// Converts the samples at `first_index`, `first_index + stride` and so on into `values`.
  void read_values(std::int64_t first_index, std::int64_t stride, std::span<double> values) const;
  /// Returns the half-open range of samples that remains after trimming leading and trailing zero values.
  std::pair<std::int64_t, std::int64_t> trim_zero_samples(std::int64_t first_index,
                                                          std::int64_t sample_count) const;
  /// Returns one value per voxel.
  std::vector<float> extract_values(int frame_index = 0, int component_index = 0) const;
};

/// Reads NIfTI-1 and -2, NRRD, MetaImage, TIFF, legacy VTK, VTI, or a directory of DICOM or TIFF slices. As
/// everywhere in this library, an InputError never contains the file name, which may identify a patient.
Image read_image(const std::filesystem::path& path, const ReadOptions& options = {});

/// Serialises the fields needed to render an image, in a format that needs no third-party parser.
std::string serialise(Image image);
/// Throws CorruptFileError, or InputError for an unsupported format version.
Image deserialise_image(std::string_view bytes);

/// Writes .nii, .nii.gz or .nrrd, according to the extension of `path`. `values` has `component_count`
/// interleaved floats per voxel, which are written untransformed. Throws std::system_error if writing fails.
void write_image(const std::filesystem::path& path, const ImageGeometry& geometry,
                 std::span<const float> values, int component_count = 1);
void write_image(const std::filesystem::path& path, const ImageGeometry& geometry,
                 std::span<const std::uint8_t> values);

}  // namespace gheart::io
