#include "server/sweep/results.hpp"

#include <algorithm>
#include <format>
#include <map>

#include "server/base/text/csv.hpp"
#include "server/recording/inputs.hpp"
#include "server/simulation/stimuli/pulse_train.hpp"
#include "server/sweep/ranking.hpp"

namespace gheart::sweep {

v1::SweepResults make_pending_results(const SweepPlan& plan) {
  v1::SweepResults results;
  *results.mutable_columns() = {plan.columns.begin(), plan.columns.end()};
  *results.mutable_scenario() = plan.cases[0].scenario;
  results.mutable_scenario()->mutable_anatomy()->clear_labels();
  recording::replace_paths(*results.mutable_scenario(), [](const std::string&) { return "(a file)"; });
  for (const SweepRun& run : plan.cases) {
    v1::SweepCase& row = *results.add_cases();
    row.set_id(run.id);
    *row.mutable_values() = {run.values.begin(), run.values.end()};
    row.set_outcome(kPending);
    if (std::ranges::any_of(run.scenario.stimuli(), simulation::is_premature)) results.set_induction(true);
  }
  results.set_rank_by(plan.rank_by);
  record_varied_wall_site(results, plan);
  // This column exists regardless of the outcomes.
  if (results.induction()) results.add_measures("cycle_ms");
  return results;
}

void record_case_summary(v1::SweepResults& results, int case_index, const v1::Summary& summary,
                         double duration_ms) {
  v1::SweepCase& row = *results.mutable_cases(case_index);
  const bool captured = std::ranges::all_of(summary.stimuli(), &v1::StimulusResult::captured);
  const v1::Reentry& reentry = summary.reentry();
  // A case ends early only when every cell rests.
  const bool sustained = reentry.sustained() && summary.simulated_ms() >= duration_ms - 1e-6;
  row.set_outcome(sustained             ? kInducible
                  : !captured           ? kNoCapture
                  : results.induction() ? kNotInducible
                                        : kFinished);

  const auto record_measure = [&](const std::string& name, bool is_present, double value) {
    if (!is_present) return;
    (*row.mutable_measures())[name] = value;
    if (std::ranges::find(results.measures(), name) == results.measures().end()) results.add_measures(name);
  };
  record_measure("cycle_ms", sustained && reentry.has_cycle_ms(), reentry.cycle_ms());
  record_measure("qrs_ms", summary.ecg().has_qrs_ms(), summary.ecg().qrs_ms());
  record_measure("qt_ms", summary.ecg().has_qt_ms(), summary.ecg().qt_ms());
  // After a pulse without capture, the last beat covers only a few cells near the electrode.
  for (const v1::Beat& beat : summary.beats())
    record_measure("median_apd90_ms", captured && beat.has_median_apd90_ms(), beat.median_apd90_ms());
  record_measure("total_activation_ms", captured && summary.activated_fraction() > 0 && !reentry.detected(),
                 summary.total_activation_ms());
  record_measure("median_velocity_m_per_s", captured && summary.has_median_velocity_m_per_s(),
                 summary.median_velocity_m_per_s());
  record_measure("activated_fraction", true, summary.activated_fraction());
  record_measure("simulated_ms", true, summary.simulated_ms());
  for (const auto& [name, probe] :
       std::map<std::string, v1::ProbeResult>(summary.probes().begin(), summary.probes().end())) {
    for (const double time_ms : probe.activation_ms()) record_measure(name + ".activation_ms", true, time_ms);
    for (const auto& apd : probe.apd90_ms())
      record_measure(name + ".apd90_ms", apd.has_number_value(), apd.number_value());
  }
  rank_cases(results);
}

std::string format_results_csv(const v1::SweepResults& results) {
  std::string text = "case";
  for (const std::string& column : results.columns()) text += "," + escape_csv_field(column);
  text += results.rank_by().empty() ? ",outcome" : ",outcome,rank";
  for (const std::string& measure : results.measures()) text += "," + escape_csv_field(measure);
  text += ",error\n";
  for (const v1::SweepCase& row : results.cases()) {
    text += row.id();
    for (const std::string& value : row.values()) text += "," + escape_csv_field(value);
    text += "," + row.outcome();
    if (!results.rank_by().empty()) text += row.rank() > 0 ? std::format(",{}", row.rank()) : ",";
    for (const std::string& measure : results.measures())
      text += row.measures().contains(measure) ? std::format(",{:.7g}", row.measures().at(measure)) : ",";
    text += "," + escape_csv_field(row.error()) + "\n";
  }
  return text;
}

}  // namespace gheart::sweep
