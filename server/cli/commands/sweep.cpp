#include "server/sweep/sweep.hpp"

#include <algorithm>
#include <csignal>
#include <format>
#include <print>
#include <sstream>

#include "server/base/join.hpp"
#include "server/base/text/quantities.hpp"
#include "server/cli/command.hpp"
#include "server/cli/progress.hpp"
#include "server/cli/scenario_options.hpp"
#include "server/mpi/job.hpp"
#include "server/report/report.hpp"
#include "server/sweep/results.hpp"

namespace gheart::cli {
namespace {

struct SweepArguments {
  ScenarioOptions sweep;
  std::filesystem::path directory;
  std::string part;
  bool dry_run = false;
};

void print_sweep_estimate(const sweep::SweepPlan& plan, const simulation::SimulationOptions& options) {
  const sweep::SweepEstimate estimate = sweep::estimate_sweep(plan, options);
  std::print("Cases        {}, over {}\n", plan.cases.size(), join(plan.columns, " x "));
  std::print("Simulated    at most {:.0f} ms; {} shared beginnings save {:.0f} ms\n", estimate.simulated_ms,
             plan.shared_prefixes.size(), estimate.unshared_ms - estimate.simulated_ms);
  std::print("Time         about {:.2g} hours ({}) on {}, if no case ends early\n",
             estimate.total.seconds / 3600, format_seconds(estimate.total.seconds), estimate.total.device);
  std::print("Memory       {}\n", format_bytes(estimate.total.memory_bytes));
  std::print("Disk         about {}\n", format_bytes(estimate.total.disk_bytes));
  if (!estimate.problems.empty())
    throw InputError(std::format("these cases would fail:\n  {}", join(estimate.problems, "\n  ")));
}

/// Returns this command's part of the sweep, before it is subdivided among MPI ranks.
sweep::SweepPart resolve_sweep_part(const std::string& part_option) {
  if (part_option.empty()) {
    const mpi::Worker task = mpi::get_array_task();
    return {task.index, task.count};
  }
  int part_number = 0, part_count = 0;
  char slash = 0;
  std::istringstream text(part_option);
  if (!(text >> part_number >> slash >> part_count) || !text.eof() || slash != '/' || part_number < 1 ||
      part_number > part_count || part_count > sweep::kMaxSweepCases)
    throw InputError("--part takes I/N, as in 2/8, with I from 1 to N and N up to 10000");
  return {part_number - 1, part_count};
}

v1::SweepResults run_sweep_with_progress(const sweep::SweepPlan& plan, const SweepArguments& arguments,
                                         sweep::SweepPart part, bool shows_bar) {
  const StopSignalScope signals;
  ProgressBar bar;
  const auto should_continue = [&](double fraction, int index) {
    if (shows_bar) bar.show(fraction, std::format("case {} of {}", index + 1, plan.cases.size()));
    return !StopSignalScope::is_stop_requested();
  };
  const auto on_case = [&](const v1::SweepCase& row) {
    bar.clear();
    const std::string detail = row.measures().contains("cycle_ms")
                                   ? std::format(", cycle {:.0f} ms", row.measures().at("cycle_ms"))
                               : row.error().empty() ? ""
                                                     : ": " + row.error();
    std::print(stderr, "{}: {}{}\n", join(row.values(), ", "), row.outcome(), detail);
  };
  try {
    return sweep::run_sweep(plan, arguments.directory, arguments.sweep.get_simulation_options(),
                            {should_continue, on_case}, part);
  } catch (const DiskFullError& error) {
    throw std::runtime_error(
        std::format("{}. Free disk space, then run the same command again", error.what()));
  }
}

void run_sweep_command(const SweepArguments& arguments) {
  std::signal(SIGXFSZ, SIG_IGN);
  const sweep::SweepPlan plan = sweep::plan_sweep(arguments.sweep.file, arguments.sweep.overrides);
  if (arguments.dry_run) return print_sweep_estimate(plan, arguments.sweep.get_simulation_options());
  if (arguments.directory.empty()) throw InputError("specify an output directory with -o, or --dry-run");
  const sweep::SweepPart part = resolve_sweep_part(arguments.part);
  v1::SweepResults results;
  const bool is_first_rank = mpi::run_on_all_ranks([&](mpi::Worker rank) {
    results = run_sweep_with_progress(
        plan, arguments, {part.index * rank.count + rank.index, part.count * rank.count}, rank.index == 0);
    if (rank.count > 1) results.Clear();
  });
  if (!is_first_rank) return;
  if (results.cases().empty()) results = sweep::read_sweep(plan, arguments.directory);
  const auto count_cases = [&](const char* outcome, bool in_this_part = true) {
    int case_count = 0;
    for (int index = 0; index < results.cases_size(); ++index)
      case_count += results.cases(index).outcome() == outcome &&
                            part.contains_case(index, plan.cases.size()) == in_this_part
                        ? 1
                        : 0;
    return case_count;
  };
  if (const int pending_count = count_cases(sweep::kPending, false); pending_count > 0) {
    std::print(stderr,
               "This is part {} of {}. The others have {} cases to go; the last to end writes the report.\n",
               part.index + 1, part.count, pending_count);
  } else {
    sweep::write_sweep_file(arguments.directory / "report.html", report::format_sweep_report(results), part);
    std::print(stderr, "Table:  {}\nReport: {}\n", (arguments.directory / "results.csv").string(),
               (arguments.directory / "report.html").string());
  }
  if (count_cases(sweep::kPending) > 0)
    throw std::runtime_error(std::format("stopped with {} cases pending. Run the same command to continue",
                                         count_cases(sweep::kPending)));
  if (count_cases(sweep::kFailed) > 0)
    throw std::runtime_error(
        std::format("{} of {} cases failed", count_cases(sweep::kFailed), results.cases_size()));
}

const Command kSweepCommand(
    "sweep", "Run a grid of settings or a table of patients, and tabulate the results",
    [](CLI::App& command) {
      const auto arguments = std::make_shared<SweepArguments>();
      arguments->sweep.add_options(command, "SWEEP");
      command
          .add_option("-o,--output", arguments->directory,
                      "The sweep directory. An existing sweep in it is resumed")
          ->type_name("DIRECTORY");
      command
          .add_option("--part", arguments->part,
                      "Run only this part of the cases. Slurm job array tasks select theirs automatically")
          ->type_name("I/N");
      command.add_flag("--dry-run", arguments->dry_run,
                       "Check the cases, and estimate their total time and disk space");
      command.callback([arguments] { run_sweep_command(*arguments); });
    });

}  // namespace
}  // namespace gheart::cli
