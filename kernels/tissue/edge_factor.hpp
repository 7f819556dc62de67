#pragma once

#include "kernels/tissue/neighbourhood.hpp"

namespace gheart {

/// A cell on a staircase boundary loses links that also carry tangential current, which slows waves in thin
/// walls. Returns the factor on its remaining links that restores the tangential diffusivity. `is_flat_axis`
/// marks the axes along which the grid has one point.
float compute_edge_factor(const Neighbourhood& cells, int cell_index,
                          const std::array<bool, 3>& is_flat_axis);

}  // namespace gheart
