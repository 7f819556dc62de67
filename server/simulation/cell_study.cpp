#include "server/simulation/cell_study.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "kernels/core/error.hpp"
#include "server/simulation/tissue/tissue_map.hpp"

namespace gheart::simulation {
namespace {

/// The decrement shrinks with the diastolic interval, because the restitution curve is steep at short
/// intervals.
double compute_next_interval_ms(double interval_ms, double diastolic_interval_ms) {
  return interval_ms - (diastolic_interval_ms > 300 ? 50 : diastolic_interval_ms > 80 ? 20 : 5);
}

/// Applies one stimulus and simulates for `duration_ms`.
ActionPotential simulate_beat(Membrane& membrane, Pacing pacing, double duration_ms, double dt_ms) {
  pacing.beat_count = 1;
  pacing.cycle_ms = duration_ms;
  return measure_action_potential(pace_cell(membrane, pacing, dt_ms), pacing);
}

}  // namespace

Membrane make_scenario_membrane(const v1::Scenario& scenario, std::vector<std::string>& warnings) {
  const CellModel& model = get_cell_model(scenario.tissue().model());
  Membrane membrane = model.make_default_membrane(parse_cell_type(scenario.tissue().cell_type()));
  std::vector<MembraneEffect> effects{make_membrane_effect(scenario.tissue().changes(), "tissue")};
  for (int i = 0; i < scenario.drugs_size(); ++i)
    effects.push_back(make_drug_effect(scenario.drugs(i), "drugs[" + std::to_string(i) + "]"));
  for (const MembraneEffect& effect : effects) {
    if (const std::string warning = validate_effect(effect, {&model}); !warning.empty())
      warnings.push_back(warning);
    apply_effect(effect, membrane);
  }
  return membrane;
}

ActionPotential measure_action_potential(const CellTrace& trace, const Pacing& pacing) {
  // A subthreshold response decays faster than this.
  constexpr double kMinApdMs = 20;
  const std::vector<double>& v = trace.voltage_mv;
  const auto start_index =
      std::min<std::size_t>(std::lround(pacing.stimulus_start_ms / trace.dt_ms), v.size() - 2);
  ActionPotential beat{v[start_index],
                       *std::max_element(v.begin() + static_cast<std::ptrdiff_t>(start_index), v.end())};
  const double level_mv = std::lerp(beat.peak_mv, beat.rest_mv, 0.9);
  std::size_t steepest_index = start_index;
  std::optional<double> repolarised_ms;
  for (std::size_t i = start_index; i + 1 < v.size(); ++i) {
    if (v[i + 1] - v[i] > v[steepest_index + 1] - v[steepest_index]) steepest_index = i;
    if (v[i] > level_mv && v[i + 1] <= level_mv)
      repolarised_ms = (static_cast<double>(i) + (v[i] - level_mv) / (v[i] - v[i + 1])) * trace.dt_ms;
  }
  beat.upstroke_ms = (static_cast<double>(steepest_index) + 0.5) * trace.dt_ms;
  if (repolarised_ms && v.back() <= level_mv && beat.peak_mv > -20 &&
      *repolarised_ms - beat.upstroke_ms > kMinApdMs)
    beat.apd90_ms = *repolarised_ms - beat.upstroke_ms;
  return beat;
}

std::vector<RestitutionPoint> measure_s1s2_restitution(Membrane membrane, const Pacing& pacing,
                                                       double dt_ms) {
  constexpr double kObservationMs = 1000;
  Pacing conditioning = pacing;
  if (--conditioning.beat_count > 0) pace_cell(membrane, conditioning, dt_ms);
  Membrane trial = membrane;
  const ActionPotential s1_beat = simulate_beat(trial, pacing, pacing.cycle_ms, dt_ms);
  if (!s1_beat.apd90_ms)
    throw InputError(std::format("the cell does not follow a cycle length of {:g} ms; choose a longer one",
                                 pacing.cycle_ms));
  std::vector<RestitutionPoint> curve;
  for (double interval_ms = pacing.cycle_ms; interval_ms > *s1_beat.apd90_ms;) {
    trial = membrane;
    simulate_beat(trial, pacing, interval_ms, dt_ms);
    const ActionPotential s2_beat = simulate_beat(trial, pacing, kObservationMs, dt_ms);
    if (!s2_beat.apd90_ms) break;
    const double diastolic_interval_ms =
        interval_ms + s2_beat.upstroke_ms - s1_beat.upstroke_ms - *s1_beat.apd90_ms;
    curve.push_back({interval_ms, diastolic_interval_ms, *s2_beat.apd90_ms});
    interval_ms = compute_next_interval_ms(interval_ms, diastolic_interval_ms);
  }
  return curve;
}

std::vector<RestitutionPoint> measure_dynamic_restitution(Membrane membrane, Pacing pacing, double dt_ms) {
  // With the stimulus at the start of the cycle, each beat has the full cycle length to repolarise.
  pacing.stimulus_start_ms = 0;
  std::vector<RestitutionPoint> curve;
  for (double cycle_ms = pacing.cycle_ms; cycle_ms > 2 * pacing.stimulus_duration_ms;) {
    pacing.cycle_ms = cycle_ms;
    ActionPotential previous_beat = measure_action_potential(pace_cell(membrane, pacing, dt_ms), pacing);
    for (int i = 0; i < 2; ++i) {
      const ActionPotential beat = simulate_beat(membrane, pacing, cycle_ms, dt_ms);
      if (!previous_beat.apd90_ms || !beat.apd90_ms) return curve;
      curve.push_back({cycle_ms,
                       cycle_ms + beat.upstroke_ms - previous_beat.upstroke_ms - *previous_beat.apd90_ms,
                       *beat.apd90_ms});
      previous_beat = beat;
    }
    cycle_ms = compute_next_interval_ms(cycle_ms, curve.back().diastolic_interval_ms);
  }
  return curve;
}

}  // namespace gheart::simulation
