#pragma once

#include <array>

#include "kernels/monodomain/device_tissue.hpp"

namespace gheart {

/// The device arrays that change during time stepping.
class DeviceState {
 public:
  /// Initialises each cell with its membrane's state.
  DeviceState(DeviceContext& context, const DeviceTissue& device_tissue, std::span<const Membrane> membranes);

  /// Sets the state pointers of `view` to these arrays.
  void bind_to_view(StepView& view) const;

  const RealBuffer& get_field(Field field, std::int64_t macro_step) const;
  void read_state_row(int row, std::span<float> values) const;
  /// Forces every brick to use the base step in `macro_step`, so that no held current outlives a tissue
  /// update.
  void request_base_step_for_all(std::int64_t macro_step) const;

  bool has_diverged() const { return diverged_.read()[0] != 0; }
  std::vector<BrickStatus> read_statuses() const { return statuses_.read(); }

  /// Returns the checkpoint arrays, which are read on demand.
  std::map<std::string, LazySolverState::Array> get_lazy_arrays(std::int64_t macro_step) const;
  /// Clears the multirate and divergence flags. The caller must then write every checkpoint array.
  void clear_flags() const;
  void write_array(const std::string& name, std::span<const float> values, std::int64_t macro_step,
                   bool multirate) const;

 private:
  /// Name and device location of an array with one value per slot.
  struct SlotArray {
    std::string name;
    const RealBuffer* array;
    std::size_t offset = 0, stride = 0;
  };
  std::vector<SlotArray> list_slot_arrays(std::int64_t macro_step) const;

  std::size_t brick_count_;
  int state_row_count_;
  std::array<RealBuffer, 3> voltages_;
  RealBuffer states_, held_currents_, activation_ms_, repolarisation_ms_, rest_mv_, peak_mv_;
  DeviceBuffer<BrickStatus> statuses_;
  DeviceBuffer<std::uint8_t> levels_, diverged_;
  std::array<DeviceBuffer<std::uint8_t>, 2> base_step_requested_;
};

/// Throws InputError unless `state` has a valid time, finite voltages and the array layout of `expected`.
void validate_checkpoint_layout(const LazySolverState& state, const LazySolverState& expected);

}  // namespace gheart
