#pragma once

#include "kernels/tissue/neighbourhood.hpp"

namespace gheart {

/// The link weights of one brick. Both ends of a link have the same weight, so charge is conserved.
struct BrickStencil {
  explicit BrickStencil(const Neighbourhood& cells);

  /// In the layout described at `BrickLayout::stencil_row`.
  std::array<Half, (1 + kDirectionCount) * kBrickCells> rows{};
  int link_count = 3;
  /// The maximum stable forward Euler step.
  float max_stable_dt_ms;
};

}  // namespace gheart
