#include "kernels/monodomain/device_state.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/core/error.hpp"
#include "kernels/monodomain/step/detectors.hpp"

namespace gheart {

DeviceState::DeviceState(DeviceContext& context, const DeviceTissue& device_tissue,
                         std::span<const Membrane> membranes)
    : brick_count_(device_tissue.get_view().brick_count),
      state_row_count_(device_tissue.get_view().cells.state_row_count),
      statuses_(context, brick_count_),
      levels_(context, brick_count_ + device_tissue.get_ghost_count()),
      diverged_(context, 1),
      base_step_requested_{{{context, brick_count_ + device_tissue.get_ghost_count()},
                            {context, brick_count_ + device_tissue.get_ghost_count()}}} {
  const std::size_t slot_count = brick_count_ * kBrickCells;
  for (RealBuffer& voltage : voltages_)
    voltage = {context, slot_count + device_tissue.get_ghost_count() * kBrickCells};
  for (RealBuffer* array : {&held_currents_, &activation_ms_, &repolarisation_ms_, &rest_mv_, &peak_mv_})
    *array = {context, slot_count};
  states_ = {context, slot_count * state_row_count_};

  constexpr std::size_t kBatchSlots = 256 * kBrickCells;
  const std::vector<std::uint16_t> membrane_indices = device_tissue.read_membrane_indices();
  std::vector<double> voltage, states;
  for (std::size_t first_slot = 0; first_slot < slot_count; first_slot += kBatchSlots) {
    const std::size_t batch_size = std::min(kBatchSlots, slot_count - first_slot);
    voltage.resize(batch_size);
    states.assign(batch_size * state_row_count_, 0);
    for (std::size_t i = 0; i < batch_size; ++i) {
      const Membrane& membrane = membranes[membrane_indices[first_slot + i]];
      voltage[i] = membrane.voltage_mv;
      double* column = &states[i / kBrickCells * state_row_count_ * kBrickCells + i % kBrickCells];
      for (std::size_t row = 0; row < membrane.states.size(); ++row)
        column[row * kBrickCells] = membrane.states[row];
    }
    states_.write<double>(states, first_slot * state_row_count_);
    voltages_[0].write<double>(voltage, first_slot);
    rest_mv_.write<double>(voltage, first_slot);
    const std::vector<float> nan_values(batch_size, std::numeric_limits<float>::quiet_NaN());
    activation_ms_.write<float>(nan_values, first_slot);
    repolarisation_ms_.write<float>(nan_values, first_slot);
    peak_mv_.write<float>(std::vector<float>(batch_size, kNoPeakMv), first_slot);
  }
  request_base_step_for_all(0);
}

void DeviceState::bind_to_view(StepView& view) const {
  view.cells.states = states_.data();
  for (int i = 0; i < 3; ++i) view.voltages[i] = voltages_[i].data();
  view.held_currents = held_currents_.data();
  view.activation_ms = activation_ms_.data();
  view.repolarisation_ms = repolarisation_ms_.data();
  view.rest_mv = rest_mv_.data();
  view.peak_mv = peak_mv_.data();
  view.statuses = statuses_.data();
  view.levels = levels_.data();
  for (int i = 0; i < 2; ++i) view.base_step_requested[i] = base_step_requested_[i].data();
  view.divergence_flag = diverged_.data();
}

const RealBuffer& DeviceState::get_field(Field field, std::int64_t macro_step) const {
  return field == Field::kVoltage      ? voltages_[macro_step & 1]
         : field == Field::kActivation ? activation_ms_
                                       : repolarisation_ms_;
}

void DeviceState::read_state_row(int row, std::span<float> values) const {
  states_.read(values, std::size_t{kBrickCells} * row, std::size_t{kBrickCells} * state_row_count_);
}

void DeviceState::request_base_step_for_all(std::int64_t macro_step) const {
  base_step_requested_[macro_step & 1].write(std::vector<std::uint8_t>(brick_count_, 1));
}

std::vector<DeviceState::SlotArray> DeviceState::list_slot_arrays(std::int64_t macro_step) const {
  std::vector<SlotArray> arrays{{"voltage_mv", &get_field(Field::kVoltage, macro_step)},
                                {"held_current", &held_currents_},
                                {"activation_ms", &activation_ms_},
                                {"repolarisation_ms", &repolarisation_ms_},
                                {"rest_mv", &rest_mv_},
                                {"peak_mv", &peak_mv_}};
  for (int row = 0; row < state_row_count_; ++row) {
    arrays.push_back({"state_" + std::to_string(row), &states_, std::size_t{kBrickCells} * row,
                      std::size_t{kBrickCells} * state_row_count_});
  }
  return arrays;
}

std::map<std::string, LazySolverState::Array> DeviceState::get_lazy_arrays(std::int64_t macro_step) const {
  std::map<std::string, LazySolverState::Array> arrays;
  for (const SlotArray& slot_array : list_slot_arrays(macro_step)) {
    const auto fetch = [this, slot_array] {
      std::vector<float> values(brick_count_ * kBrickCells);
      slot_array.array->read<float>(values, slot_array.offset, slot_array.stride);
      return values;
    };
    arrays[slot_array.name] = {brick_count_ * kBrickCells, fetch};
  }
  const auto make_status_fetcher = [this](std::uint8_t BrickStatus::* member) {
    return [this, member] {
      std::vector<float> values;
      for (const BrickStatus& status : read_statuses()) values.push_back(status.*member);
      return values;
    };
  };
  const auto fetch_base_step_flags = [this, macro_step] {
    const std::vector<std::uint8_t> flags = base_step_requested_[macro_step & 1].read();
    return std::vector<float>(flags.data(), flags.data() + brick_count_);
  };
  arrays["brick_activity"] = {brick_count_, make_status_fetcher(&BrickStatus::activity)};
  arrays["brick_idle"] = {brick_count_, make_status_fetcher(&BrickStatus::macro_steps_since_reaction)};
  arrays["brick_woken"] = {brick_count_, fetch_base_step_flags};
  return arrays;
}

void DeviceState::clear_flags() const {
  for (const DeviceBuffer<std::uint8_t>& flags : base_step_requested_)
    flags.write(std::vector<std::uint8_t>(brick_count_));
  statuses_.write(std::vector<BrickStatus>(brick_count_));
  diverged_.write(std::vector<std::uint8_t>{0});
}

void DeviceState::write_array(const std::string& name, std::span<const float> values, std::int64_t macro_step,
                              bool multirate) const {
  for (const SlotArray& slot_array : list_slot_arrays(macro_step))
    if (slot_array.name == name)
      return slot_array.array->write<float>(values, slot_array.offset, slot_array.stride);
  const bool is_base_step_array = name == "brick_woken", is_idle_array = name == "brick_idle";
  const float max_value = is_base_step_array ? 1
                          : !is_idle_array   ? kDiverged - 1
                          : multirate        ? kMaxReactionStepSizes - 1
                                             : 0;
  std::vector<std::uint8_t> byte_values;
  for (const float value : values)
    byte_values.push_back(static_cast<std::uint8_t>(value > 0 ? std::min(value, max_value) : 0));
  if (is_base_step_array) return base_step_requested_[macro_step & 1].write(byte_values);
  std::vector<BrickStatus> brick_statuses = read_statuses();
  for (std::size_t brick = 0; brick < brick_count_; ++brick)
    (is_idle_array ? brick_statuses[brick].macro_steps_since_reaction : brick_statuses[brick].activity) =
        byte_values[brick];
  statuses_.write(brick_statuses);
}

void validate_checkpoint_layout(const LazySolverState& state, const LazySolverState& expected) {
  validate_checkpoint_time(state.step, state.steps_per_ms);
  const auto throw_mismatch = [](const std::string& name) {
    throw InputError("the checkpoint is from another grid or cell model: array " + name +
                     " is missing, unexpected or of the wrong size");
  };
  for (const auto& [name, array] : expected.arrays)
    if (!state.arrays.contains(name) || state.arrays.at(name).size != array.size) throw_mismatch(name);
  for (const auto& [name, array] : state.arrays)
    if (name.starts_with("state_") && !expected.arrays.contains(name)) throw_mismatch(name);
  const std::vector<float> voltage = state.arrays.at("voltage_mv").fetch();
  if (!std::ranges::all_of(voltage, [](float value) { return std::isfinite(value); }))
    throw InputError("checkpoint array voltage_mv contains a non-finite value");
}

}  // namespace gheart
