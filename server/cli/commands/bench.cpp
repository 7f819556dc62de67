#include <malloc.h>
#include <unistd.h>

#include <chrono>
#include <cmath>
#include <format>
#include <fstream>
#include <print>

#include "kernels/core/parallel.hpp"
#include "kernels/monodomain/monodomain.hpp"
#include "kernels/monodomain/niederer.hpp"
#include "kernels/monodomain/self_check.hpp"
#include "kernels/simd/instruction_set.hpp"
#include "server/anatomy/model.hpp"
#include "server/cli/command.hpp"
#include "server/cli/scenario_options.hpp"
#include "server/simulation/scenario.hpp"
#include "server/simulation/simulation.hpp"

namespace gheart::cli {
namespace {

constexpr double kBenchStepMs = 0.02, kBenchSpacingMm = 0.2;

struct BenchArguments {
  std::vector<std::string> workloads{"slab", "turning", "block", "beat", "eikonal"};
  std::string model = "tp06";
  double cell_count = 0;
  ScenarioOptions scenario;
  bool json = false;
};

struct BenchmarkResult {
  std::string device;
  std::int64_t cell_count;
  double simulated_ms, setup_seconds, solve_seconds, memory_bytes;
};

double get_resident_bytes() {
  malloc_trim(0);
  double mapped_pages = 0, resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * static_cast<double>(sysconf(_SC_PAGESIZE));
}

/// `make_solver` returns a `Solver` or a `Simulation`. The first macro step page-faults new memory, so it
/// counts as set-up.
template <class Factory>
BenchmarkResult measure_run(const Factory& make_solver, std::int64_t cell_count, double duration_ms) {
  using Clock = std::chrono::steady_clock;
  const double bytes_before = get_resident_bytes();
  const Clock::time_point start = Clock::now();
  const auto run = make_solver();
  run->advance_to(kBenchStepMs);
  const double warmup_ms = run->get_time_ms();
  const Clock::time_point warmup_end = Clock::now();
  run->advance_to(warmup_ms + duration_ms);
  const std::chrono::duration<double> setup = warmup_end - start, solve = Clock::now() - warmup_end;
  return {"",
          cell_count,
          run->get_time_ms() - warmup_ms,
          setup.count(),
          solve.count(),
          get_resident_bytes() - bytes_before};
}

BenchmarkResult measure_fixed_steps(const Tissue& tissue, const simulation::SimulationOptions& options,
                                    double duration_ms) {
  return measure_run(
      [&] {
        auto solver = std::make_unique<MonodomainSolver>(
            tissue, SolverOptions{kBenchStepMs, false, false, options.device, options.thread_count});
        solver->add_stimulus(niederer::make_corner_stimulus(*tissue.grid));
        return solver;
      },
      tissue.grid->get_cell_count(), duration_ms);
}

BenchmarkResult measure_workload(const std::string& workload, const BenchArguments& arguments) {
  simulation::SimulationOptions options = arguments.scenario.get_simulation_options();
  const bool on_gpu = resolve_monodomain_device(options.device) == Device::kCuda;
  BenchmarkResult result;
  if (workload == "beat" || workload == "eikonal") {
    ScenarioOptions scenario_options = arguments.scenario;
    if (workload == "eikonal")
      scenario_options.overrides.insert(scenario_options.overrides.begin(),
                                        {"solver.method=eikonal", "ecg.enabled=false", "duration_ms=200"});
    const v1::Scenario scenario =
        scenario_options.file.empty()
            ? simulation::parse_scenario(
                  "duration_ms = 1000\n[anatomy]\nbuiltin = 'heart'\nspacing_mm = 0.5\n", "bench",
                  scenario_options.overrides)
            : simulation::load_scenario(scenario_options.file, scenario_options.overrides);
    options.anatomy = simulation::build_anatomy(scenario, options);
    result = measure_run([&] { return std::make_unique<simulation::Simulation>(scenario, options); },
                         options.anatomy->get_grid()->get_cell_count(), scenario.duration_ms());
  } else if (workload == "block") {
    const double cell_count = arguments.cell_count > 0 ? arguments.cell_count
                              : on_gpu                 ? 1e7
                                                       : 1e6,
                 side_mm = (std::cbrt(cell_count) - 1) * kBenchSpacingMm;
    const Tissue tissue =
        niederer::make_slab(kBenchSpacingMm, {side_mm, side_mm, side_mm}, 0, arguments.model);
    result =
        measure_fixed_steps(tissue, options, on_gpu ? 20 : std::min(50.0, 3e8 / cell_count * kBenchStepMs));
  } else {
    result = measure_fixed_steps(niederer::make_slab(kBenchSpacingMm, niederer::kSizeMm,
                                                     workload == "turning" ? 120 : 0, arguments.model),
                                 options, 50);
  }
  result.device =
      on_gpu ? "cuda"
             : std::format("{} x {}", resolve_thread_count(options.thread_count), get_instruction_set_name());
  return result;
}

void run_benchmarks(const BenchArguments& arguments) {
  if (!arguments.json)
    std::print("{:8} {:12} {:>9} {:>9} {:>9} {:>13} {:>13}\n", "work", "device", "cells", "set-up s",
               "solve s", "ns/cell-step", "cell-steps/s");
  for (const std::string& workload : arguments.workloads) {
    const BenchmarkResult result = measure_workload(workload, arguments);
    const double cell_count = static_cast<double>(result.cell_count),
                 ns_per_cell_step =
                     1e9 * result.solve_seconds / (cell_count * result.simulated_ms / kBenchStepMs);
    if (arguments.json) {
      std::print(
          R"({{"work": "{}", "device": "{}", "cells": {}, "setup_seconds": {:.4g}, "solve_seconds": {:.4g}, )"
          R"("ns_per_cell_step": {:.4g}, "host_bytes_per_cell": {:.0f}}})"
          "\n",
          workload, result.device, result.cell_count, result.setup_seconds, result.solve_seconds,
          ns_per_cell_step, result.memory_bytes / cell_count);
    } else {
      std::print("{:8} {:12} {:>9} {:>9.2f} {:>9.3f} {:>13.3g} {:>13.2e}\n", workload, result.device,
                 result.cell_count, result.setup_seconds, result.solve_seconds, ns_per_cell_step,
                 1e9 / ns_per_cell_step);
    }
    std::fflush(stdout);
  }
}

const Command kBenchCommand("bench", "Benchmark the solver", [](CLI::App& command) {
  const auto arguments = std::make_shared<BenchArguments>();
  command.footer("A cell-step is one cell over 0.02 ms, whatever steps the solver takes.");
  command
      .add_option(
          "--work", arguments->workloads,
          "slab: the Niederer slab at fixed steps; turning: the same with turning fibres; block: a cube; "
          "beat: 1000 ms of the built-in heart at 0.5 mm with defaults, or the scenario given; eikonal: its "
          "first 200 ms by that method, with no ECG")
      ->check(CLI::IsMember(arguments->workloads));
  command.add_option("--model", arguments->model, "The cell model of the slabs and the cube");
  command.add_option("--cells", arguments->cell_count, "Cell count of the cube")->check(CLI::Range(1e3, 1e9));
  command.add_flag("--json", arguments->json, "Print one JSON object per line");
  arguments->scenario.add_options(command);
  command.get_option("SCENARIO")->required(false);
  command.callback([arguments] { run_benchmarks(*arguments); });
});

}  // namespace
}  // namespace gheart::cli
