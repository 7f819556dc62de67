#include "kernels/solver/solver.hpp"

#include <cmath>
#include <format>

namespace gheart {

void validate_coupling_currents(std::span<const CouplingCurrent> currents, const BrickGrid& grid) {
  for (const auto& [slot, current_a_per_f] : currents) {
    if (slot < 0 || slot >= grid.get_slot_count() || !grid.is_tissue(slot))
      throw InputError(std::format("coupling current slot {} is not a tissue cell of the grid ({} slots)",
                                   slot, grid.get_slot_count()));
    if (!std::isfinite(current_a_per_f))
      throw InputError(
          std::format("the coupling current of slot {} must be finite, got {}", slot, current_a_per_f));
  }
}

void validate_checkpoint_time(std::int64_t step, int steps_per_ms) {
  if (step < 0 || steps_per_ms < 1)
    throw InputError(std::format(
        "the checkpoint has an invalid time: step is {} (expected >= 0), steps_per_ms is {} (expected >= 1)",
        step, steps_per_ms));
}

LazySolverState LazySolverState::from_shared_state(const std::shared_ptr<const SolverState>& state) {
  LazySolverState lazy_state{state->step, state->steps_per_ms};
  for (const auto& [name, values] : state->arrays)
    lazy_state.arrays[name] = {values.size(), [state, array = &values] { return *array; }};
  return lazy_state;
}

SolverState LazySolverState::fetch_all() const {
  SolverState state{step, steps_per_ms};
  for (const auto& [name, array] : arrays) state.arrays[name] = array.fetch();
  return state;
}

}  // namespace gheart
