#pragma once

#include <functional>

#include "server/anatomy/solid/solid.hpp"

namespace gheart::anatomy {

/// Returns points of the cube [-0.5, 0.5]^3 that are evenly distributed in space and along each axis, in
/// mirrored pairs.
std::vector<glm::dvec3> make_cube_samples(int sample_count);

/// Returns the box covered by the voxels [first, end) of an axis-aligned grid.
inline Box compute_voxel_range_box(const io::ImageGeometry& grid, glm::ivec3 first, glm::ivec3 end) {
  return {grid.get_position_mm(glm::dvec3(first) - 0.5), grid.get_position_mm(glm::dvec3(end) - 0.5)};
}

/// `for_each_block` traverses an axis-aligned grid in blocks, skipping space without any of the
/// `selected_materials`. `visit` receives a block's coordinates and its `Solid::find_uniform_material`. Each
/// layer of kBlocksPerLayer blocks along z is visited by a single thread.
inline constexpr int kBlocksPerLayer = 4;
void for_each_block(const Solid& solid, const MaterialSet& selected_materials, const io::ImageGeometry& grid,
                    glm::ivec3 block_shape,
                    const std::function<void(glm::ivec3 block, int uniform_material)>& visit);

/// A solid on a dense grid.
struct Raster {
  /// The fraction of the voxel that the selected materials fill, 0 to 255.
  io::Volume<std::uint8_t> fraction;
  /// The most frequent selected material in the voxel.
  io::Volume<MaterialId> material;
};
Raster rasterise(const Solid& solid, const MaterialSet& selected_materials, const io::ImageGeometry& grid,
                 int sample_count);

/// Counts samples per material.
class MaterialHistogram {
 public:
  void add_sample(MaterialId id) {
    if (++counts_[id] > counts_[most_frequent_]) most_frequent_ = id;
  }
  MaterialId get_most_frequent() const { return most_frequent_; }

 private:
  std::array<std::uint8_t, kMaxMaterials> counts_{};
  MaterialId most_frequent_ = 0;
};

}  // namespace gheart::anatomy
