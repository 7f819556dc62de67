#include "kernels/cells/cell_batch.hpp"

#include <algorithm>

#include "kernels/cells/cell_kernels.hpp"
#include "kernels/cells/reaction_step.hpp"
#include "kernels/simd/instruction_set.hpp"
#include "kernels/simd/scalar_lane.hpp"

namespace gheart {

template <class Real>
CellBatch<Real>::CellBatch(std::span<const Membrane> membranes, int copy_count)
    : size_(static_cast<int>(membranes.size()) * copy_count),
      membrane_table_(membranes),
      constants_(membrane_table_.constants.begin(), membrane_table_.constants.end()) {
  const int slot_count = (size_ + kBrickCells - 1) / kBrickCells * kBrickCells;
  states_.resize(static_cast<std::size_t>(slot_count) * membrane_table_.state_row_count);
  currents_.resize(slot_count);
  for (int cell = 0; cell < slot_count; ++cell) {
    membrane_indices_.push_back(static_cast<std::uint16_t>(std::min(cell, size_ - 1) / copy_count));
    const Membrane& membrane = membranes[membrane_indices_.back()];
    voltage_mv_.push_back(static_cast<Real>(membrane.voltage_mv));
    for (int state = 0; state < std::ssize(membrane.states); ++state)
      states_[get_state_index(cell, state)] = static_cast<Real>(membrane.states[state]);
  }
  view_ = {states_.data(),           membrane_table_.state_row_count,
           membrane_indices_.data(), membrane_table_.model_indices.data(),
           constants_.data(),        membrane_table_.constant_column_count};
}

template <class Real>
std::size_t CellBatch<Real>::get_state_index(int cell_index, int state_row) const {
  return (static_cast<std::size_t>(cell_index / kBrickCells) * membrane_table_.state_row_count + state_row) *
             kBrickCells +
         cell_index % kBrickCells;
}

template <class Real>
void CellBatch<Real>::step_reaction(double dt_ms, double stimulus_mv) {
  if constexpr (std::is_same_v<Real, double>) {
    view_.reaction_dt_ms[0] = dt_ms;
    step_cell_batch<DoubleLane>(view_, membrane_table_.model_mask, size_, voltage_mv_.data(), stimulus_mv,
                                currents_.data());
  } else {
    if (view_.reaction_dt_ms[0] != dt_ms) {
      view_.reaction_dt_ms[0] = dt_ms;
      rate_tables_.clear();
      for (int model = 0; model < kMaxModels; ++model) {
        if ((membrane_table_.model_mask >> model & 1U) != 0)
          view_.rate_tables[model][0] = rate_tables_.emplace_back(get_rate_table(model, dt_ms))->data();
      }
    }
    select_target_kernels<CellKernels>().step_cell_batch(view_, membrane_table_.model_mask, size_,
                                                         voltage_mv_.data(), static_cast<float>(stimulus_mv),
                                                         currents_.data());
  }
}

template <class Real>
void CellBatch<Real>::step(double dt_ms, double stimulus_mv) {
  step_reaction(dt_ms, stimulus_mv);
  const auto dt = static_cast<Real>(dt_ms), charge = static_cast<Real>(stimulus_mv);
  // Padding lanes replicate the last cell, so that all lanes of a vector can use the same table row.
  for (std::size_t cell = 0; cell < voltage_mv_.size(); ++cell) {
    voltage_mv_[cell] += charge - dt * currents_[std::min<std::size_t>(cell, size_ - 1)];
  }
}

template <class Real>
void CellBatch<Real>::copy_to_membrane(int cell_index, Membrane& membrane) const {
  membrane.voltage_mv = voltage_mv_[cell_index];
  for (int index = 0; index < std::ssize(membrane.states); ++index)
    membrane.states[index] = get_state(cell_index, index);
}

template class CellBatch<float>;
template class CellBatch<double>;

}  // namespace gheart
