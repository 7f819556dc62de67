#pragma once

#include <optional>
#include <vector>

#include "gheart/v1/results.pb.h"
#include "kernels/solver/solver.hpp"
#include "server/simulation/tissue/tissue_map.hpp"

namespace gheart::simulation {

/// Returns one value per slot.
std::vector<float> read_field(const Solver& solver, const BrickGrid& grid, Field field);

/// Returns nullopt if `values` is empty.
std::optional<double> compute_median(std::vector<float> values);

/// Activation and repolarisation times of one beat for every excitable cell, from the solver's detectors; NaN
/// if undefined.
class BeatMaps {
 public:
  /// The beat comprises all activations at or after `start_ms`.
  BeatMaps(const Solver& solver, const anatomy::Model& model, const TissueMap& tissue, double start_ms);

  const std::vector<float>& get_activation_ms() const { return activation_ms_; }
  const std::vector<float>& get_repolarisation_ms() const { return repolarisation_ms_; }
  std::vector<float> compute_apd90_ms() const;
  std::vector<float> compute_velocity_m_per_s() const;

  /// Fraction of the excitable cells that activated in this or an earlier beat.
  double get_ever_activated_fraction() const { return ever_activated_fraction_; }
  /// Time of the beat's latest activation, if any.
  std::optional<double> get_latest_activation_ms() const;
  bool has_repolarised() const;
  /// Medians are computed over a sample of a few thousand cells.
  v1::Beat measure_beat() const;

 private:
  float compute_cell_velocity(std::int64_t slot) const;

  const BrickGrid& grid_;
  double start_ms_;
  std::vector<float> activation_ms_;
  std::vector<float> repolarisation_ms_;
  double activated_fraction_ = 0;
  double ever_activated_fraction_ = 0;
  float first_ms_ = 0;
  float last_ms_ = 0;
};

}  // namespace gheart::simulation
