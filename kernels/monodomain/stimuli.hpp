#pragma once

#include <map>

#include "kernels/device/buffer.hpp"
#include "kernels/monodomain/step/step_view.hpp"
#include "kernels/solver/solver.hpp"

namespace gheart {

/// The stimuli and coupling currents of a solver, indexed by brick.
class StimulusTable {
 public:
  void add_stimulus(const Stimulus& stimulus, const BrickGrid& grid);
  void set_coupling_currents(std::span<const CouplingCurrent> currents, const BrickGrid& grid);
  /// Removes the trains that ended before `now_ms`, uploads the others, and sets the stimulus pointers of
  /// `view`.
  void bind_to_view(DeviceContext& context, StepView& view, double now_ms);

 private:
  std::vector<PulseTrain> trains_;
  std::multimap<std::int64_t, PulseTarget> targets_;
  std::vector<CouplingCurrent> coupling_currents_;
  DeviceBuffer<PulseTrain> device_trains_;
  DeviceBuffer<PulseTarget> device_targets_;
  DeviceBuffer<std::int32_t> device_starts_;
};

}  // namespace gheart
