#include "kernels/eikonal/excitation.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <iomanip>
#include <sstream>

#include "kernels/core/error.hpp"
#include "kernels/core/parallel.hpp"
#include "kernels/tissue/cable.hpp"

namespace gheart::eikonal {
namespace {

/// Pulses within this time of a wave's first pulse belong to that wave.
constexpr double kWaveMergeWindowMs = 100;
/// A wave's solution includes the pulses that start within this time, so that all pulses of a sinus beat
/// share one solve.
constexpr double kLookAheadMs = 20;
/// Arrivals later than this are discarded, which terminates the wave.
constexpr float kMaxWaveDurationMs = 30000;
constexpr std::size_t kScalarsPerWave = 4;

/// An isolated cell fires when it is depolarised by about 25 mV by a current that exceeds its leak current.
bool is_suprathreshold(const Stimulus& stimulus) {
  constexpr double kMinChargeMv = 20, kMinAPerF = 2;
  return stimulus.amplitude_a_per_f >= kMinAPerF &&
         stimulus.amplitude_a_per_f * stimulus.duration_ms >= kMinChargeMv;
}

/// Returns the start time of the first pulse at or after `from_ms`; infinite if there is none.
double find_next_pulse_ms(const Stimulus& train, double from_ms) {
  const auto get_pulse_start_ms = [&](double pulse_index) {
    return train.start_ms + pulse_index * train.period_ms;
  };
  double pulse_index =
      train.pulse_count > 1 ? std::max(0.0, std::ceil((from_ms - train.start_ms) / train.period_ms) - 1) : 0;
  while (pulse_index < static_cast<double>(train.pulse_count) && get_pulse_start_ms(pulse_index) < from_ms)
    ++pulse_index;
  return pulse_index < static_cast<double>(train.pulse_count) ? get_pulse_start_ms(pulse_index) : INFINITY;
}

std::vector<double> compute_speed_factors(std::span<const Membrane> membranes, int thread_count) {
  constexpr double kCableStepMs = 1.0 / 16;
  std::vector<double> factors;
  for (const auto& cable : get_cables(membranes, kCableStepMs, thread_count))
    factors.push_back(cable->get_speed_factor());
  return factors;
}

}  // namespace

Excitation::Excitation(const Tissue& tissue, const SolverOptions& options)
    : options_(options), grid_(tissue.grid) {
  update_tissue(tissue);
}

void Excitation::update_tissue(const Tissue& tissue) {
  contacts_ = find_membrane_contacts(tissue);
  std::vector<ActionPotential> uncoupled;
  parallel_for(2, options_.thread_count, [&](std::int64_t job_index) {
    (job_index == 0 ? potentials_ : uncoupled) = compute_action_potentials(
        tissue.membranes, job_index == 0 ? contacts_ : std::vector<MembraneContact>());
  });
  uncoupled_durations_ms_.resize(uncoupled.size());
  std::ranges::transform(uncoupled, uncoupled_durations_ms_.begin(), &ActionPotential::duration_ms);
  // Filling the cells costs more than processing them, so the volume solver and the electrotonus share one
  // pass.
  std::vector<Electrotonus::Cell> electrotonus_cells(grid_->get_slot_count());
  Tissue instrumented_tissue = tissue;
  instrumented_tissue.fill_brick_cells = [&](std::int64_t brick, std::span<TissueCell, kBrickCells> cells) {
    tissue.fill_brick_cells(brick, cells);
    for (std::int64_t lane = 0, slot = brick * kBrickCells; lane < kBrickCells; ++lane, ++slot)
      if (grid_->is_tissue(slot))
        electrotonus_cells[slot] = {cells[lane], uncoupled_durations_ms_[cells[lane].membrane]};
  };
  volume_ = std::make_unique<VolumeEikonal>(instrumented_tissue,
                                            compute_speed_factors(tissue.membranes, options_.thread_count),
                                            options_.device, options_.thread_count);
  electrotonus_.emplace(grid_, electrotonus_cells, options_.thread_count);
  recompute_waves();
}

void Excitation::reset() {
  stimuli_.clear();
  waves_.clear();
  past_activation_ms_.clear();
  past_repolarisation_ms_.clear();
  is_steered_ = false;
  time_ms_ = 0;
}

void Excitation::evaluate_waveforms(std::span<const ActionPotential> waveforms, std::int64_t first_slot,
                                    std::span<float> values) const {
  const std::uint16_t* const membranes = &volume_->get_membrane_indices()[first_slot];
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = waveforms[membranes[i]].resting_value;
  for (const auto& wave : waves_) {
    const auto now_ms = static_cast<float>(time_ms_ - wave->origin_ms);
    const float *const rises_ms = &wave->arrival_ms[first_slot], *const falls_ms = &wave->fall_ms[first_slot];
    for (std::size_t i = 0; i < values.size(); ++i) {
      const ActionPotential& waveform = waveforms[membranes[i]];
      values[i] +=
          waveform.rise.evaluate(now_ms - rises_ms[i]) + waveform.fall.evaluate(now_ms - falls_ms[i]);
    }
  }
}

void Excitation::read_field(Field field, std::int64_t first_slot, std::span<float> values) const {
  if (field == Field::kVoltage) return evaluate_waveforms(potentials_, first_slot, values);
  const bool is_repolarisation = field == Field::kRepolarisation;
  const std::vector<float>& past_ms = is_repolarisation ? past_repolarisation_ms_ : past_activation_ms_;
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = past_ms.empty() ? NAN : past_ms[first_slot + i];
  for (const auto& wave : waves_) {
    for (std::int64_t i = 0; i < std::ssize(values); ++i) {
      const double event_ms =
          wave->origin_ms + (is_repolarisation ? compute_repolarisation_ms(*wave, first_slot + i)
                                               : wave->arrival_ms[first_slot + i]);
      values[i] = event_ms <= time_ms_ ? static_cast<float>(event_ms) : values[i];
    }
  }
}

void Excitation::add_stimulus(const Stimulus& stimulus) {
  if (stimulus.pulse_count > 1 && !(stimulus.period_ms > 0))
    throw InputError(std::format("stimulus period_ms must be > 0 when count is {}, got {:g}",
                                 stimulus.pulse_count, stimulus.period_ms));
  is_steered_ = is_steered_ || time_ms_ > 0;
  if (is_suprathreshold(stimulus)) stimuli_.push_back(stimulus);
}

void Excitation::advance_to(double end_time_ms) {
  for (double from_ms = time_ms_; time_ms_ < end_time_ms; from_ms = std::nextafter(time_ms_, INFINITY)) {
    time_ms_ = end_time_ms;
    for (const Stimulus& train : stimuli_) time_ms_ = std::min(time_ms_, find_next_pulse_ms(train, from_ms));
    retire_waves();
    if (time_ms_ < end_time_ms) start_pulses(time_ms_);
  }
}

bool Excitation::belongs_to_newest_wave(std::span<const std::int64_t> slots, double start_ms) const {
  if (waves_.empty()) return false;
  const Wave& wave = *waves_.back();
  const auto elapsed_ms = static_cast<float>(start_ms - wave.origin_ms);
  bool is_approaching = false;
  for (const std::int64_t slot : slots) {
    const float arrival_ms = wave.arrival_ms[slot];
    if (compute_repolarisation_ms(wave, slot) <= elapsed_ms) return false;
    is_approaching = is_approaching || (arrival_ms > elapsed_ms && arrival_ms < kInfiniteTime);
  }
  return is_approaching || elapsed_ms < kWaveMergeWindowMs || elapsed_ms < wave.look_ahead_end_ms;
}

void Excitation::start_pulses(double start_ms) {
  std::vector<std::int64_t> stimulated_slots;
  for (const Stimulus& train : stimuli_) {
    if (find_next_pulse_ms(train, start_ms) != start_ms) continue;
    std::ranges::copy_if(train.slots, std::back_inserter(stimulated_slots),
                         [&](auto slot) { return volume_->is_conducting(slot); });
  }
  const bool joins_newest_wave = belongs_to_newest_wave(stimulated_slots, start_ms);
  const auto is_ahead_of_front = [&](std::int64_t slot) {
    return waves_.back()->arrival_ms[slot] > static_cast<float>(start_ms - waves_.back()->origin_ms);
  };
  if (stimulated_slots.empty() ||
      (joins_newest_wave && std::ranges::none_of(stimulated_slots, is_ahead_of_front)))
    return;

  const std::size_t earlier_wave_count = waves_.size() - (joins_newest_wave ? 1 : 0);
  for (const std::int64_t slot : stimulated_slots)
    if (is_refractory(slot, start_ms, earlier_wave_count)) return reject_premature_pulse(start_ms, slot);
  Wave wave = joins_newest_wave
                  ? *waves_.back()
                  : Wave{.origin_ms = std::floor(start_ms),
                         .arrival_ms = std::vector<float>(grid_->get_slot_count(), kInfiniteTime),
                         .focus_ms = kInfiniteTime};
  wave.look_ahead_end_ms = static_cast<float>(start_ms - wave.origin_ms + kLookAheadMs);
  wave = solve_wave(std::move(wave), start_ms);
  if (const std::int64_t slot = find_first_blocked_slot(wave, earlier_wave_count); slot >= 0)
    return reject_premature_pulse(start_ms, slot);
  waves_.resize(earlier_wave_count);
  waves_.push_back(add_fall_times(std::move(wave)));
}

Wave Excitation::solve_wave(Wave wave, double from_ms) const {
  const auto now_ms = static_cast<float>(from_ms - wave.origin_ms);
  std::vector<std::pair<std::int64_t, float>> past_arrivals;
  for (std::int64_t slot = 0; wave.focus_ms < kInfiniteTime && slot < grid_->get_slot_count(); ++slot) {
    float& arrival_ms = wave.arrival_ms[slot];
    if (arrival_ms <= now_ms) past_arrivals.emplace_back(slot, arrival_ms);
    if (arrival_ms > now_ms || !volume_->is_conducting(slot)) arrival_ms = kInfiniteTime;
  }
  for (const Stimulus& train : stimuli_) {
    const auto start_ms = static_cast<float>(find_next_pulse_ms(train, from_ms) - wave.origin_ms);
    if (!(start_ms < wave.look_ahead_end_ms)) continue;
    wave.focus_ms = std::min(wave.focus_ms, start_ms - volume_->estimate_head_start_ms(train.slots));
    for (const std::int64_t slot : train.slots)
      if (volume_->is_conducting(slot)) wave.arrival_ms[slot] = std::min(wave.arrival_ms[slot], start_ms);
  }
  volume_->solve_arrival_times(wave.arrival_ms, wave.focus_ms);
  wave.last_arrival_ms = now_ms;
  for (float& arrival_ms : wave.arrival_ms) {
    arrival_ms = arrival_ms > kMaxWaveDurationMs ? kInfiniteTime : std::max(arrival_ms, now_ms);
    if (arrival_ms < kInfiniteTime && arrival_ms > wave.last_arrival_ms) wave.last_arrival_ms = arrival_ms;
  }
  for (const auto& [slot, arrival_ms] : past_arrivals) wave.arrival_ms[slot] = arrival_ms;
  return wave;
}

std::shared_ptr<const Wave> Excitation::add_fall_times(Wave wave) const {
  const auto get_waveform = [&](std::int64_t slot) -> const ActionPotential& {
    return potentials_[volume_->get_membrane_indices()[slot]];
  };
  wave.fall_ms.resize(grid_->get_slot_count());
  for (std::int64_t slot = 0; slot < grid_->get_slot_count(); ++slot)
    wave.fall_ms[slot] =
        wave.arrival_ms[slot] + uncoupled_durations_ms_[volume_->get_membrane_indices()[slot]];
  electrotonus_->smooth_repolarisation_times(wave.fall_ms);
  wave.end_ms = wave.last_arrival_ms;
  for (std::int64_t slot = 0; slot < grid_->get_slot_count(); ++slot) {
    const ActionPotential& waveform = get_waveform(slot);
    const float arrival_ms = wave.arrival_ms[slot];
    float& fall_ms = wave.fall_ms[slot];
    // Repolarisation cannot precede the upstroke, however early the neighbours repolarise.
    fall_ms = fall_ms < kInfiniteTime
                  ? std::max(fall_ms - waveform.duration_ms, arrival_ms - waveform.plateau_ms)
                  : arrival_ms;
    if (fall_ms < kInfiniteTime) wave.end_ms = std::max(wave.end_ms, fall_ms + waveform.fall.get_length_ms());
  }
  return std::make_shared<const Wave>(std::move(wave));
}

float Excitation::compute_repolarisation_ms(const Wave& wave, std::int64_t slot) const {
  return wave.fall_ms[slot] + potentials_[volume_->get_membrane_indices()[slot]].duration_ms;
}

bool Excitation::is_refractory(std::int64_t slot, double query_time_ms,
                               std::size_t earlier_wave_count) const {
  return std::any_of(waves_.begin(), waves_.begin() + static_cast<std::ptrdiff_t>(earlier_wave_count),
                     [&](const auto& wave) {
                       return wave->arrival_ms[slot] < kInfiniteTime &&
                              query_time_ms < wave->origin_ms + compute_repolarisation_ms(*wave, slot);
                     });
}

std::int64_t Excitation::find_first_blocked_slot(const Wave& wave, std::size_t earlier_wave_count) const {
  std::int64_t blocked_slot = -1;
  float blocked_ms = kInfiniteTime;
  for (std::int64_t slot = 0; earlier_wave_count > 0 && slot < grid_->get_slot_count(); ++slot) {
    if (wave.arrival_ms[slot] < blocked_ms &&
        is_refractory(slot, wave.origin_ms + wave.arrival_ms[slot], earlier_wave_count))
      std::tie(blocked_slot, blocked_ms) = std::pair(slot, wave.arrival_ms[slot]);
  }
  return blocked_slot;
}

void Excitation::reject_premature_pulse(double start_ms, std::int64_t slot) const {
  if (is_steered_) return;
  const std::array<double, 3> position = grid_->get_position_mm(slot);
  std::ostringstream message;
  message
      << "solver.method: the pulse at " << start_ms << " ms meets tissue that is still refractory, at ["
      << std::fixed << std::setprecision(1) << position[0] << ", " << position[1] << ", " << position[2]
      << "] (LPS). Conduction block there could start re-entry, which the eikonal method cannot model: use "
         "\"monodomain\", or increase the interval between beats";
  throw InputError(message.str());
}

void Excitation::recompute_waves() {
  for (std::shared_ptr<const Wave>& wave : waves_) {
    const bool is_propagating =
        time_ms_ < wave->origin_ms + std::max(wave->last_arrival_ms, wave->look_ahead_end_ms);
    wave = add_fall_times(is_propagating ? solve_wave(*wave, time_ms_) : *wave);
  }
}

void Excitation::retire_waves() {
  while (!waves_.empty() && time_ms_ > waves_[0]->origin_ms + waves_[0]->end_ms) {
    for (const auto& [field, past_ms] : {std::pair(Field::kActivation, &past_activation_ms_),
                                         std::pair(Field::kRepolarisation, &past_repolarisation_ms_)}) {
      past_ms->resize(grid_->get_slot_count(), NAN);
      read_field(field, 0, *past_ms);
    }
    waves_.pop_front();
  }
}

float Excitation::compute_input_checksum() const {
  constexpr double kModulus = 8191;
  double sum = std::fmod(volume_->get_checksum(), kModulus);
  for (const Stimulus& train : stimuli_) {
    const double start_ms = find_next_pulse_ms(train, time_ms_);
    if (waves_.empty() || start_ms >= waves_.back()->origin_ms + waves_.back()->look_ahead_end_ms) continue;
    for (const std::int64_t slot : train.slots)
      sum = std::fmod(sum + (start_ms + 1) * static_cast<double>(slot + 1), kModulus);
  }
  return static_cast<float>(sum);
}

std::map<std::string, std::vector<float>> Excitation::save_arrays() const {
  std::map<std::string, std::vector<float>> arrays{
      {"eikonal", {compute_input_checksum(), is_steered_ ? 1.0F : 0.0F}}};
  if (!past_activation_ms_.empty()) {
    arrays["past_activation"] = past_activation_ms_;
    arrays["past_repolarisation"] = past_repolarisation_ms_;
  }
  for (std::size_t index = 0; index < waves_.size(); ++index) {
    const Wave& wave = *waves_[index];
    std::vector<float>& values = arrays["wave" + std::to_string(index)] = wave.arrival_ms;
    values.insert(values.end(), {static_cast<float>(wave.origin_ms), wave.last_arrival_ms, wave.focus_ms,
                                 wave.look_ahead_end_ms});
  }
  return arrays;
}

void Excitation::restore_arrays(const std::map<std::string, std::vector<float>>& arrays,
                                double checkpoint_time_ms) {
  const auto get_array = [&](const std::string& name, std::size_t size) -> const std::vector<float>& {
    if (!arrays.contains(name) || arrays.at(name).size() != size)
      throw InputError(
          std::format("the checkpoint is not from an eikonal run on this anatomy: array {} is missing or "
                      "does not have {} values",
                      name, size));
    return arrays.at(name);
  };
  const std::vector<float>& header = get_array("eikonal", 2);
  const auto slot_count = static_cast<std::size_t>(grid_->get_slot_count());
  const bool has_past = arrays.contains("past_activation");
  past_activation_ms_ = has_past ? get_array("past_activation", slot_count) : std::vector<float>();
  past_repolarisation_ms_ = has_past ? get_array("past_repolarisation", slot_count) : std::vector<float>();
  waves_.clear();
  for (std::string name; arrays.contains(name = "wave" + std::to_string(waves_.size()));) {
    const std::vector<float>& values = get_array(name, slot_count + kScalarsPerWave);
    const float* const scalars = &values[slot_count];
    waves_.push_back(
        add_fall_times({scalars[0], {values.data(), scalars}, scalars[1], scalars[2], scalars[3]}));
  }
  time_ms_ = checkpoint_time_ms;
  is_steered_ = header[1] != 0;
  if (header[0] != compute_input_checksum()) recompute_waves();
}

}  // namespace gheart::eikonal
