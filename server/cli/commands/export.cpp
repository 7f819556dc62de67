#include "server/export/export.hpp"

#include <format>
#include <print>

#include "server/anatomy/model.hpp"
#include "server/base/join.hpp"
#include "server/cli/command.hpp"
#include "server/cli/progress.hpp"
#include "server/cli/scenario_options.hpp"
#include "server/export/mesh_files.hpp"
#include "server/recording/run.hpp"
#include "server/render/view/view.hpp"
#include "server/report/report.hpp"
#include "server/report/surface_file.hpp"
#include "server/scenes/heart_scenes.hpp"
#include "server/simulation/scenario.hpp"

namespace gheart::cli {
namespace {

struct ExportArguments {
  ScenarioOptions source;
  exporting::ExportOptions options;
  std::optional<double> iso;
  bool below = false;
  std::optional<double> smoothing_mm;
};

/// Extracts and writes isosurface meshes from the exporter's fields.
class SurfaceWriter {
 public:
  SurfaceWriter(std::shared_ptr<const anatomy::Model> model, const ExportArguments& arguments)
      : grid_(model->get_grid()),
        scene_(scenes::HeartSceneBuilder(std::move(model), {}, false).make_scene()),
        arguments_(arguments) {}

  bool write(const std::filesystem::path& path, const exporting::SlotField* shape,
             const std::vector<exporting::SlotField>& fields) {
    exporting::validate_attribute_capacity(path, fields);
    std::vector<report::VertexMap> maps;
    maps.reserve(fields.size());
    for (const exporting::SlotField& field : fields)
      maps.push_back({make_channel(field), {field.component_count, !exporting::can_be_averaged(field)}});
    try {
      const meshing::Mesh mesh =
          shape != nullptr ? extract_mesh(*shape, *arguments_.iso)
                           : extract_mesh({"tissue", 1, std::vector<float>(grid_->get_slot_count(), 1)}, 0.5);
      report::write_surface(path, mesh, maps);
      description = report::describe_surface(mesh);
    } catch (const render::EmptySurfaceError&) {
      if (!exporting::is_series(arguments_.options)) throw;
      return false;
    }
    return true;
  }

  /// Describes the most recently written mesh.
  std::string description;

 private:
  render::Channel make_channel(const exporting::SlotField& field) const {
    const auto values = std::make_shared<const std::vector<float>>(field.values);
    if (field.name == "voltage") return render::make_voltage_channel(grid_, values);
    return {.name = field.name, .values = values, .grid = grid_, .is_overlay = true};
  }

  meshing::Mesh extract_mesh(const exporting::SlotField& field, double iso) {
    if (field.component_count > 1) throw InputError(std::format("--surface: '{}' is a vector", field.name));
    render::Scene scene = scene_;
    scene.channels.push_back(make_channel(field));
    v1::Surface settings;
    settings.set_channel(field.name);
    settings.set_iso_value(iso);
    settings.set_below(arguments_.below);
    settings.set_smoothing_mm(arguments_.smoothing_mm.value_or(0));
    meshing::Mesh mesh = render::extract_surface_mesh(
        scene, render::resolve_surface(settings, scene, "surface"), cache_, {arguments_.source.device});
    cache_.trim();
    return mesh;
  }

  std::shared_ptr<const BrickGrid> grid_;
  render::Scene scene_;
  const ExportArguments& arguments_;
  render::Cache cache_{std::int64_t{1} << 29};
};

void export_source(ExportArguments arguments) {
  exporting::ExportOptions& options = arguments.options;
  std::optional<recording::RunReader> run;
  if (std::filesystem::is_directory(arguments.source.file)) run.emplace(arguments.source.file);
  if (options.output.extension() == ".html") {
    if (!run) throw InputError("a report needs a run, but SOURCE is not a directory");
    return write_file(options.output, report::format_run_report(*run));
  }
  if (run && !arguments.source.overrides.empty())
    throw InputError("--set applies only to a scenario, but SOURCE is a run");
  const auto model = run ? run->get_anatomy()
                         : recording::load_scenario_anatomy(
                               simulation::load_scenario(arguments.source.file, arguments.source.overrides));
  ProgressBar bar;
  options.on_progress = [&](double fraction) { bar.show(fraction, "of the frames"); };
  std::optional<SurfaceWriter> surfaces;
  if (exporting::is_surface(options))
    options.write_surface = std::bind_front(&SurfaceWriter::write, &surfaces.emplace(model, arguments));
  else if (arguments.iso || arguments.smoothing_mm)
    throw InputError(std::format("a surface needs an output extension of {}, or --format vtp",
                                 exporting::format_mesh_extensions()));
  const exporting::ExportResult result = exporting::export_fields(*model, run ? &*run : nullptr, options);
  bar.clear();
  std::string contents = std::format("{}", join(result.fields, ", "));
  if (surfaces)
    contents = (result.file_count > 1 ? "surfaces" : surfaces->description) +
               (contents.empty() ? "" : ", and " + contents + ",");
  std::print(stderr, "Wrote {} to {}{}.\n", contents, options.output.string(),
             result.file_count > 1 ? std::format(", in {} files", result.file_count) : "");
  if (!result.corruption_errors.empty())
    throw std::runtime_error(
        std::format("corrupt frames were skipped:\n  {}", join(result.corruption_errors, "\n  ")));
}

const Command kExportCommand(
    "export", "Write a run, or a scenario's anatomy, for ParaView or 3D Slicer", [](CLI::App& command) {
      const auto arguments = std::make_shared<ExportArguments>();
      exporting::ExportOptions& options = arguments->options;
      arguments->source.add_file_options(command, "SOURCE", "A run directory, or a scenario file");
      command
          .add_option("-o,--output", options.output,
                      "One .vtu, .vti, .nii, .nii.gz or .nrrd file; a surface, as .stl, .ply, .obj, .vtp, "
                      ".glb or .gltf; "
                      "a series, as .pvd or like v-%04d.nrrd; or the report, as .html")
          ->type_name("FILE")
          ->required();
      command
          .add_option("--fields", options.fields,
                      "Such as voltage, activation, apd90 and fibre; or the groups frames, maps and anatomy")
          ->delimiter(',')
          ->allow_extra_args(false);
      command.add_option("--time-ms", options.time_ms, "Frame time for a single file; by default the last");
      command.add_option("--from-ms", options.from_ms, "The start of a series");
      command.add_option("--to-ms", options.to_ms, "The end of a series");
      command.add_option("--stride", options.stride, "Take every nth frame")
          ->check(CLI::Range(1, 1000000000));
      command.add_option("--format", options.series_format, "File format of a .pvd series; by default vtu")
          ->check(CLI::IsMember({"vtu", "vti", "vtp"}));
      command.add_flag("--input-grid", options.use_input_grid,
                       "Resample onto the input image's grid instead of the solver's");
      CLI::Option* surface = command.add_option("--surface", options.surface_field,
                                                "Field for the isosurface; by default the tissue boundary");
      surface->needs(command.add_option("--iso", arguments->iso, "Enclose values at or above this threshold")
                         ->needs(surface));
      command.add_flag("--below", arguments->below, "Enclose values up to the threshold instead")
          ->needs(surface);
      command
          .add_option("--smoothing-mm", arguments->smoothing_mm,
                      "Standard deviation of the blur applied before thresholding")
          ->check(CLI::Range(0.0, 5.0));
      add_device_option(command, arguments->source.device, "Device that extracts surfaces");
      command.callback(
          [arguments] { arguments->source.run_with_error_locations([&] { export_source(*arguments); }); });
    });

}  // namespace
}  // namespace gheart::cli
