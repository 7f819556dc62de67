#pragma once

#include <glm/gtc/type_precision.hpp>

#include <cmath>

#include "server/io/image/image.hpp"
#include "server/io/stored/archive.hpp"

// The field list of image version 1, parts of which model version 3 also uses. It is frozen: users' sessions
// and the archives in tests/stored hold these bytes. To store anything else, add a version.
namespace gheart::io::stored {

static_assert(
    are_numbered_in_order<ValueType::kUint8, ValueType::kInt8, ValueType::kUint16, ValueType::kInt16,
                          ValueType::kUint32, ValueType::kInt32, ValueType::kUint64, ValueType::kInt64,
                          ValueType::kFloat32, ValueType::kFloat64>());
static_assert(sizeof(glm::i8vec3) == 3 && sizeof(glm::vec3) == 12 && sizeof(glm::dvec3) == 24 &&
              sizeof(glm::dmat3) == 72);

void transfer_strings(auto& archive, auto& strings) {
  archive.transfer_size(strings);
  for (auto& text : strings) transfer_list<char>(archive, text);
}

void transfer_geometry(auto& archive, auto& geometry) {
  transfer_values<glm::i32vec3>(archive, geometry.dims);
  transfer_values<glm::dvec3>(archive, geometry.origin_mm);
  transfer_values<glm::dmat3>(archive, geometry.steps_mm);
  for (int axis = 0; axis < 3; ++axis)
    require_intact(geometry.dims[axis] > 0 && geometry.dims[axis] <= 1 << 20 &&
                   std::isfinite(geometry.origin_mm[axis]));
  require_intact(std::isnormal(geometry.get_voxel_volume_ml()));
}

template <class Stored, class Archive>
void transfer_volume(Archive& archive, auto& volume) {
  transfer_geometry(archive, volume.geometry);
  transfer_list<Stored>(archive, volume.values);
  require_intact(volume.size() == volume.geometry.get_voxel_count());
}

template <class Archive>
void transfer_voxels(Archive& archive, Image& image) {
  transfer_geometry(archive, image.geometry);
  transfer_values<std::int32_t>(archive, image.component_count, image.frame_count, image.type);
  transfer_values<double>(archive, image.slope, image.intercept);
  require_intact(image.type >= ValueType::kUint8 && image.type <= ValueType::kFloat64 &&
                 image.component_count > 0 && image.frame_count > 0);
  const double size = double(image.geometry.get_voxel_count()) * image.component_count * image.frame_count *
                      get_sample_size(image.type);
  if constexpr (Archive::kIsReader) {
    require_intact(size <= double(archive.bytes.size()));
    image.samples.reset(new std::byte[std::size_t(size)]);
  }
  archive.transfer_bytes(image.samples.get(), std::size_t(size));
}

template <class Archive>
void transfer_image_v1(Archive& archive, Image& image) {
  transfer_voxels(archive, image);
  transfer_values<std::int32_t>(archive, image.spatial_dimension_count);
  transfer_values<double>(archive, image.frame_step);
  transfer_values<bool>(archive, image.is_oriented);
  archive.transfer_size(image.segments);
  for (Segment& segment : image.segments) {
    transfer_list<char>(archive, segment.name);
    transfer_values<std::int32_t>(archive, segment.component_index, segment.value);
    require_intact(segment.component_index >= 0 && segment.component_index < image.component_count);
  }
  transfer_strings(archive, image.warnings);
}

}  // namespace gheart::io::stored
