#include "server/recording/format/dense.hpp"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <limits>
#include <system_error>

#include "server/base/atomic_file.hpp"
#include "server/base/grid_position.hpp"
#include "server/io/image/image.hpp"

namespace gheart::recording {

io::ImageGeometry compute_image_geometry(const BrickGrid& grid) {
  constexpr std::int64_t kMaxVoxels = std::int64_t{1} << 29;
  // NIfTI-1 stores dimensions as 16-bit integers.
  constexpr int kMaxDimension = 32767;
  const glm::ivec3 dims(grid.get_dims()[0], grid.get_dims()[1], grid.get_dims()[2]);
  const glm::dvec3 origin = get_grid_origin(grid);
  for (int stride = 1;; ++stride) {
    const io::ImageGeometry subsampled{(dims + stride - 1) / stride, origin,
                                       glm::dmat3(grid.get_spacing_mm() * stride)};
    if (subsampled.get_voxel_count() <= kMaxVoxels &&
        std::max({subsampled.dims.x, subsampled.dims.y, subsampled.dims.z}) <= kMaxDimension)
      return subsampled;
  }
}

std::vector<float> resample_to_image(const BrickGrid& grid, std::span<const float> values,
                                     const io::ImageGeometry& geometry, int component_count) {
  std::vector<float> image(geometry.get_voxel_count() * component_count,
                           std::numeric_limits<float>::quiet_NaN());
  const auto copy_slot = [&](std::int64_t slot, std::int64_t voxel) {
    std::copy_n(&values[slot * component_count], component_count, &image[voxel * component_count]);
  };
  const glm::dvec3 origin = get_grid_origin(grid);
  if (geometry.origin_mm == origin && geometry.steps_mm == glm::dmat3(grid.get_spacing_mm())) {
    for (std::int64_t slot = 0; slot < grid.get_slot_count(); ++slot) {
      const auto [x, y, z] = grid.get_point(slot);
      if (grid.is_tissue(slot) && geometry.contains({x, y, z}))
        copy_slot(slot, geometry.get_linear_index({x, y, z}));
    }
    return image;
  }
  for (std::int64_t voxel = 0; voxel < geometry.get_voxel_count(); ++voxel) {
    const glm::ivec3 point(glm::floor(
        (geometry.get_position_mm(geometry.get_voxel_coordinates(voxel)) - origin) / grid.get_spacing_mm() +
        0.5));
    if (const std::int64_t slot = grid.find_cell({point.x, point.y, point.z}); slot >= 0)
      copy_slot(slot, voxel);
  }
  return image;
}

void write_field_image(const std::filesystem::path& path, const BrickGrid& grid,
                       std::span<const float> values, const io::ImageGeometry& geometry,
                       int component_count) {
  AtomicFile file(path);
  try {
    io::write_image(file.get_temporary_path(), geometry,
                    resample_to_image(grid, values, geometry, component_count), component_count);
  } catch (const std::system_error& error) {
    errno = error.code().value();
    throw_write_error(path);
  }
  file.commit(AtomicFile::Flush::kImmediate);
}

}  // namespace gheart::recording
