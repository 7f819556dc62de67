#include "kernels/eikonal/action_potentials.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/cells/activation.hpp"
#include "kernels/cells/cell_batch.hpp"
#include "kernels/core/flush_denormals.hpp"

namespace gheart::eikonal {
namespace {

constexpr double kStepMs = 0.125, kMaxBeatMs = 1500;
/// Duration of the waveform after repolarisation. It is faded to rest over the second half of this interval.
constexpr double kTailMs = 240;

/// A cell's voltage and the requested quantity at every step from the stimulus onset.
struct BeatRecording {
  std::vector<float> voltage_mv, values;
};

/// Applies the coupling currents for `dt_ms`. The update is implicit in each cell's own voltage, so it is
/// stable for any rate.
void exchange_current(CellBatch<float>& cells, std::span<const MembraneContact> contacts, float dt_ms) {
  std::vector<float> coupling_mv(cells.size()), weights(cells.size(), 1);
  for (const auto [target_membrane, source_membrane, rate_per_ms] : contacts) {
    coupling_mv[target_membrane] +=
        dt_ms * rate_per_ms *
        (cells.get_voltage_mv()[source_membrane] - cells.get_voltage_mv()[target_membrane]);
    weights[target_membrane] += dt_ms * rate_per_ms;
  }
  for (int cell = 0; cell < cells.size(); ++cell)
    cells.get_voltage_mv()[cell] += coupling_mv[cell] / weights[cell];
}

std::vector<BeatRecording> record_beat(std::span<const Membrane> membranes,
                                       std::span<const MembraneContact> contacts,
                                       const std::string& state_name) {
  constexpr double kSettlingMs = 150, kSettlingStepMs = 0.5, kStimulusAPerF = 40, kMaxStimulusMs = 2;
  const FlushDenormals flush_denormals;
  CellBatch<float> cells(membranes);
  const auto advance_cells = [&](double dt_ms) {
    cells.step(dt_ms);
    exchange_current(cells, contacts, static_cast<float>(dt_ms));
  };
  for (int step = 0; step < kSettlingMs / kSettlingStepMs; ++step) advance_cells(kSettlingStepMs);
  std::vector<int> state_rows;
  for (const Membrane& membrane : membranes) {
    const std::vector<std::string>& names = get_cell_models()[membrane.model_index].state_names;
    const auto match = std::ranges::find(names, state_name);
    state_rows.push_back(match == names.end() ? -1 : static_cast<int>(match - names.begin()));
  }
  std::vector<BeatRecording> recordings(membranes.size());
  std::vector<bool> is_excited(membranes.size());
  for (int step = 0; step < kMaxBeatMs / kStepMs; ++step) {
    for (int cell = 0; cell < cells.size(); ++cell) {
      float& voltage_mv = cells.get_voltage_mv()[cell];
      recordings[cell].voltage_mv.push_back(voltage_mv);
      recordings[cell].values.push_back(state_name.empty()     ? voltage_mv
                                        : state_rows[cell] < 0 ? NAN
                                                               : cells.get_state(cell, state_rows[cell]));
      // As in tissue, the stimulus current ends when the cell's upstroke begins.
      is_excited[cell] = is_excited[cell] || voltage_mv > kActivationMv;
      if (!is_excited[cell] && step < kMaxStimulusMs / kStepMs) voltage_mv += kStimulusAPerF * kStepMs;
    }
    advance_cells(kStepMs);
  }
  return recordings;
}

/// Returns the fractional step at which `series` crosses `level`, between `after - 1` and `after`.
double find_level_crossing(const std::vector<float>& series, std::vector<float>::const_iterator after,
                           double level) {
  if (after == series.begin()) return 0;
  return static_cast<double>(after - series.begin()) - (*after - level) / (*after - *(after - 1));
}

ActionPotential make_action_potential(const BeatRecording& recording) {
  constexpr double kPlateauFraction = 0.3;
  const std::vector<float>& voltage = recording.voltage_mv;
  ActionPotential beat{.resting_value = recording.values[0]};
  const auto upstroke = std::ranges::find_if(voltage, [](float mv) { return mv >= kActivationMv; });
  if (upstroke == voltage.end()) return beat;
  const double activation_step = find_level_crossing(voltage, upstroke, kActivationMv);
  const auto peak = std::ranges::max_element(voltage);
  const double level = voltage[0] + 0.1 * (*peak - voltage[0]);
  const auto downstroke = std::find_if(peak, voltage.end(), [&](float mv) { return mv < level; });
  if (downstroke != voltage.end())
    beat.duration_ms =
        static_cast<float>((find_level_crossing(voltage, downstroke, level) - activation_step) * kStepMs);
  const double end_ms = std::min(beat.duration_ms + kTailMs, kMaxBeatMs - (activation_step + 2) * kStepMs);
  beat.plateau_ms = static_cast<float>(kPlateauFraction * std::min<double>(beat.duration_ms, end_ms));
  beat.rise.samples = beat.fall.samples = {0};
  for (int sample = 0; sample < end_ms * WaveformTemplate::kSamplesPerMs; ++sample) {
    const double age_ms = static_cast<double>(sample) / WaveformTemplate::kSamplesPerMs;
    const double position = activation_step + age_ms / kStepMs;
    const auto index = static_cast<std::size_t>(position);
    const double value =
        std::lerp(recording.values[index], recording.values[index + 1], position - std::floor(position));
    const auto deviation =
        static_cast<float>((value - beat.resting_value) * std::min(1.0, (end_ms - age_ms) / (kTailMs / 2)));
    if (age_ms <= beat.plateau_ms) beat.rise.samples.push_back(deviation);
    beat.fall.samples.push_back(deviation - beat.rise.samples.back());
  }
  beat.fall.samples.push_back(-beat.rise.samples.back());
  return beat;
}

}  // namespace

std::vector<ActionPotential> compute_action_potentials(std::span<const Membrane> membranes,
                                                       std::span<const MembraneContact> contacts,
                                                       const std::string& state_name) {
  std::vector<ActionPotential> beats(membranes.size());
  std::ranges::transform(record_beat(membranes, contacts, state_name), beats.begin(), make_action_potential);
  return beats;
}

}  // namespace gheart::eikonal
