#pragma once

#include <deque>
#include <optional>

#include "kernels/eikonal/electrotonus.hpp"
#include "kernels/eikonal/volume.hpp"
#include "kernels/eikonal/wave.hpp"

namespace gheart::eikonal {

/// Converts stimulus pulses into waves. Pulses that are close in time form one wave. Each later wave must
/// reach only recovered tissue, because the method cannot represent a wave that meets a refractory tail.
class Excitation {
 public:
  Excitation(const Tissue& tissue, const SolverOptions& options);

  const VolumeEikonal& get_volume() const { return *volume_; }
  std::span<const ActionPotential> get_potentials() const { return potentials_; }
  const std::vector<MembraneContact>& get_contacts() const { return contacts_; }
  double get_time_ms() const { return time_ms_; }
  /// Returns the active waves, oldest first.
  const std::deque<std::shared_ptr<const Wave>>& get_waves() const { return waves_; }
  /// Both fill `values` for the slots starting at `first_slot`: `read_field` with a field as defined by
  /// CellSample, and `evaluate_waveforms` with the current value of `waveforms`.
  void read_field(Field field, std::int64_t first_slot, std::span<float> values) const;
  void evaluate_waveforms(std::span<const ActionPotential> waveforms, std::int64_t first_slot,
                          std::span<float> values) const;

  void add_stimulus(const Stimulus& stimulus);
  /// Starts all pulses before `end_time_ms`. A premature pulse throws InputError, unless a stimulus was added
  /// after time 0: a steered run must continue, so the pulse is then ignored.
  void advance_to(double end_time_ms);
  /// Applies a changed tissue. Active waves continue from their current position.
  void update_tissue(const Tissue& tissue);
  /// Resets to time 0 and the resting state, and removes all stimuli.
  void reset();

  std::map<std::string, std::vector<float>> save_arrays() const;
  void restore_arrays(const std::map<std::string, std::vector<float>>& arrays, double checkpoint_time_ms);

 private:
  /// Returns whether a pulse in `slots` is part of the newest wave. False if any of the cells has already
  /// repolarised from that wave.
  bool belongs_to_newest_wave(std::span<const std::int64_t> slots, double start_ms) const;
  void start_pulses(double start_ms);
  /// Returns `wave` unchanged up to `from_ms`, and solved from then on with the current tissue and the pulses
  /// in the look-ahead window.
  Wave solve_wave(Wave wave, double from_ms) const;
  /// Returns `wave` with `fall_ms` computed for the current tissue.
  std::shared_ptr<const Wave> add_fall_times(Wave wave) const;
  /// Relative to the wave's origin; infinite if the cell does not repolarise.
  float compute_repolarisation_ms(const Wave& wave, std::int64_t slot) const;
  /// Returns the first slot that `wave` reaches while it is refractory from an earlier wave, or -1.
  std::int64_t find_first_blocked_slot(const Wave& wave, std::size_t earlier_wave_count) const;
  bool is_refractory(std::int64_t slot, double query_time_ms, std::size_t earlier_wave_count) const;
  void reject_premature_pulse(double start_ms, std::int64_t slot) const;
  void recompute_waves();
  void retire_waves();
  /// Checksum of all inputs that determine the propagation of the active waves.
  float compute_input_checksum() const;

  SolverOptions options_;
  std::shared_ptr<const BrickGrid> grid_;
  std::unique_ptr<VolumeEikonal> volume_;
  std::vector<MembraneContact> contacts_;
  /// Per membrane: the coupled action potential, and the uncoupled action potential duration.
  std::vector<ActionPotential> potentials_;
  std::vector<float> uncoupled_durations_ms_;
  std::optional<Electrotonus> electrotonus_;
  std::vector<Stimulus> stimuli_;
  bool is_steered_ = false;
  double time_ms_ = 0;
  std::deque<std::shared_ptr<const Wave>> waves_;
  /// Per slot, the maps at the time when the last wave was retired; empty until then.
  std::vector<float> past_activation_ms_, past_repolarisation_ms_;
};

}  // namespace gheart::eikonal
