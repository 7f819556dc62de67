#pragma once

#include <span>
#include <vector>

#include "kernels/cells/cell_model.hpp"

namespace gheart {

enum class Precision { kFloat, kDouble };

struct Pacing {
  int beat_count = 1;
  double cycle_ms = 1000;
  double stimulus_start_ms = 10;
  double stimulus_duration_ms = 1;
  double stimulus_a_per_f = 52;
};

/// The last beat of one cell, sampled at every step, including both end points.
struct CellTrace {
  double dt_ms = 0;
  std::vector<double> voltage_mv;
  /// One time series per model state.
  std::vector<std::vector<double>> states;
};

/// Paces one cell with fixed step `dt_ms`, using the tissue solver's kernel or the double-precision
/// reference. On return `membrane` holds the final state.
CellTrace pace_cell(Membrane& membrane, const Pacing& pacing, double dt_ms,
                    Precision precision = Precision::kFloat);

/// Paces many cells in batches, with long steps between upstrokes. On return each membrane holds its state at
/// the end of the last cycle. 50 beats cost a few ms per membrane.
void prepace_membranes(std::span<Membrane> membranes, const Pacing& pacing);

}  // namespace gheart
