#pragma once

#include <memory>
#include <string>
#include <vector>

#include "kernels/grid/brick_grid.hpp"
#include "server/anatomy/solid/material.hpp"
#include "server/io/image/volume.hpp"

namespace gheart::anatomy {

/// The fixed-point phase of a voxel that is entirely tissue.
inline constexpr int kFullPhase = 1 << 15;

/// The solver's grid and its per-slot data.
struct GridCells {
  std::shared_ptr<const BrickGrid> grid;
  std::vector<std::uint16_t> phase;
  std::vector<MaterialId> material;
  std::vector<std::uint16_t> cut_links;
};

inline glm::ivec3 to_vector(const Index3& index) { return {index[0], index[1], index[2]}; }
inline glm::dvec3 to_vector(const std::array<double, 3>& point) { return {point[0], point[1], point[2]}; }
inline Index3 to_index(glm::ivec3 vector) { return {vector.x, vector.y, vector.z}; }

inline io::ImageGeometry make_grid_geometry(const BrickGrid& grid) {
  return {to_vector(grid.get_dims()), to_vector(grid.get_origin_mm()), glm::dmat3(grid.get_spacing_mm())};
}

/// Looks up the slots of grid points in one brick and its 26 neighbours.
class BrickNeighbours {
 public:
  BrickNeighbours(const BrickGrid& grid, std::int64_t brick_index) {
    const glm::ivec3 centre = to_vector(grid.get_bricks()[brick_index]);
    io::for_each_voxel({glm::ivec3(3)}, [&](glm::ivec3 offset, std::int64_t i) {
      brick_indices_[i] = grid.find_brick(to_index(centre + offset - 1));
    });
  }

  /// Returns the slot at offset `step` from `lane`, which may be padding, or -1 if its brick does not exist.
  std::int64_t find_slot(int lane, const Index3& step) const {
    const Index3 source_offset = get_lane_offset(lane);
    const Index3 target_offset{source_offset[0] + step[0] + 4, source_offset[1] + step[1] + 4,
                               source_offset[2] + step[2] + 2};
    const std::int64_t brick_index =
        brick_indices_[(target_offset[0] >> 2) + 3 * (target_offset[1] >> 2) + 9 * (target_offset[2] >> 1)];
    return brick_index < 0 ? -1 : brick_index * kBrickCells + get_lane_index(target_offset);
  }

 private:
  std::array<std::int64_t, 27> brick_indices_{};
};

/// Sets `cells.grid` to a grid of `bricks` whose tissue lanes are those with non-zero phase. Bricks without
/// such a lane are removed from the grid and from the per-slot arrays.
void assign_grid(GridCells& cells, const io::ImageGeometry& geometry, const std::vector<Index3>& bricks);

/// Throws TooManyCellsError if `cell_count` exceeds `max_cell_count` (0: the indexing limit). The message
/// suggests a spacing that fits.
void validate_cell_count(double cell_count, double spacing_mm, std::int64_t max_cell_count);

/// A node-centred block from the origin to `size_mm`, of material 1.
GridCells make_slab_cells(glm::dvec3 size_mm, double spacing_mm, std::int64_t max_cell_count);

/// Removes tiny connected components that voxelisation has detached, and returns warnings about the remaining
/// islands.
std::vector<std::string> remove_small_components(GridCells& cells, const Materials& materials);

}  // namespace gheart::anatomy
