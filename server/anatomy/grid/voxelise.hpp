#pragma once

#include <tuple>

#include "server/anatomy/grid/cells.hpp"
#include "server/anatomy/solid/solid.hpp"

namespace gheart::anatomy {

/// A brick under construction.
struct SampledBrick {
  /// Offset from a grid point to a representative point of its cell's tissue, in units of 1/64 of the
  /// spacing.
  using Anchor = glm::vec<3, std::int16_t>;
  static constexpr double kAnchorSteps = 64;

  Index3 position{};
  std::array<std::uint16_t, kBrickCells> phase{};
  std::array<MaterialId, kBrickCells> material{};
  /// Bit mask of the lanes whose voxel may contain more than one material. Only these lanes have anchors.
  std::uint32_t mixed_lane_mask = 0;
  std::vector<Anchor> anchors;

  Anchor get_anchor(int lane) const { return anchors.empty() ? Anchor(0) : anchors[lane]; }
  void set_anchor(int lane, Anchor anchor) {
    anchors.resize(kBrickCells, Anchor(0));
    anchors[lane] = anchor;
    mixed_lane_mask |= 1U << lane;
  }
};

/// The brick order of BrickGrid: by z, then y, then x.
inline bool precedes_in_grid_order(const SampledBrick& a, const SampledBrick& b) {
  return std::tie(a.position[2], a.position[1], a.position[0]) <
         std::tie(b.position[2], b.position[1], b.position[0]);
}

/// Converts sorted, non-empty `bricks` to grid cells with no cut links.
GridCells make_grid_cells(const std::vector<SampledBrick>& bricks, const io::ImageGeometry& geometry);

struct VoxeliseResult {
  GridCells cells;
  bool atria_touch_ventricles = false;
};

/// Samples the `simulated` materials on the solver's grid. A link is cut unless the segment between the
/// anchors of its two cells lies in excitable muscle of one conduction class (atrial or ventricular), so a
/// gap or scar narrower than a cell still blocks conduction.
VoxeliseResult voxelise(const Solid& solid, const Materials& materials, const MaterialSet& simulated,
                        double spacing_mm, double interface_mm, std::int64_t max_cell_count);

/// Relaxes volume fractions towards the profile (1 + tanh(x / xi)) / 2, adding the cells that the profile
/// extends into.
void relax_phase(std::vector<SampledBrick>& bricks, const io::ImageGeometry& geometry, double xi_mm);
/// Returns the number of cells by which the relaxed profile extends beyond the surface.
int compute_relaxation_margin_cells(double xi_mm, double spacing_mm);

}  // namespace gheart::anatomy
