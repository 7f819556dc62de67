#include <optional>
#include <print>

#include "server/anatomy/model.hpp"
#include "server/base/join.hpp"
#include "server/base/text/quantities.hpp"
#include "server/cli/command.hpp"
#include "server/cli/scenario_options.hpp"
#include "server/recording/estimate.hpp"
#include "server/recording/inputs.hpp"
#include "server/report/report.hpp"
#include "server/simulation/scenario.hpp"

namespace gheart::cli {
namespace {

namespace fs = std::filesystem;

struct CheckArguments {
  ScenarioOptions scenario;
  fs::path preview;
  bool no_preview = false;
};

void write_preview(const CheckArguments& arguments, const std::shared_ptr<const anatomy::Model>& model) {
  const bool is_explicit_path = !arguments.preview.empty();
  const fs::path path =
      is_explicit_path ? arguments.preview : fs::path(arguments.scenario.file).stem().concat("-preview.png");
  try {
    write_file(path, report::render_preview_png(model));
    std::print("Preview      {}\n", path.string());
  } catch (const InputError& error) {
    // An unwritable working directory does not make the scenario invalid.
    if (is_explicit_path) throw;
    std::print(stderr, "Warning: no preview: {}\n", error.what());
  }
}

void check_scenario(const CheckArguments& arguments) {
  const v1::Scenario scenario =
      simulation::load_scenario(arguments.scenario.file, arguments.scenario.overrides);
  const simulation::SimulationOptions options = arguments.scenario.get_simulation_options();
  const auto model = recording::load_scenario_anatomy(scenario, options);
  double from_ms = 0;
  if (scenario.has_start()) {
    const recording::StartPoint start = recording::find_start_point(scenario.start());
    recording::validate_start_point(scenario, start, *model);
    from_ms = start.time_ms;
  }
  const std::vector<std::string> warnings = simulation::validate_scenario(scenario, model);
  const recording::ResourceEstimate estimate =
      recording::ResourceEstimator({.simulation = options}).estimate_resources(scenario, model, from_ms);

  const BrickGrid& grid = *model->get_grid();
  std::print("The scenario is valid.\n\n{}\n", anatomy::format_model_report(*model));
  std::print("Size         {} cells at {:g} mm, in a grid of {}\n", grid.get_cell_count(),
             grid.get_spacing_mm(), join(grid.get_dims(), " x "));
  std::print("Memory       {}\n", format_bytes(estimate.memory_bytes));
  std::print("Disk         about {}\n", format_bytes(estimate.disk_bytes));
  std::print("Time         about {} for {:g} ms, on {}\n", format_seconds(estimate.seconds),
             scenario.duration_ms() - from_ms, estimate.device);
  if (!arguments.no_preview) write_preview(arguments, model);
  std::fflush(stdout);
  for (const std::string& warning : warnings) std::print(stderr, "Warning: {}\n", warning);
}

const Command kCheckCommand(
    "check", "Validate a scenario, and estimate its time, memory and disk usage", [](CLI::App& command) {
      const auto arguments = std::make_shared<CheckArguments>();
      arguments->scenario.add_options(command);
      command
          .add_option("-o,--preview", arguments->preview,
                      "Preview image of the model; by default ./SCENARIO-preview.png")
          ->type_name("FILE.png")
          ->check([](const std::string& name) { return name.ends_with(".png") ? "" : "must end in .png"; });
      command.add_flag("--no-preview", arguments->no_preview, "Write no preview image");
      command.callback(
          [arguments] { arguments->scenario.run_with_error_locations([&] { check_scenario(*arguments); }); });
    });

}  // namespace
}  // namespace gheart::cli
