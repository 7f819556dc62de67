#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "kernels/cells/cell_model.hpp"
#include "kernels/grid/brick_grid.hpp"

namespace gheart {

/// One grid point of tissue.
struct TissueCell {
  /// Tissue fraction of the voxel centred on the point, in (0, 1]. It does not affect the computational cost.
  float phase = 1;
  /// Orthogonal unit vectors. `sheet` matters only if the last two diffusivities differ.
  std::array<float, 3> fibre{1, 0, 0};
  std::array<float, 3> sheet{0, 1, 0};
  /// Physical diffusivities along the fibre, the sheet and the sheet normal. A cell with all zeros is
  /// insulating. The velocity correction is computed once per distinct triple, so quantise gradients to at
  /// most about 30 levels.
  std::array<float, 3> diffusivity_mm2_per_ms{};
  /// Bit k cuts the link to the neighbour at kLinkOffsets[k].
  std::uint16_t cut_links = 0;
  /// Index into `Tissue::membranes`.
  std::uint16_t membrane = 0;
};

/// The solver's input: a grid, its membranes and a callback for the per-cell properties.
struct Tissue {
  std::shared_ptr<const BrickGrid> grid;
  /// At most 65536 entries. A graded property is represented by a sequence of entries.
  std::vector<Membrane> membranes;
  /// Fills the tissue lanes of one brick. It is called concurrently, possibly more than once per brick, so
  /// that the properties of all cells need not be in memory at once.
  std::function<void(std::int64_t brick, std::span<TissueCell, kBrickCells> cells)> fill_brick_cells;
  /// The diffusivities were derived from requested velocities. Where the grid cannot match every direction,
  /// the correction then prioritises plane waves along and across the fibres over fronts from a point source.
  bool prioritise_axial_velocities = false;
};

/// Returns the diffusivity at which a converged cable of `membrane` conducts at velocity_m_per_s.
double compute_diffusivity_for_velocity(const Membrane& membrane, double velocity_m_per_s);

}  // namespace gheart
