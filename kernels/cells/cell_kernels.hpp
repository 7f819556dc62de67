#pragma once

#include "kernels/cells/cell_view.hpp"

namespace gheart {

/// Function table of the cell kernels compiled for one instruction set; see `select_target_kernels`.
struct CellKernels {
  static const CellKernels kBaseline, kAvx2, kAvx512;

  void (*step_cell_batch)(const CellView& cells, unsigned model_mask, int cell_count, const float* voltage_mv,
                          float stimulus_mv, float* currents);
};

}  // namespace gheart
