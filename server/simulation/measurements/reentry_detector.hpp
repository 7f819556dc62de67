#pragma once

#include "gheart/v1/results.pb.h"
#include "kernels/solver/solver.hpp"
#include "server/simulation/tissue/tissue_map.hpp"

namespace gheart::simulation {

/// Monitors a few hundred sentinel cells throughout the tissue for activations that no stimulus explains.
class ReentryDetector {
 public:
  /// Required interval between calls of `update`. No cell activates twice within it.
  static constexpr int kUpdateIntervalMs = 5;

  explicit ReentryDetector(const BrickGrid& grid);

  /// Registers a new beat, which may activate each cell once. Waves of `recent_beat_count` earlier beats may
  /// still be propagating.
  void expect_beat(int recent_beat_count);
  void update(const Solver& solver);

  /// True if cells have recently both activated and repolarised, a precondition for a wavebreak.
  bool is_wavebreak_possible(double time_ms) const;
  bool has_excited_cell(const Solver& solver) const;
  v1::Reentry compute_reentry(const Solver& solver) const;

  const v1::Progress::Activity& get_progress() const { return progress_; }
  void restore(const v1::Progress::Activity& saved) { progress_ = saved; }

 private:
  Slots cells_;
  v1::Progress::Activity progress_;
};

}  // namespace gheart::simulation
