#pragma once

#include <vector>

#include "kernels/core/half.hpp"
#include "kernels/tissue/brick_layout.hpp"
#include "kernels/tissue/tissue.hpp"

namespace gheart {

/// A tissue's discrete diffusion operator, and the membrane index of each slot.
struct Stencils {
  /// `stable_level` is not set.
  std::vector<BrickLayout> layouts;
  /// The maximum stable step of each brick.
  std::vector<float> max_stable_dt_ms;
  /// Weight rows, deduplicated across bricks.
  std::vector<Half> rows;
  /// A padding slot has the membrane of a tissue cell in the same brick.
  std::vector<std::uint16_t> membrane_indices;
};

/// `corrected_dt_ms` is the base step that the velocity correction compensates for, or 0 to disable the
/// correction. Bricks marked in `is_ghost` contribute cells to their neighbours' stencils, but get no
/// stencil. Throws InputError for an invalid cell.
Stencils assemble_stencils(const Tissue& tissue, double corrected_dt_ms, int thread_count,
                           const std::vector<bool>& is_ghost = {});

}  // namespace gheart
