#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "kernels/cells/cell_model.hpp"

// Kernel input data derived from the cell model definitions.
namespace gheart {

/// Returns the number of state rows of a model, including hidden states.
int get_state_row_count(int model_index);

/// Returns the piecewise linear table of a model's voltage-dependent rates for step size `dt_ms`. See
/// `ScalarLane::interpolate` for the layout.
std::shared_ptr<const std::vector<float>> get_rate_table(int model_index, double dt_ms);

/// Model index and constants of each membrane, packed in the layout that `CellView` references.
struct MembraneTable {
  explicit MembraneTable(std::span<const Membrane> membranes);

  std::vector<std::uint8_t> model_indices;
  /// Bit i is set if any membrane uses model i.
  unsigned model_mask = 0;
  int state_row_count = 0;
  int constant_column_count = 0;
  std::vector<double> constants;
};

}  // namespace gheart
