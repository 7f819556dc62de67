#pragma once

#include <span>

#include "kernels/monodomain/step/linear_functional_view.hpp"
#include "kernels/monodomain/step/step_view.hpp"

namespace gheart {

class HaloExchange;

/// Schedules the monodomain kernels on one type of device. Contains no physics, and owns no simulation state.
class Stepper {
 public:
  virtual ~Stepper() = default;

  /// Sets the view that `advance` uses. `layouts` is a host copy, or empty if unchanged. With a `halo` this
  /// call updates the ghost bricks, so all ranks must call it and `advance` collectively.
  virtual void prepare(const StepView& view, std::span<const BrickLayout> layouts, HaloExchange* halo,
                       std::int64_t macro_step) = 0;
  virtual void advance(std::int64_t first_macro_step, std::int64_t macro_step_count) = 0;
  virtual void sum_functional_groups(const LinearFunctionalView& view) = 0;
  /// Writes `array[slots[i]]` to `values[i]`. `array` is the data of a `RealBuffer`; the others are on the
  /// host.
  virtual void gather(const void* array, std::span<const std::int64_t> slots, float* values) = 0;
};

}  // namespace gheart
