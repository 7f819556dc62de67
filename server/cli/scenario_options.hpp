#pragma once

#include <CLI/CLI.hpp>

#include <cstdlib>
#include <functional>
#include <string>
#include <vector>

#include "kernels/core/thread_budget.hpp"
#include "server/cli/device_option.hpp"
#include "server/simulation/scenario.hpp"
#include "server/simulation/simulation.hpp"

namespace gheart::cli {

/// The options of the commands that read a scenario.
struct ScenarioOptions {
  std::string file;
  std::vector<std::string> overrides;
  int thread_count = 0;
  Device device = Device::kAuto;

  void add_file_options(CLI::App& command, const std::string& name, const std::string& help) {
    command.add_option(name, file, help)->required();
    command.add_option("--set", overrides, "Override a setting, as in anatomy.spacing_mm=0.7")
        ->type_name("KEY=VALUE")
        ->allow_extra_args(false);
  }

  void add_options(CLI::App& command, const std::string& name = "SCENARIO") {
    add_file_options(command, name, "A TOML file");
    add_device_options(command);
  }

  void add_device_options(CLI::App& command) {
    command
        .add_option_function<int>(
            "--threads", [this](int count) { set_thread_count(count); },
            "Thread count; by default one per core")
        ->check(CLI::Range(0, 1024));
    add_device_option(command, device, "auto selects a GPU if one is available");
  }

  /// Also limits the rest of the process. Call before any other thread starts.
  void set_thread_count(int count) {
    thread_count = count;
    set_thread_budget(count);
    // Mesa's software rasteriser starts one thread per core unless this variable is set.
    if (count > 0) setenv("LP_NUM_THREADS", std::to_string(count).c_str(), 0);
  }

  simulation::SimulationOptions get_simulation_options() const {
    return {.device = device, .thread_count = thread_count};
  }

  /// Calls `action`, and adds the file name and line number to any SettingError.
  void run_with_error_locations(const std::function<void()>& action) const {
    try {
      action();
    } catch (const settings::SettingError& error) {
      throw simulation::add_source_location(error, file);
    }
  }
};

}  // namespace gheart::cli
