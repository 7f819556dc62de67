#include "kernels/eikonal/eikonal_solver.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "kernels/core/error.hpp"
#include "kernels/core/parallel.hpp"

namespace gheart {
namespace {

/// Calls `fill` in parallel on chunks of `values` that fit in a core's cache.
void fill_in_chunks(std::span<float> values, int thread_count,
                    const std::function<void(std::int64_t, std::span<float>)>& fill) {
  constexpr std::int64_t kChunkSize = 1 << 14;
  parallel_for((std::ssize(values) + kChunkSize - 1) / kChunkSize, thread_count, [&](std::int64_t chunk) {
    fill(chunk * kChunkSize,
         values.subspan(chunk * kChunkSize, std::min(kChunkSize, std::ssize(values) - chunk * kChunkSize)));
  });
}

}  // namespace

EikonalSolver::EikonalSolver(const Tissue& tissue, const SolverOptions& options)
    : grid_(tissue.grid),
      thread_count_(options.thread_count),
      membranes_(tissue.membranes),
      excitation_(tissue, options) {}

std::int64_t EikonalSolver::estimate_memory_bytes(std::int64_t brick_count) {
  // Two waves, the maps of earlier waves, the membrane index, and the electrotonus during its construction.
  constexpr std::int64_t kBytesPerSlot = 6 * sizeof(float) + sizeof(std::uint16_t) + 24;
  return eikonal::VolumeEikonal::estimate_memory_bytes(brick_count) +
         brick_count * kBrickCells * kBytesPerSlot;
}

double EikonalSolver::get_last_arrival_ms() const {
  double last_ms = 0;
  for (const auto& wave : excitation_.get_waves())
    last_ms = std::max(last_ms, wave->origin_ms + wave->last_arrival_ms);
  return last_ms;
}

std::int64_t EikonalSolver::get_step_index() const {
  return std::llround(excitation_.get_time_ms() * get_steps_per_ms());
}

void EikonalSolver::advance_to(double time_ms) {
  excitation_.advance_to(std::ceil(time_ms * get_steps_per_ms() - 1e-6) / get_steps_per_ms());
}

void EikonalSolver::set_coupling_currents(std::span<const CouplingCurrent> currents) {
  if (!currents.empty())
    throw InputError(std::format(
        "the eikonal method integrates no currents, but got {} coupling currents; use the monodomain method",
        currents.size()));
}

void EikonalSolver::update_tissue(const Tissue& tissue) {
  excitation_.update_tissue(tissue);
  membranes_ = tissue.membranes;
  resting_functionals_.clear();
  wave_functionals_.clear();
  state_waveforms_.clear();
}

std::vector<CellSample> EikonalSolver::sample_cells(std::span<const std::int64_t> slots) const {
  std::vector<CellSample> cells(slots.size());
  for (std::size_t i = 0; i < slots.size(); ++i) {
    excitation_.read_field(Field::kVoltage, slots[i], {&cells[i].voltage_mv, 1});
    excitation_.read_field(Field::kActivation, slots[i], {&cells[i].activation_ms, 1});
    excitation_.read_field(Field::kRepolarisation, slots[i], {&cells[i].repolarisation_ms, 1});
  }
  return cells;
}

void EikonalSolver::read_field(Field field, std::span<float> values) const {
  fill_in_chunks(values, thread_count_, [&](std::int64_t first_slot, std::span<float> chunk) {
    excitation_.read_field(field, first_slot, chunk);
  });
}

void EikonalSolver::read_state(const std::string& name, std::span<float> values) const {
  std::vector<eikonal::ActionPotential>& waveforms = state_waveforms_[name];
  if (waveforms.empty())
    waveforms = eikonal::compute_action_potentials(membranes_, excitation_.get_contacts(), name);
  fill_in_chunks(values, thread_count_, [&](std::int64_t first_slot, std::span<float> chunk) {
    excitation_.evaluate_waveforms(waveforms, first_slot, chunk);
  });
}

void EikonalSolver::set_linear_functionals(
    int functional_count, const std::function<void(std::int64_t, std::span<float>)>& weights) {
  weights_.functional_count = functional_count;
  weights_.values.assign(grid_->get_slot_count() * functional_count, 0);
  resting_functionals_.clear();
  wave_functionals_.clear();
  if (functional_count == 0) return;
  parallel_for(grid_->get_brick_count(), thread_count_, [&](std::int64_t brick) {
    std::vector<float> rows(std::size_t{kBrickCells} * functional_count);
    weights(brick, rows);
    for (std::int64_t lane = 0, slot = brick * kBrickCells; lane < kBrickCells; ++lane, ++slot) {
      for (std::int64_t functional_index = 0; functional_index < functional_count && grid_->is_tissue(slot);
           ++functional_index)
        weights_.values[slot * functional_count + functional_index] =
            rows[functional_index * kBrickCells + lane];
    }
  });
}

std::vector<double> EikonalSolver::evaluate_linear_functionals() const {
  if (weights_.functional_count == 0) return {};
  const std::vector<std::uint16_t>& membranes = excitation_.get_volume().get_membrane_indices();
  if (resting_functionals_.empty()) {
    resting_functionals_.resize(weights_.functional_count);
    for (std::int64_t slot = 0; slot < grid_->get_slot_count(); ++slot) {
      const double rest_mv = excitation_.get_potentials()[membranes[slot]].resting_value;
      for (int functional_index = 0; functional_index < weights_.functional_count; ++functional_index)
        resting_functionals_[functional_index] +=
            rest_mv * weights_.values[slot * weights_.functional_count + functional_index];
    }
  }
  const auto& waves = excitation_.get_waves();
  std::erase_if(wave_functionals_,
                [&](const auto& entry) { return std::ranges::count(waves, entry.first) == 0; });
  std::vector<double> sums = resting_functionals_;
  for (const auto& wave : waves) {
    auto& contributions = wave_functionals_[wave];
    if (!contributions[0]) {
      parallel_for(2, thread_count_, [&](std::int64_t template_index) {
        contributions[template_index].emplace(template_index == 0 ? wave->arrival_ms : wave->fall_ms,
                                              membranes, weights_);
      });
    }
    const std::int64_t sample_index = get_step_index() - std::llround(wave->origin_ms) * get_steps_per_ms();
    contributions[0]->add_to_sums(sums, excitation_.get_potentials(), &eikonal::ActionPotential::rise,
                                  sample_index);
    contributions[1]->add_to_sums(sums, excitation_.get_potentials(), &eikonal::ActionPotential::fall,
                                  sample_index);
  }
  return sums;
}

void EikonalSolver::restore_state(const SolverState& state) {
  validate_checkpoint_time(state.step, state.steps_per_ms);
  excitation_.restore_arrays(state.arrays, static_cast<double>(state.step) / state.steps_per_ms);
}

}  // namespace gheart
