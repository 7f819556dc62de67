#include <cmath>
#include <cstring>
#include <format>
#include <fstream>
#include <print>

#include "server/base/join.hpp"
#include "server/cli/command.hpp"
#include "server/recording/overwrite_guard.hpp"
#include "server/simulation/cell_study.hpp"
#include "server/simulation/scenario.hpp"

namespace gheart::cli {
namespace {

struct CellArguments {
  std::string model;
  std::string type = "epi";
  Pacing pacing;
  double dt_ms = 0.01;
  double every_ms = 0.1;
  bool reference = false;
  std::string restitution;
  std::vector<std::string> overrides;
  std::string output;
};

std::string compute_beat_csv(Membrane membrane, const CellArguments& arguments) {
  const CellTrace trace = pace_cell(membrane, arguments.pacing, arguments.dt_ms,
                                    arguments.reference ? Precision::kDouble : Precision::kFloat);
  std::string table =
      std::format("time_ms,V_mV,{}\n", join(get_cell_models()[membrane.model_index].state_names, ","));
  const auto stride = static_cast<std::size_t>(std::max(1.0, std::round(arguments.every_ms / trace.dt_ms)));
  for (std::size_t step = 0; step < trace.voltage_mv.size(); step += stride) {
    table += std::format("{:.9g},{:.7g}", static_cast<double>(step) * trace.dt_ms, trace.voltage_mv[step]);
    for (const std::vector<double>& state : trace.states) table += std::format(",{:.8g}", state[step]);
    table += '\n';
  }
  if (!std::isfinite(membrane.voltage_mv)) throw std::runtime_error("the cell diverged; reduce --dt-ms");
  const simulation::ActionPotential beat = simulation::measure_action_potential(trace, arguments.pacing);
  std::print(stderr, "Beat {}: rest {:.2f} mV, peak {:.1f} mV, {}\n", arguments.pacing.beat_count,
             beat.rest_mv, beat.peak_mv,
             beat.apd90_ms ? std::format("APD90 {:.1f} ms", *beat.apd90_ms) : "no whole action potential");
  return table;
}

std::string compute_restitution_csv(const Membrane& membrane, const CellArguments& arguments) {
  const auto curve =
      arguments.restitution == "s1s2"
          ? simulation::measure_s1s2_restitution(membrane, arguments.pacing, arguments.dt_ms)
          : simulation::measure_dynamic_restitution(membrane, arguments.pacing, arguments.dt_ms);
  if (curve.empty())
    throw InputError(std::format(
        "the cell does not respond to every stimulus at a cycle of {:g} ms; choose a longer --cycle-ms",
        arguments.pacing.cycle_ms));
  std::string table = "interval_ms,diastolic_interval_ms,apd90_ms\n";
  for (const simulation::RestitutionPoint& point : curve)
    table +=
        std::format("{:g},{:.2f},{:.2f}\n", point.interval_ms, point.diastolic_interval_ms, point.apd90_ms);
  return table;
}

void run_cell_command(CellArguments& arguments) {
  if (std::isnan(arguments.dt_ms + arguments.every_ms + arguments.pacing.cycle_ms +
                 arguments.pacing.stimulus_a_per_f))
    throw InputError("--dt-ms, --every-ms, --cycle-ms and --stimulus-a-per-f must be finite");
  std::vector<std::string> overrides{"tissue.model=" + get_cell_model(arguments.model).name,
                                     "tissue.cell_type=" + arguments.type};
  for (const std::string& assignment : arguments.overrides) {
    if (!assignment.starts_with("tissue.") && !assignment.starts_with("drugs"))
      throw InputError(
          std::format("--set {}: a single cell accepts only keys under tissue and drugs", assignment));
    overrides.push_back(assignment);
  }
  std::vector<std::string> warnings;
  const Membrane membrane =
      simulation::make_scenario_membrane(simulation::parse_scenario("", "--set", overrides), warnings);
  for (const std::string& warning : warnings) std::print(stderr, "Warning: {}\n", warning);
  const std::string table = arguments.restitution.empty() ? compute_beat_csv(membrane, arguments)
                                                          : compute_restitution_csv(membrane, arguments);
  if (arguments.output.empty()) return std::print("{}", table);
  // The output may be a pipe or a device, which AtomicFile cannot write.
  recording::require_replaceable(arguments.output);
  std::ofstream file(arguments.output, std::ios::binary);
  if (!file) throw InputError(std::format("{}: {}", arguments.output, std::strerror(errno)));
  if (!(file << table).flush())
    throw std::runtime_error(std::format("{}: {}", arguments.output, std::strerror(errno)));
}

void define_cell_command(CLI::App& command) {
  const auto arguments = std::make_shared<CellArguments>();
  Pacing& pacing = arguments->pacing;
  command.option_defaults()->always_capture_default();
  command.add_option("--model", arguments->model, "tp06, tnnp04, torord, courtemanche or minimal")
      ->required();
  command.add_option("--type", arguments->type, "The cell type")
      ->transform(CLI::IsMember({"endo", "m", "epi"}, CLI::ignore_case));
  auto* beats = command.add_option("--beats", pacing.beat_count, "Beats to pace; 20 for restitution")
                    ->check(CLI::Range(1, 100000));
  command.add_option("--cycle-ms", pacing.cycle_ms, "Pacing cycle length")->check(CLI::Range(20.0, 10000.0));
  command
      .add_option("--stimulus-a-per-f", pacing.stimulus_a_per_f,
                  "Stimulus amplitude, applied from 10 to 11 ms of each cycle")
      ->check(CLI::Range(-1000.0, 1000.0));
  command.add_option("--dt-ms", arguments->dt_ms, "The time step")->check(CLI::Range(0.001, 0.1));
  command.add_option("--every-ms", arguments->every_ms, "Output sampling interval")
      ->check(CLI::Range(0.0, 1000.0));
  auto* reference =
      command.add_flag("--reference", arguments->reference, "Use double precision without lookup tables");
  command
      .add_option("--restitution", arguments->restitution,
                  "Write APD90 against diastolic interval instead of a beat")
      ->check(CLI::IsMember({"s1s2", "dynamic"}))
      ->excludes(reference);
  command.add_option("--set", arguments->overrides, "Override a cell setting, as in tissue.scale.g_kr=0.5")
      ->allow_extra_args(false);
  command.add_option("-o,--output", arguments->output, "The CSV file; by default standard output");
  command.callback([arguments, beats] {
    if (beats->empty() && !arguments->restitution.empty()) arguments->pacing.beat_count = 20;
    run_cell_command(*arguments);
  });
}

const Command kCellCommand("cell", "Pace one cell, and write its last beat or its restitution curve",
                           define_cell_command);

}  // namespace
}  // namespace gheart::cli
