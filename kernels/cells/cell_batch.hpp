#pragma once

#include <span>
#include <vector>

#include "kernels/cells/cell_view.hpp"
#include "kernels/cells/model_data.hpp"

namespace gheart {

/// A batch of uncoupled cells, stepped by the tissue solver's kernel (`Real` = float) or by the reference
/// implementation (double). The caller may modify the voltages between steps.
template <class Real>
class CellBatch {
 public:
  /// Creates `copy_count` cells for each membrane.
  explicit CellBatch(std::span<const Membrane> membranes, int copy_count = 1);

  int size() const { return size_; }
  Real* get_voltage_mv() { return voltage_mv_.data(); }
  /// Ionic currents in A/F from the last call to `step_reaction`.
  const Real* get_currents() const { return currents_.data(); }
  Real get_state(int cell_index, int state_index) const {
    return states_[get_state_index(cell_index, state_index)];
  }

  /// Advances all states except the voltage by `dt_ms`.
  void step_reaction(double dt_ms, double stimulus_mv = 0);
  /// Advances the states and the voltage by `dt_ms`, without coupling between cells.
  void step(double dt_ms, double stimulus_mv = 0);
  /// Copies the voltage and states of cell `cell_index` into `membrane`.
  void copy_to_membrane(int cell_index, Membrane& membrane) const;

 private:
  std::size_t get_state_index(int cell_index, int state_row) const;

  int size_;
  MembraneTable membrane_table_;
  std::vector<Real> constants_, states_, voltage_mv_, currents_;
  std::vector<std::uint16_t> membrane_indices_;
  std::vector<std::shared_ptr<const std::vector<float>>> rate_tables_;
  CellView view_{};
};

}  // namespace gheart
