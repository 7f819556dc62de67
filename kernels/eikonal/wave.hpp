#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/eikonal/action_potentials.hpp"

namespace gheart::eikonal {

/// Weights of linear functionals of the voltage, such as ECG leads.
struct FunctionalWeights {
  int functional_count = 0;
  /// [slot][functional]
  std::vector<float> values;
};

/// One activation of the tissue. Some arrival times may be in the future.
struct Wave {
  /// An integer number of ms. All other times of the wave are relative to it.
  double origin_ms = 0;
  /// Per slot; kInfiniteTime for unreached cells.
  std::vector<float> arrival_ms;
  /// The maximum finite arrival time.
  float last_arrival_ms = 0;
  /// See FastIterativeView.
  float focus_ms = 0;
  /// The solution includes the pulses that start before this time.
  float look_ahead_end_ms = 0;
  /// Per slot: the start time of the `fall` template. Derived from `arrival_ms`.
  std::vector<float> fall_ms;
  /// Time at which all cells are back at rest.
  float end_ms = 0;
};

/// The contribution of a wave's `rise` or `fall` templates to the linear functionals. Cells with the same
/// membrane and start time have the same voltage, so their weights are summed once and evaluation has no
/// per-cell cost.
class WaveFunctionals {
 public:
  WaveFunctionals(std::span<const float> starts_ms, std::span<const std::uint16_t> membrane_indices,
                  const FunctionalWeights& weights);

  /// Adds the contribution at `sample_index` template samples after the wave's origin.
  void add_to_sums(std::span<double> sums, std::span<const ActionPotential> potentials,
                   WaveformTemplate ActionPotential::* waveform_member, std::int64_t sample_index) const;

 private:
  /// A cell's weight is split between the two samples around its start time, which matches the interpolation
  /// of its voltage.
  struct Histogram {
    int first_sample = 0;
    /// [sample - first_sample][functional]
    std::vector<double> weights;
  };
  /// Indexed by membrane.
  std::vector<Histogram> histograms_;
};

}  // namespace gheart::eikonal
