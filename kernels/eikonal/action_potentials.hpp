#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "kernels/eikonal/contacts.hpp"

namespace gheart::eikonal {

/// A piecewise linear waveform. It is 0 until one sample before its start, and holds its last value after its
/// end.
struct WaveformTemplate {
  static constexpr int kSamplesPerMs = 2;

  float get_length_ms() const { return static_cast<float>(samples.size()) / kSamplesPerMs; }
  float evaluate(float age_ms) const {
    const float position = std::min(age_ms * kSamplesPerMs + 1, static_cast<float>(samples.size() - 1));
    if (!(position > 0)) return 0;
    const std::size_t index = std::min(static_cast<std::size_t>(position), samples.size() - 2);
    return samples[index] + (position - static_cast<float>(index)) * (samples[index + 1] - samples[index]);
  }

  std::vector<float> samples{0, 0};
};

/// One beat of a cell, decomposed as resting_value + rise + fall. `rise` reaches the plateau and holds it,
/// and `fall` returns to rest, so delaying `fall` lengthens the action potential.
struct ActionPotential {
  /// NaN if the membrane's model has no such state.
  float resting_value = 0;
  WaveformTemplate rise, fall;
  /// Time from activation to the start of `fall`.
  float plateau_ms = 0;
  /// Time from activation to 90% repolarisation; infinite if the cell does not repolarise.
  float duration_ms = INFINITY;
};

/// Computes one beat of each membrane: of the voltage, or of the state `state_name` (see
/// `CellModel::state_names`). The membranes are stimulated simultaneously and coupled through `contacts`,
/// which reduces the differences between their waveforms, as in tissue.
std::vector<ActionPotential> compute_action_potentials(std::span<const Membrane> membranes,
                                                       std::span<const MembraneContact> contacts,
                                                       const std::string& state_name = "");

}  // namespace gheart::eikonal
