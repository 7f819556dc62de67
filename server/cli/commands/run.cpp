#include "server/recording/run.hpp"

#include <csignal>
#include <format>
#include <print>

#include "server/base/text/quantities.hpp"
#include "server/cli/command.hpp"
#include "server/cli/progress.hpp"
#include "server/cli/scenario_options.hpp"
#include "server/mpi/job.hpp"
#include "server/recording/reader.hpp"
#include "server/report/report.hpp"
#include "server/simulation/scenario.hpp"

namespace gheart::cli {
namespace {

struct RunArguments {
  ScenarioOptions scenario;
  std::string directory;
  bool resume = false;
  bool no_images = false;
};

void print_run_summary(const v1::Summary& summary) {
  for (const std::string& warning : summary.warnings()) std::print(stderr, "Warning: {}\n", warning);
  std::string line = std::format("Simulated {:g} ms in {}: {:.1f}% activated", summary.simulated_ms(),
                                 format_seconds(summary.solve_seconds()), 100 * summary.activated_fraction());
  const v1::Reentry& reentry = summary.reentry();
  if (summary.activated_fraction() > 0 && !reentry.sustained())
    line += std::format(" within {:.1f} ms", summary.total_activation_ms());
  if (summary.ecg().has_qrs_ms()) line += std::format(", QRS {:.0f} ms", summary.ecg().qrs_ms());
  if (summary.ecg().has_qt_ms()) line += std::format(", QT {:.0f} ms", summary.ecg().qt_ms());
  if (reentry.detected()) line += reentry.sustained() ? ", sustained re-entry" : ", re-entry that ended";
  if (reentry.has_cycle_ms()) line += std::format(" with a cycle of {:.0f} ms", reentry.cycle_ms());
  std::print(stderr, "{}.\n", line);
}

void execute_with_progress(recording::Run& run) {
  const simulation::Simulation& simulation = run.get_simulation();
  const double duration_ms = simulation.get_scenario().duration_ms();
  for (const std::string& warning : run.get_warnings()) std::print(stderr, "Warning: {}\n", warning);
  const int rank_count = simulation.get_solver().get_rank_count();
  std::print(stderr, "Simulating {} cells at {:g} mm on {}{}, from {:g} to {:g} ms.\n",
             simulation.get_grid().get_cell_count(), simulation.get_grid().get_spacing_mm(),
             simulation.get_solver().get_device_name(),
             rank_count > 1 ? std::format(" in {} ranks", rank_count) : "", simulation.get_time_ms(),
             duration_ms);
  const StopSignalScope signals;
  ProgressBar bar;
  run.execute({.should_continue = [&](const simulation::Simulation& current) {
    bar.show(current.get_time_ms() / duration_ms,
             std::format("{:.0f} of {:g} ms, {} frames written", current.get_time_ms(), duration_ms,
                         run.get_frame_range().get_frame_count()));
    return !StopSignalScope::is_stop_requested();
  }});
  if (run.is_finished()) return;
  const bool has_checkpoints = recording::are_checkpoints_enabled(simulation.get_scenario().record());
  throw std::runtime_error(std::format("stopped at {:g} ms. {}", simulation.get_time_ms(),
                                       has_checkpoints
                                           ? "Run the same command with --resume to continue"
                                           : "Checkpoints are off, so --resume would start again"));
}

void run_scenario(const RunArguments& arguments, RankGroup* ranks) {
  // Exceeding the file size limit then fails with EFBIG, which is handled like a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  const v1::Scenario scenario =
      simulation::load_scenario(arguments.scenario.file, arguments.scenario.overrides);
  const recording::RunPaths paths{arguments.directory};
  simulation::SimulationOptions options = arguments.scenario.get_simulation_options();
  options.ranks = ranks;
  try {
    {
      recording::Run run(scenario, paths.root, {.simulation = options, .resume = arguments.resume});
      if (run.is_finished())
        std::print(stderr, "This run has finished already; a longer duration_ms would extend it.\n");
      else
        execute_with_progress(run);
    }
    const recording::RunReader reader(paths.root);
    print_run_summary(reader.read_summary().value_or(v1::Summary{}));
    if (!std::filesystem::exists(paths.get_report_path()))
      report::write_report(reader, {.include_3d_images = !arguments.no_images});
    std::print(stderr, "Report: {}\n", paths.get_report_path().string());
  } catch (const DiskFullError& error) {
    throw std::runtime_error(
        std::format("{}. Free disk space, then run the same command with --resume", error.what()));
  }
}

const Command kRunCommand("run", "Simulate a scenario, and record it in a directory", [](CLI::App& command) {
  const auto arguments = std::make_shared<RunArguments>();
  arguments->scenario.add_options(command);
  command.add_option("-o,--output", arguments->directory, "The run directory")->type_name("RUN")->required();
  command.add_flag("--resume", arguments->resume,
                   "Continue or extend the run in the directory, or start it if there is none");
  command.add_flag("--no-pictures", arguments->no_images, "Omit 3D images from the report");
  command.callback([arguments] {
    mpi::run_on_root_rank([&](RankGroup* ranks) {
      arguments->scenario.run_with_error_locations([&] { run_scenario(*arguments, ranks); });
    });
  });
});

}  // namespace
}  // namespace gheart::cli
