#include "server/sweep/plan.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "server/base/sha256.hpp"
#include "server/base/text/csv.hpp"
#include "server/recording/inputs.hpp"
#include "server/simulation/scenario.hpp"

namespace gheart::sweep {
namespace {

namespace fs = std::filesystem;
using settings::SettingError;

/// A table column that only labels the rows.
constexpr std::string_view kIdColumn = "id";

/// A case whose settings are not yet resolved.
struct CaseDraft {
  v1::Scenario scenario;
  std::vector<std::string> values;
  /// The KEY=VALUE assignments, as written.
  std::string assignments;
  /// The file and line for error messages.
  std::string source_location;
};

/// Returns whether the value names a file.
bool assign_setting(CaseDraft& draft, const std::string& key, const std::string& value,
                    const fs::path& directory) {
  const std::string assignment = key + "=" + value;
  settings::apply_override(draft.scenario, assignment);
  settings::resolve_paths(draft.scenario, directory);
  draft.assignments += (draft.assignments.empty() ? "" : ", ") + assignment;
  return std::ranges::any_of(recording::list_setting_paths(draft.scenario), [&](std::string path) {
    path.erase(path.find_last_not_of('/') + 1);
    return value.find(fs::path(path).filename().string()) != std::string::npos;
  });
}

std::vector<CaseDraft> read_table_drafts(const CaseDraft& base, const fs::path& file,
                                         std::vector<std::string>& columns) {
  const std::vector<CsvRow> rows = parse_csv_table(settings::read_settings_file(file), file.string());
  const std::vector<std::string>& keys = rows[0].fields;
  if (std::ssize(rows) > kMaxSweepCases + 1)
    throw InputError(std::format("{}: a sweep may have at most {} cases", file.string(), kMaxSweepCases));
  for (const std::string& key : keys)
    if (std::ranges::count(keys, key) > 1)
      throw InputError(std::format("{}:{}: '{}' heads two columns", file.string(), rows[0].line_number, key));
  const bool needs_row_numbers = std::ranges::find(keys, kIdColumn) == keys.end();
  if (needs_row_numbers) columns.emplace_back("row");
  columns.insert(columns.end(), keys.begin(), keys.end());
  std::vector<CaseDraft> drafts;
  for (auto row = rows.begin() + 1; row != rows.end(); ++row) {
    CaseDraft& draft = drafts.emplace_back(base);
    draft.source_location = std::format("{}:{}", file.string(), row->line_number);
    if (needs_row_numbers) draft.values.push_back(std::to_string(drafts.size()));
    for (std::size_t k = 0; k < keys.size(); ++k) {
      const std::string& value = row->fields[k];
      try {
        const bool is_file = keys[k] != kIdColumn && !value.empty() &&
                             assign_setting(draft, keys[k], value, file.parent_path());
        draft.values.push_back(is_file ? std::format("file of row {}", drafts.size()) : value);
      } catch (const InputError& error) {
        throw InputError(std::format("{}: {}", draft.source_location, error.what()));
      }
    }
  }
  return drafts;
}

std::vector<std::string> list_axis_values(const v1::SweepAxis& axis, const std::string& key) {
  if (!axis.values().empty()) return {axis.values().begin(), axis.values().end()};
  if (axis.range().empty()) throw settings::SettingError(key, "needs values or a range");
  const double step = std::copysign(axis.range(2), axis.range(1) - axis.range(0));
  const double step_count = (axis.range(1) - axis.range(0)) / step;
  if (!(step_count < kMaxSweepCases))
    throw settings::SettingError(
        key + ".range",
        std::format("is first, last and step, and may give at most {} values", kMaxSweepCases));
  std::vector<std::string> values;
  for (int i = 0; i <= step_count + 1e-9; ++i) {
    const double value = axis.range(0) + i * step;
    values.push_back(std::format("{:.12g}", std::abs(value) < 1e-9 * std::abs(step) ? 0 : value));
  }
  return values;
}

std::vector<CaseDraft> expand_drafts_along_axis(const std::vector<CaseDraft>& base_drafts,
                                                const v1::SweepAxis& axis, const std::string& key,
                                                const fs::path& directory) {
  const std::vector<std::string> values = list_axis_values(axis, key);
  if (base_drafts.size() * values.size() > kMaxSweepCases)
    throw settings::SettingError(key, std::format("gives {} cases, and a sweep may have at most {}",
                                                  base_drafts.size() * values.size(), kMaxSweepCases));
  std::vector<CaseDraft> drafts;
  for (const CaseDraft& base : base_drafts) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      CaseDraft& draft = drafts.emplace_back(base);
      try {
        draft.values.push_back(assign_setting(draft, axis.key(), values[i], directory)
                                   ? std::format("file {}", i + 1)
                                   : values[i]);
      } catch (const InputError& error) {
        throw settings::SettingError(key + ".key", error.what());
      }
    }
  }
  return drafts;
}

