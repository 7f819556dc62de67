#include <algorithm>
#include <cmath>
#include <print>

#include "server/cli/command.hpp"
#include "server/cli/scenario_options.hpp"
#include "server/export/surface_map_file.hpp"

namespace gheart::cli {
namespace {

struct ActivateArguments {
  std::filesystem::path mesh, output;
  std::vector<std::array<double, 3>> sources_mm;
  simulation::SurfaceQuery query;
  ScenarioOptions device_options;
};

void activate_surface(ActivateArguments arguments) {
  exporting::validate_surface_map_path(arguments.output);
  for (const auto& [x, y, z] : arguments.sources_mm) arguments.query.sources_mm.emplace_back(x, y, z);
  arguments.query.device = arguments.device_options.get_simulation_options().device;
  arguments.query.thread_count = arguments.device_options.thread_count;
  const simulation::SurfaceMap map = simulation::compute_surface_activation(arguments.mesh, arguments.query);
  exporting::write_surface_map(arguments.output, map);

  float max_activation_ms = 0;
  for (const float time_ms : map.activation_ms) max_activation_ms = std::fmax(max_activation_ms, time_ms);
  const auto unreached_count =
      std::ranges::count_if(map.activation_ms, [](float time_ms) { return std::isnan(time_ms); });
  if (unreached_count > 0)
    std::print(stderr, "Warning: {} points are not connected to a source, so they have no activation time.\n",
               unreached_count);
  std::print(stderr, "Activated {} points within {:.1f} ms, {}.\n",
             std::ssize(map.activation_ms) - unreached_count, max_activation_ms,
             map.is_anisotropic ? "following the file's fibres" : "alike in all directions");
}

const Command kActivateCommand(
    "activate", "Compute activation times on a triangulated surface", [](CLI::App& command) {
      const auto arguments = std::make_shared<ActivateArguments>();
      command.add_option("MESH", arguments->mesh, "A surface, open or closed")->required();
      command
          .add_option("-o,--output", arguments->output,
                      "A .vtp, .ply, .obj or .glb file with per-vertex activation times")
          ->type_name("FILE")
          ->required();
      command.add_option("--source", arguments->sources_mm, "Source position in mm (LPS); repeatable")
          ->type_name("X,Y,Z")
          ->delimiter(',')
          ->allow_extra_args(false)
          ->required();
      command
          .add_option(
              "--velocity", arguments->query.velocity_m_per_s,
              "In m/s, along and across the file's fibres, or one for all directions; by default 0.65,0.4")
          ->type_name("V[,V]")
          ->delimiter(',')
          ->allow_extra_args(false);
      command.add_option("--units", arguments->query.units,
                         "Length unit of MESH: um, mm, cm or m; the default depends on its format");
      arguments->device_options.add_device_options(command);
      command.callback([arguments] { activate_surface(*arguments); });
    });

}  // namespace
}  // namespace gheart::cli
