// Two cases are the same simulation until the first pulse or event in which they differ.
#include <algorithm>
#include <cmath>
#include <map>

#include "server/base/sha256.hpp"
#include "server/simulation/methods/method.hpp"
#include "server/simulation/stimuli/pulse_train.hpp"
#include "server/sweep/plan.hpp"

namespace gheart::sweep {
namespace {

/// A shorter prefix saves less time than building another simulation costs.
constexpr double kMinSharedPrefixMs = 50;

/// Serialises the settings that take effect from the first step.
std::string serialise_static_settings(v1::Scenario scenario) {
  scenario.clear_name();
  scenario.clear_duration_ms();
  scenario.clear_view();
  for (v1::Stimulus& stimulus : *scenario.mutable_stimuli()) stimulus.Clear();
  for (v1::Event& event : *scenario.mutable_events()) {
    // A checkpoint identifies stimuli by their list index.
    const bool adds_stimulus = event.has_stimulus();
    event.Clear();
    if (adds_stimulus) event.mutable_stimulus();
  }
  return scenario.SerializeAsString();
}

std::string serialise_pulse_settings(v1::Stimulus stimulus) {
  stimulus.clear_start_ms();
  stimulus.clear_period_ms();
  stimulus.clear_count();
  stimulus.clear_extra_ms();
  return stimulus.SerializeAsString();
}

double find_first_difference_ms(const v1::Stimulus& a, const v1::Stimulus& b, double limit_ms) {
  if (a.SerializeAsString() == b.SerializeAsString()) return limit_ms;
  if (a.has_trigger() || serialise_pulse_settings(a) != serialise_pulse_settings(b))
    return std::min({a.start_ms(), b.start_ms(), limit_ms});
  for (std::int64_t pulse_index = 0;; ++pulse_index) {
    const double earlier_ms = std::min({simulation::get_pulse_time_ms(a, pulse_index),
                                        simulation::get_pulse_time_ms(b, pulse_index), limit_ms});
    if (earlier_ms == limit_ms ||
        simulation::get_pulse_time_ms(a, pulse_index) != simulation::get_pulse_time_ms(b, pulse_index))
      return earlier_ms;
  }
}

/// Returns the last whole millisecond before two scenarios with equal static settings diverge or one ends.
double find_last_shared_ms(const v1::Scenario& a, const v1::Scenario& b) {
  double time_ms = std::min(a.duration_ms(), b.duration_ms());
  for (int i = 0; i < a.stimuli_size(); ++i)
    time_ms = find_first_difference_ms(a.stimuli(i), b.stimuli(i), time_ms);
  for (int i = 0; i < a.events_size(); ++i)
    if (a.events(i).SerializeAsString() != b.events(i).SerializeAsString())
      time_ms = std::min({time_ms, a.events(i).at_ms(), b.events(i).at_ms()});
  return std::floor(time_ms) - 1;
}

/// The cases are identical at least until prefix `prefix_index` ends. Adds a longer shared prefix if it gains
/// kMinSharedPrefixMs, then recurses on each group of cases that stays identical beyond it.
void assign_shared_prefixes(SweepPlan& plan, std::vector<int> case_indices, int prefix_index) {
  for (const int case_index : case_indices) plan.cases[case_index].prefix_index = prefix_index;
  if (case_indices.size() < 2) return;
  const SweepRun& first = plan.cases[case_indices[0]];
  const auto get_shared_ms = [&](int a, int b) {
    return find_last_shared_ms(plan.cases[a].scenario, plan.cases[b].scenario);
  };
  double until_ms = simulation::kNoPulseMs;
  for (const int case_index : case_indices)
    until_ms = std::min(until_ms, get_shared_ms(case_indices[0], case_index));
  if (until_ms >= plan.get_start_time_ms(first) + kMinSharedPrefixMs) {
    SweepRun prefix{.scenario = first.scenario, .prefix_index = prefix_index};
    prefix.scenario.set_duration_ms(until_ms);
    prefix.scenario.mutable_record()->set_every_ms(0);
    prefix.scenario.mutable_record()->clear_checkpoint_every_ms();
    prefix.id = compute_digest(prefix.scenario.SerializeAsString());
    prefix_index = static_cast<int>(plan.shared_prefixes.size());
    plan.shared_prefixes.push_back(std::move(prefix));
  }
  while (!case_indices.empty()) {
    const int reference_index = case_indices[0];
    const auto group_end = std::stable_partition(
        case_indices.begin() + 1, case_indices.end(),
        [&](int case_index) { return get_shared_ms(reference_index, case_index) > until_ms; });
    assign_shared_prefixes(plan, {case_indices.begin(), group_end}, prefix_index);
    case_indices.erase(case_indices.begin(), group_end);
  }
}

}  // namespace

void find_shared_prefixes(SweepPlan& plan) {
  std::map<std::string, std::vector<int>> groups;
  for (int i = 0; i < std::ssize(plan.cases); ++i)
    if (simulation::get_method(plan.cases[i].scenario).benefits_from_shared_prefixes)
      groups[serialise_static_settings(plan.cases[i].scenario)].push_back(i);
  for (const auto& [settings, case_indices] : groups) assign_shared_prefixes(plan, case_indices, -1);
}

}  // namespace gheart::sweep
