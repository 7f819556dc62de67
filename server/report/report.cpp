#include "server/report/report.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <limits>

#include "kernels/core/error.hpp"
#include "server/anatomy/model.hpp"
#include "server/base/join.hpp"
#include "server/base/text/quantities.hpp"
#include "server/report/chart.hpp"
#include "server/report/html.hpp"
#include "server/report/maps.hpp"
#include "server/settings/settings.hpp"

namespace gheart::report {
namespace {

using html::format_number;
using html::Row;

constexpr double kAbsent = std::numeric_limits<double>::quiet_NaN();
/// Longer lists are truncated; summary.json and the CSV files are complete.
constexpr int kMaxRows = 40;
constexpr int kMaxCurves = 16;

std::string format_optional_number(bool is_present, double value, int decimal_count = 0) {
  return format_number(is_present ? value : kAbsent, decimal_count);
}

std::string format_grouped_digits(double count) {
  std::string digits = format_number(count);
  for (auto index = std::ssize(digits) - 3; index > 0; index -= 3) digits.insert(index, ",");
  return digits;
}

/// Keeps the header and the last kMaxRows rows.
std::string format_truncated_table(std::vector<Row> rows) {
  if (std::ssize(rows) <= kMaxRows + 1) return html::format_table(rows);
  rows.erase(rows.begin() + 1, rows.end() - kMaxRows);
  return html::format_table(rows) +
         html::format_note(std::format("These are the last {}; summary.json has all.", kMaxRows));
}

std::string format_summary_tiles(const v1::Summary& summary) {
  std::vector<html::Tile> tiles{{"Simulated", std::format("{:g}", summary.simulated_ms()), "ms"},
                                {"Activated", format_number(100 * summary.activated_fraction(), 1), "%"}};
  if (summary.activated_fraction() > 0 && !summary.reentry().sustained())
    tiles.push_back({"Total activation", format_number(summary.total_activation_ms(), 1), "ms"});
  if (summary.ecg().has_qrs_ms()) tiles.push_back({"QRS", format_number(summary.ecg().qrs_ms()), "ms"});
  if (summary.ecg().has_qt_ms()) tiles.push_back({"QT", format_number(summary.ecg().qt_ms()), "ms"});
  const auto beat = std::find_if(summary.beats().rbegin(), summary.beats().rend(),
                                 [](const v1::Beat& candidate) { return candidate.has_median_apd90_ms(); });
  if (beat != summary.beats().rend())
    tiles.push_back({"Median APD90", format_number(beat->median_apd90_ms()), "ms"});
  if (summary.has_median_velocity_m_per_s())
    tiles.push_back({"Median velocity", format_number(summary.median_velocity_m_per_s(), 2), "m/s"});
  if (summary.reentry().has_cycle_ms())
    tiles.push_back({"Re-entry cycle", format_number(summary.reentry().cycle_ms()), "ms"});
  return html::format_tiles(tiles);
}

std::string format_ecg_section(const v1::Summary& summary, const v1::Traces& traces) {
  const std::string paper = format_ecg_paper(traces);
  if (paper.empty()) return "";
  std::vector<Row> rows{{"mV"}, {"QRS highest"}, {"QRS lowest"}, {"ST, 60 ms after QRS"}, {"T wave"}};
  for (const auto& series : traces.ecg()) {
    const auto entry = summary.ecg().leads().find(series.name());
    if (entry == summary.ecg().leads().end()) continue;
    const v1::LeadResult& lead = entry->second;
    rows[0].push_back(series.name());
    rows[1].push_back(format_number(lead.qrs_max_mv(), 2));
    rows[2].push_back(format_number(lead.qrs_min_mv(), 2));
    rows[3].push_back(format_optional_number(lead.has_st_mv(), lead.st_mv(), 2));
    rows[4].push_back(format_optional_number(lead.has_t_mv(), lead.t_mv(), 2));
  }
  return paper + (rows[0].size() > 1 ? html::format_table(rows) : "") +
         html::format_note("These are potentials in an unbounded, uniform conductor, without a torso. " +
                           summary.ecg().placement());
}

std::string format_trace_chart(const v1::Traces& traces,
                               const google::protobuf::RepeatedPtrField<v1::Traces::Series>& series_list,
                               const std::string& quantity) {
  std::vector<Curve> curves;
  for (int i = 0; i < std::min(series_list.size(), kMaxCurves); ++i)
    curves.push_back(extract_curve(traces, series_list[i]));
  return format_line_chart(curves, {"Time, ms", quantity}) +
         (series_list.size() > kMaxCurves ? html::format_note(std::format("The first {} of {} are drawn.",
                                                                          kMaxCurves, series_list.size()))
                                          : "");
}

std::string format_probe_section(const v1::Summary& summary, const v1::Traces& traces) {
  std::vector<Row> rows{{"Probe", "Position, mm", "Beats", "Last activation, ms", "Last APD90, ms"}};
  for (const auto& series : traces.probes()) {
    const auto entry = summary.probes().find(series.name());
    if (entry == summary.probes().end()) continue;
    const v1::ProbeResult& probe = entry->second;
    double apd_ms = kAbsent;
    for (const auto& value : probe.apd90_ms())
      if (value.has_number_value()) apd_ms = value.number_value();
    const v1::Vec3& position = probe.position_mm();
    rows.push_back(
        {series.name(),
         std::format("{}, {}, {}", format_number(position.x(), 1), format_number(position.y(), 1),
                     format_number(position.z(), 1)),
         std::to_string(probe.activation_ms_size()),
         format_number(probe.activation_ms().empty() ? kAbsent : *probe.activation_ms().rbegin(), 1),
         format_number(apd_ms, 1)});
  }
  return format_trace_chart(traces, traces.probes(), "Membrane voltage, mV") + format_truncated_table(rows);
}

std::string format_reentry_section(const recording::RunReader& run, const v1::Reentry& reentry) {
  if (!reentry.detected()) return "";
  Curve filament_counts;
  for (const v1::FilamentSet& set : run.read_filaments()) {
    filament_counts.x.push_back(set.time_ms());
    filament_counts.y.push_back(set.filaments_size());
  }
  return std::format("<p>Activation that no pulse accounts for began at {} ms, and {}.</p>",
                     format_number(reentry.first_ms()),
                     reentry.sustained()
                         ? "was <b>sustained</b> to the end"
                         : std::format("<b>ended</b> at {} ms", format_number(reentry.last_ms()))) +
         format_line_chart({filament_counts}, {.x_label = "Time, ms", .y_label = "Filaments", .height = 200});
}

std::string format_beat_section(const v1::Summary& summary) {
  std::vector<Row> stimuli{{"Stimulus", "Cells", "First pulse, ms", "Pulses", "Captured"}};
  for (const v1::StimulusResult& stimulus : summary.stimuli()) {
    const auto captured_count =
        std::count(stimulus.pulse_captured().begin(), stimulus.pulse_captured().end(), true);
    stimuli.push_back({stimulus.name(), format_grouped_digits(stimulus.cells()),
                       format_number(stimulus.pulse_ms().empty() ? kAbsent : stimulus.pulse_ms(0), 1),
                       std::to_string(stimulus.pulse_ms_size()),
                       stimulus.captured()   ? "all"
                       : captured_count == 0 ? "none"
                                             : std::to_string(captured_count)});
  }
  std::vector<Row> beats{{"Beat", "Start, ms", "Activated, %", "Activation, ms", "Median APD90, ms",
                          "Median velocity, m/s", "QRS, ms", "QT, ms"}};
  for (const v1::Beat& beat : summary.beats())
    beats.push_back(
        {std::to_string(beats.size()), format_number(beat.start_ms(), 1),
         format_number(100 * beat.activated_fraction(), 1), format_number(beat.total_activation_ms(), 1),
         format_optional_number(beat.has_median_apd90_ms(), beat.median_apd90_ms()),
         format_optional_number(beat.has_median_velocity_m_per_s(), beat.median_velocity_m_per_s(), 2),
         format_optional_number(beat.has_qrs_ms(), beat.qrs_ms()),
         format_optional_number(beat.has_qt_ms(), beat.qt_ms())});
  if (!summary.has_ecg())
    for (Row& row : beats) row.resize(row.size() - 2);
  return format_truncated_table(stimuli) + format_truncated_table(beats);
}

std::string format_settings_section(const recording::RunReader& run, const v1::RunManifest& manifest,
                                    const v1::Summary& summary) {
  const recording::FrameRange frames = run.get_frame_range();
  v1::Scenario changes;
  *changes.mutable_events() = manifest.steering();
  return html::format_table(
             {{"Written by", "Device", "Grid", "Base step", "Steps", "Stepping took", "Frames"},
              {"G-Heart " + manifest.version(), summary.device(),
               std::format("{}", join(run.get_grid()->get_dims(), " × ")),
               std::format("{:.4g} ms", summary.dt_ms()), format_grouped_digits(summary.steps()),
               format_seconds(summary.solve_seconds()),
               frames.empty()
                   ? "none"
                   : std::format("{}, every {:g} ms", frames.get_frame_count(), frames.interval_ms)}}) +
         "<pre>" + html::escape_text(anatomy::format_model_report(*run.get_anatomy())) + "</pre>" +
         html::format_collapsed_code("Every setting", settings::to_toml(manifest.scenario())) +
         (changes.events().empty()
              ? ""
              : html::format_collapsed_code("Changes made while it ran", settings::to_toml(changes)));
}

}  // namespace

std::string format_run_report(const recording::RunReader& run, const ReportOptions& options) {
  const std::optional<v1::Summary> summary = run.read_summary();
  if (!summary) throw InputError("the run has no results yet: they are written when it ends or is stopped");
  const v1::RunManifest manifest = run.get_manifest();
  const v1::Scenario& scenario = manifest.scenario();
  const v1::Traces traces = run.read_traces();

  std::vector<std::string> warnings(summary->warnings().begin(), summary->warnings().end());
  if (manifest.state() != v1::RunManifest::FINISHED)
    warnings.insert(
        warnings.begin(),
        std::format("The run has not finished. These are its results at {:g} ms.", summary->simulated_ms()));
  const char* shape = run.get_anatomy()->is_slab()                      ? "Slab"
                      : run.get_anatomy()->get_heart_frame() != nullptr ? "Heart"
                                                                        : "Tissue";
  std::string subtitle = std::format("{} of {:.4g} mL · {} cells at {:g} mm · {} membrane", shape,
                                     summary->tissue_ml(), format_grouped_digits(summary->cells()),
                                     run.get_grid()->get_spacing_mm(), scenario.tissue().model());
  if (scenario.has_start())
    subtitle += std::format(" · branched from another run at {:g} ms", manifest.start_ms());

  return html::format_page(
      scenario.name().empty() ? "Simulation report" : scenario.name(), subtitle,
      format_summary_tiles(*summary) + html::format_warnings(warnings) +
          html::format_section("12-lead pseudo-ECG", format_ecg_section(*summary, traces)) +
          html::format_section("Re-entry", format_reentry_section(run, summary->reentry())) +
          html::format_section("Maps", format_map_figures(run, options)) +
          html::format_section("Probes", format_probe_section(*summary, traces)) +
          html::format_section("Electrograms",
                               format_trace_chart(traces, traces.electrograms(), "Potential, mV")) +
          html::format_section("Stimuli and beats", format_beat_section(*summary)) +
          html::format_section("Model and settings", format_settings_section(run, manifest, *summary)));
}

void write_report(const recording::RunReader& run, const ReportOptions& options) {
  write_file(run.get_paths().get_report_path(), format_run_report(run, options));
}

}  // namespace gheart::report
