#include <algorithm>
#include <charconv>
#include <cmath>
#include <format>
#include <limits>
#include <map>

#include "server/base/join.hpp"
#include "server/report/chart.hpp"
#include "server/report/html.hpp"
#include "server/report/report.hpp"
#include "server/report/site_map.hpp"
#include "server/settings/settings.hpp"
#include "server/sweep/results.hpp"

namespace gheart::report {
namespace {

constexpr double kNotMeasured = std::numeric_limits<double>::quiet_NaN();

const std::vector<std::pair<std::string, std::string>> kOutcomeColours{
    {sweep::kInducible, "#f3a6ae"}, {sweep::kNotInducible, "#c5e8d5"}, {sweep::kFinished, "#c5e8d5"},
    {sweep::kNoCapture, "#dfe2ea"}, {sweep::kFailed, "#ffd98a"},       {sweep::kPending, "#f6f7fa"}};

/// Groups of cases that differ only in the last column, keyed by their other values.
using CaseGroups = std::vector<std::pair<std::string, std::vector<const v1::SweepCase*>>>;

const std::string& get_last_value(const v1::SweepCase& row) { return *row.values().rbegin(); }

std::string format_leading_columns(const v1::SweepResults& results) {
  return std::format(
      "{}", join(std::ranges::subrange(results.columns().begin(), results.columns().end() - 1), ", "));
}

/// Returns the column heading of `measure`. Probe measures keep their names.
std::string get_measure_heading(const std::string& measure) {
  const std::map<std::string, std::string> headings{{"cycle_ms", "Cycle, ms"},
                                                    {"qrs_ms", "QRS, ms"},
                                                    {"qt_ms", "QT, ms"},
                                                    {"median_apd90_ms", "Median APD90, ms"},
                                                    {"total_activation_ms", "Total activation, ms"},
                                                    {"median_velocity_m_per_s", "Median velocity, m/s"},
                                                    {"activated_fraction", "Activated share"},
                                                    {"simulated_ms", "Ended at, ms"}};
  return headings.contains(measure) ? headings.at(measure) : measure;
}

CaseGroups group_cases(const v1::SweepResults& results) {
  CaseGroups groups;
  for (const v1::SweepCase& row : results.cases()) {
    const std::string name =
        std::format("{}", join(std::ranges::subrange(row.values().begin(), row.values().end() - 1), ", "));
    if (groups.empty() || groups.back().first != name) groups.push_back({name, {}});
    groups.back().second.push_back(&row);
  }
  return groups;
}

double get_measure(const v1::SweepCase& row, const std::string& name) {
  return row.measures().contains(name) ? row.measures().at(name) : kNotMeasured;
}

std::string format_outcome_tiles(const v1::SweepResults& results) {
  std::vector<html::Tile> tiles{{"cases", std::to_string(results.cases_size()), ""}};
  for (const auto& entry : kOutcomeColours)
    if (const auto count = std::ranges::count(results.cases(), entry.first, &v1::SweepCase::outcome);
        count > 0)
      tiles.push_back({entry.first, std::to_string(count), ""});
  return html::format_tiles(tiles);
}

std::string format_outcome_grid(const v1::SweepResults& results, const CaseGroups& groups) {
  if (!results.induction() || groups[0].second.size() < 2) return "";
  const auto& columns = results.columns();
  std::string rows =
      std::format(R"(<tr><th></th><th colspan="{}">{}</th></tr><tr><th>{}</th>)", groups[0].second.size(),
                  html::escape_text(*columns.rbegin()), html::escape_text(format_leading_columns(results)));
  for (const v1::SweepCase* row : groups[0].second)
    rows += "<th>" + html::escape_text(get_last_value(*row)) + "</th>";
  const std::map<std::string, std::string> colours(kOutcomeColours.begin(), kOutcomeColours.end());
  for (const auto& [name, cases] : groups) {
    rows += "</tr>\n<tr><th>" + html::escape_text(name) + "</th>";
    for (const v1::SweepCase* row : cases)
      rows += std::format(R"(<td style="background:{}">{}</td>)", colours.at(row->outcome()),
                          row->outcome() == sweep::kInducible
                              ? "<b>" + html::format_number(get_measure(*row, "cycle_ms")) + " ms</b>"
                              : row->outcome());
  }
  return R"(<div class="scroll"><table class="outcomes">)" + rows + "</tr></table></div>" +
         html::format_note(
             "An inducible case shows its cycle length: re-entry was still going on at the end.");
}

/// Plots each measure against the last column, if that column is numeric.
std::string format_response_charts(const v1::SweepResults& results, CaseGroups groups) {
  constexpr std::size_t kMaxLines = 16;
  if (results.induction() || results.cases(0).has_site() || groups[0].second.size() < 2 ||
      groups.size() > kMaxLines)
    return "";
  std::map<const v1::SweepCase*, double> position;
  for (const v1::SweepCase& row : results.cases()) {
    const std::string& text = get_last_value(row);
    const char* const end = text.data() + text.size();
    if (text.empty() || std::from_chars(text.data(), end, position[&row]).ptr != end ||
        !std::isfinite(position[&row]))
      return "";
  }
  for (auto& group : groups)
    std::ranges::sort(group.second, {}, [&](const v1::SweepCase* row) { return position[row]; });
  std::string charts;
  for (const std::string& measure : results.measures()) {
    std::vector<Curve> curves;
    double min_value = std::numeric_limits<double>::infinity();
    double max_value = -min_value;
    for (const auto& [name, cases] : groups) {
      Curve& curve =
          curves.emplace_back(Curve{name.empty() ? name : format_leading_columns(results) + " = " + name});
      for (const v1::SweepCase* row : cases) {
        curve.x.push_back(position[row]);
        min_value = std::min(min_value, curve.y.emplace_back(get_measure(*row, measure)));
        max_value = std::max(max_value, curve.y.back());
      }
    }
    if (measure != "simulated_ms" && max_value - min_value > 0.01 * std::abs(max_value))
      charts += format_line_chart(
          curves, {*results.columns().rbegin(), get_measure_heading(measure), 530, 280, true});
  }
  return charts.empty() ? ""
                        : html::format_two_columns(charts) +
                              html::format_note("Measures that vary by less than 1% are not drawn.");
}

std::string format_ranking(const v1::SweepResults& results) {
  constexpr unsigned kMaxListedRank = 10;
  std::vector<html::Row> rows{{"Rank"}};
  rows[0].insert(rows[0].end(), results.columns().begin(), results.columns().end());
  rows[0].push_back(get_measure_heading(results.rank_by()));
  for (const v1::SweepCase& sweep_case : results.cases()) {
    if (sweep_case.rank() == 0 || sweep_case.rank() > kMaxListedRank) continue;
    rows.resize(std::max<std::size_t>(rows.size(), sweep_case.rank() + 1));
    html::Row& row = rows[sweep_case.rank()] = {std::to_string(sweep_case.rank())};
    row.insert(row.end(), sweep_case.values().begin(), sweep_case.values().end());
    row.push_back(html::format_number(get_measure(sweep_case, results.rank_by())));
  }
  return html::format_two_columns(format_site_map(results) + html::format_table(rows));
}

std::string format_case_table(const v1::SweepResults& results) {
  std::vector<html::Row> rows{{results.columns().begin(), results.columns().end()}};
  rows[0].emplace_back("Outcome");
  for (const std::string& measure : results.measures()) rows[0].push_back(get_measure_heading(measure));
  rows[0].emplace_back("Case");
  for (const v1::SweepCase& sweep_case : results.cases()) {
    html::Row& row = rows.emplace_back(sweep_case.values().begin(), sweep_case.values().end());
    row.push_back(sweep_case.outcome());
    for (const std::string& measure : results.measures())
      row.push_back(html::format_number(get_measure(sweep_case, measure), measure.ends_with("_ms") ? 1 : 3));
    row.push_back(sweep_case.id());
  }
  return html::format_table(rows) +
         html::format_note("results.csv has the same table, and each case's run is under cases/.");
}

}  // namespace

std::string format_sweep_report(const v1::SweepResults& results) {
  std::vector<std::string> failures;
  for (const v1::SweepCase& row : results.cases())
    if (!row.error().empty())
      failures.push_back(std::format("{} failed: {}", join(row.values(), ", "), row.error()));
  const CaseGroups groups = group_cases(results);
  return html::format_page(results.scenario().name().empty() ? "Sweep report" : results.scenario().name(),
                           std::format("A sweep over {}", join(results.columns(), " × ")),
                           format_outcome_tiles(results) + html::format_warnings(failures) +
                               html::format_section("Inducibility", format_outcome_grid(results, groups)) +
                               html::format_section("Ranking", format_ranking(results)) +
                               html::format_section("Responses", format_response_charts(results, groups)) +
                               html::format_section("Cases", format_case_table(results) +
                                                                 html::format_collapsed_code(
                                                                     "Every setting of the first case",
                                                                     settings::to_toml(results.scenario()))));
}

}  // namespace gheart::report
