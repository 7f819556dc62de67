#include "kernels/monodomain/stimuli.hpp"

#include <format>
#include <limits>
#include <numeric>

#include "kernels/core/error.hpp"

namespace gheart {

void StimulusTable::add_stimulus(const Stimulus& stimulus, const BrickGrid& grid) {
  if (stimulus.pulse_count > 1 && !(stimulus.period_ms >= stimulus.duration_ms && stimulus.period_ms > 0)) {
    throw InputError(std::format("stimulus period_ms must be > 0 and at least duration_ms ({:g}), got {:g}",
                                 stimulus.duration_ms, stimulus.period_ms));
  }
  if (stimulus.pulse_count < 1) return;
  std::map<std::int64_t, std::uint32_t> lanes_by_brick;
  for (const std::int64_t slot : stimulus.slots) {
    if (grid.is_tissue(slot)) lanes_by_brick[slot / kBrickCells] |= 1U << slot % kBrickCells;
  }
  for (const auto& [brick, lane_mask] : lanes_by_brick)
    targets_.emplace(brick, PulseTarget{static_cast<std::int32_t>(trains_.size()), lane_mask});
  trains_.push_back({stimulus.start_ms, stimulus.duration_ms, stimulus.period_ms,
                     static_cast<double>(stimulus.pulse_count), stimulus.amplitude_a_per_f});
}

void StimulusTable::set_coupling_currents(std::span<const CouplingCurrent> currents, const BrickGrid& grid) {
  validate_coupling_currents(currents, grid);
  coupling_currents_.assign(currents.begin(), currents.end());
}

void StimulusTable::bind_to_view(DeviceContext& context, StepView& view, double now_ms) {
  std::erase_if(targets_, [&](const auto& entry) {
    const PulseTrain& train = trains_[entry.second.train_index];
    return train.start_ms + (train.pulse_count - 1) * train.period_ms + train.duration_ms + 1 < now_ms;
  });
  // A coupling current is one pulse that starts at time 0 and never ends, so its rounding is independent of
  // when it was set.
  std::vector<PulseTrain> trains = trains_;
  std::multimap<std::int64_t, PulseTarget> targets_by_brick = targets_;
  for (const auto& [slot, current_a_per_f] : coupling_currents_) {
    targets_by_brick.emplace(slot / kBrickCells,
                             PulseTarget{static_cast<std::int32_t>(trains.size()), 1U << slot % kBrickCells});
    trains.push_back({.duration_ms = std::numeric_limits<double>::max(),
                      .pulse_count = 1,
                      .amplitude_a_per_f = current_a_per_f});
  }
  std::vector<PulseTarget> targets;
  std::vector<std::int32_t> starts(view.brick_count + 1);
  for (const auto& [brick, target] : targets_by_brick) {
    targets.push_back(target);
    ++starts[brick + 1];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  view.trains = (device_trains_ = {context, trains}).data();
  view.targets = (device_targets_ = {context, targets}).data();
  view.target_starts = (device_starts_ = {context, starts}).data();
}

}  // namespace gheart
