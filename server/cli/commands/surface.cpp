#include <algorithm>
#include <format>
#include <print>
#include <regex>

#include "server/base/atomic_file.hpp"
#include "server/cli/command.hpp"
#include "server/cli/scenario_options.hpp"
#include "server/export/mesh_files.hpp"
#include "server/io/image/image.hpp"
#include "server/recording/format/run_paths.hpp"
#include "server/render/view/view.hpp"
#include "server/report/surface_file.hpp"

namespace gheart::cli {
namespace {

struct SurfaceArguments {
  ScenarioOptions source;
  std::filesystem::path output;
  std::optional<double> iso;
  std::vector<int> labels;
  bool below = false;
  double smoothing_mm = 0;
  int frame = 0, component = 0;
  std::vector<std::string> maps;
};

/// The channel keeps the image's native grid, without downsampling.
render::Channel read_shape_channel(const SurfaceArguments& arguments) {
  if (recording::is_run_directory(arguments.source.file) || arguments.source.file.ends_with(".toml"))
    throw InputError("this command takes an image; `gheart export` makes surfaces of runs and scenarios");
  const io::Image image = io::read_image(arguments.source.file);
  for (const std::string& warning : image.warnings) std::print(stderr, "Warning: {}\n", warning);
  if (arguments.frame >= image.frame_count)
    throw InputError(std::format("--frame: must be from 0 to {}", image.frame_count - 1));
  if (arguments.component >= image.component_count)
    throw InputError(std::format("--component: must be from 0 to {}", image.component_count - 1));
  std::vector<float> values = image.extract_values(arguments.frame, arguments.component);
  for (const int label : arguments.labels)
    if (std::ranges::find(values, static_cast<float>(label)) == values.end())
      throw InputError(std::format("--label: no voxel is {}; `gheart info` lists the labels", label));
  if (!arguments.labels.empty())
    for (float& value : values)
      value = std::ranges::any_of(arguments.labels,
                                  [&](int label) { return value == static_cast<float>(label); });
  return {.name = "image",
          .values = std::make_shared<const std::vector<float>>(std::move(values)),
          .geometry = image.geometry};
}

report::VertexMap read_vertex_map(const std::string& name, const std::string& file) {
  const io::Image image = io::read_image(file);
  if (image.component_count > 1)
    throw InputError(std::format("--values {}: the image must have one component per voxel", name));
  return {{.name = name,
           .values = std::make_shared<const std::vector<float>>(image.extract_values()),
           .geometry = image.geometry,
           .is_overlay = true}};
}

void run_surface_command(const SurfaceArguments& arguments) {
  if (!arguments.iso && arguments.labels.empty())
    throw InputError("specify a threshold with --iso, or labels with --label");
  if (!std::isfinite(arguments.iso.value_or(0))) throw InputError("--iso: must be a finite number");
  std::vector<exporting::SlotField> columns;
  for (const std::string& map : arguments.maps) {
    // Mesh formats reserve these names for positions, normals and colours.
    static const std::regex kMapPattern("(?!(n?[xyz]|red|green|blue|Normals)=)[A-Za-z]\\w{0,39}=.+");
    const std::string name = map.substr(0, map.find('='));
    if (!std::regex_match(map, kMapPattern) ||
        std::ranges::count(columns, name, &exporting::SlotField::name) > 0)
      throw InputError("--values: expected NAME=IMAGE with a unique, unreserved NAME, such as activation");
    columns.push_back({name});
  }
  exporting::validate_attribute_capacity(arguments.output, columns);
  std::vector<report::VertexMap> maps;
  maps.reserve(columns.size());
  for (std::size_t i = 0; i < columns.size(); ++i)
    maps.push_back(read_vertex_map(columns[i].name, arguments.maps[i].substr(columns[i].name.size() + 1)));

  const render::Scene scene{.channels = {read_shape_channel(arguments)}};
  v1::Surface settings;
  settings.set_channel("image");
  settings.set_iso_value(arguments.iso.value_or(0.5));
  settings.set_below(arguments.below);
  settings.set_smoothing_mm(arguments.smoothing_mm);
  render::Cache cache(0);
  const simulation::SimulationOptions device = arguments.source.get_simulation_options();
  const meshing::Mesh mesh =
      render::extract_surface_mesh(scene, render::resolve_surface(settings, scene, "surface"), cache,
                                   {device.device, device.thread_count});
  make_directory(arguments.output.parent_path());
  report::write_surface(arguments.output, mesh, maps);
  std::print(stderr, "Wrote {} to {}.\n", report::describe_surface(mesh), arguments.output.string());
}

const Command kSurfaceCommand(
    "surface", "Write the closed surface of an image at a threshold", [](CLI::App& command) {
      const auto arguments = std::make_shared<SurfaceArguments>();
      command.add_option("IMAGE", arguments->source.file, "An image, or a directory of slices")->required();
      command
          .add_option("-o,--output", arguments->output,
                      std::format("A {} file", exporting::format_mesh_extensions()))
          ->type_name("FILE")
          ->required();
      CLI::Option* iso =
          command.add_option("--iso", arguments->iso, "Enclose values at or above this threshold");
      command.add_flag("--below", arguments->below, "Enclose values up to the threshold instead")->needs(iso);
      command.add_option("--label", arguments->labels, "Enclose these labels, as in 1,2")
          ->delimiter(',')
          ->allow_extra_args(false)
          ->excludes(iso);
      command
          .add_option("--smoothing-mm", arguments->smoothing_mm,
                      "Standard deviation of the blur applied before thresholding")
          ->check(CLI::Range(0.0, 5.0));
      command.add_option("--values", arguments->maps, "Store another image, such as a map, at the vertices")
          ->type_name("NAME=IMAGE")
          ->allow_extra_args(false);
      command.add_option("--frame", arguments->frame, "Frame index in a time series, from 0")
          ->check(CLI::NonNegativeNumber);
      command
          .add_option("--component", arguments->component,
                      "Component index in a multi-component image, from 0")
          ->check(CLI::NonNegativeNumber);
      arguments->source.add_device_options(command);
      command.callback([arguments] { run_surface_command(*arguments); });
    });

}  // namespace
}  // namespace gheart::cli