/// The scenario is left unresolved, so that sweep values apply in its coordinate frame and before its
/// defaults.
CaseDraft read_base_draft(const fs::path& scenario_file, const std::vector<std::string>& overrides,
                          const fs::path& sweep_file) {
  CaseDraft base{.source_location = sweep_file.string()};
  settings::read_toml(settings::read_settings_file(scenario_file), scenario_file.string(), base.scenario);
  settings::resolve_paths(base.scenario, scenario_file.parent_path());
  for (const std::string& assignment : overrides) settings::apply_override(base.scenario, assignment);
  settings::resolve_paths(base.scenario, fs::current_path());
  return base;
}

}  // namespace

double SweepPlan::get_start_time_ms(const SweepRun& run) const {
  if (run.prefix_index >= 0) return shared_prefixes[run.prefix_index].scenario.duration_ms();
  return run.scenario.has_start() ? recording::find_start_point(run.scenario.start()).time_ms : 0;
}

SweepPlan plan_sweep(const fs::path& file, const std::vector<std::string>& overrides) {
  const std::string text = settings::read_settings_file(file);
  const fs::path directory = fs::absolute(file).parent_path();
  v1::Sweep sweep;
  settings::read_toml(text, file.string(), sweep);
  SweepPlan plan;
  std::vector<CaseDraft> drafts;
  try {
    settings::apply_defaults(sweep);
    settings::validate_settings(sweep);
    settings::resolve_paths(sweep, directory);
    if (!sweep.has_table() && sweep.vary().empty())
      throw settings::SettingError("", "a sweep needs a table or a [[vary]] block");
    drafts = {read_base_draft(sweep.scenario(), overrides, file)};
    if (sweep.has_table()) drafts = read_table_drafts(drafts[0], sweep.table(), plan.columns);
    for (int i = 0; i < sweep.vary_size(); ++i) {
      const v1::SweepAxis& axis = sweep.vary(i);
      plan.columns.push_back(axis.has_label() ? axis.label() : axis.key());
      drafts = expand_drafts_along_axis(drafts, axis, std::format("vary[{}]", i), directory);
    }
  } catch (const settings::SettingError& error) {
    throw settings::add_source_location(error, text, file.string());
  }
  plan.end_when_quiescent = sweep.end_when_quiet();
  plan.rank_by = sweep.rank_by();
  for (CaseDraft& draft : drafts) {
    try {
      simulation::resolve_settings(draft.scenario);
    } catch (const settings::SettingError& error) {
      throw InputError(
          std::format("{}: in the case {}: {}", draft.source_location, draft.assignments, error.what()));
    }
    plan.cases.push_back({compute_digest(draft.assignments).substr(0, kCaseIdLength),
                          std::move(draft.scenario), std::move(draft.values)});
  }
  find_shared_prefixes(plan);
  return plan;
}

}  // namespace gheart::sweep
