#include "server/recording/results.hpp"

#include <array>
#include <cmath>
#include <format>
#include <iterator>

#include "kernels/core/parallel.hpp"
#include "server/base/atomic_file.hpp"
#include "server/base/decimal.hpp"
#include "server/base/text/csv.hpp"
#include "server/base/text/proto_json.hpp"
#include "server/recording/format/dense.hpp"
#include "server/recording/format/records.hpp"

namespace gheart::recording {
namespace {

namespace fs = std::filesystem;
using simulation::MapKind;

void write_filament_table(const fs::path& path, const simulation::Simulation& simulation) {
  std::string text = "time_ms,x_mm,y_mm,z_mm,length_mm\n";
  for (const v1::FilamentSet& set : simulation.get_filaments())
    for (const v1::Filament& filament : set.filaments())
      text += std::format("{:.12g},{:.3f},{:.3f},{:.3f},{:.3f}\n", set.time_ms(), filament.center_mm().x(),
                          filament.center_mm().y(), filament.center_mm().z(), filament.length_mm());
  write_file(path, text, AtomicFile::Flush::kImmediate);
}

void write_map_image(const fs::path& path, const BrickGrid& grid, const std::vector<float>& values) {
  write_field_image(path, grid, values, compute_image_geometry(grid));
}

/// Compression dominates the cost, so the images are written in parallel.
void write_final_map_images(const RunPaths& paths, const simulation::Simulation& simulation) {
  constexpr std::array kMaps{MapKind::kActivation, MapKind::kApd90};
  const std::array values{simulation.compute_map(kMaps[0]), simulation.compute_map(kMaps[1])};
  parallel_for(std::ssize(kMaps), 0, [&](std::int64_t i) {
    write_map_image(paths.root / std::format("{}.nii.gz", get_map_name(kMaps[i])), simulation.get_grid(),
                    values[i]);
  });
}

}  // namespace

std::string format_trace_csv(const v1::Traces& traces,
                             const google::protobuf::RepeatedPtrField<v1::Traces::Series>& columns) {
  std::string text = "time_ms";
  for (const auto& column : columns) text += "," + escape_csv_field(column.name());
  text += '\n';
  for (int row = 0; row < traces.time_ms_size(); ++row) {
    std::format_to(std::back_inserter(text), "{:.12g}", traces.time_ms(row));
    for (const auto& column : columns) {
      text += ',';
      if (!std::isnan(column.values_mv(row))) text += format_decimal(column.values_mv(row));
    }
    text += '\n';
  }
  return text;
}

void write_trace_tables(const RunPaths& paths, const v1::Traces& traces) {
  const auto write_table = [&](const char* name, const auto& columns) {
    write_file(paths.root / name, format_trace_csv(traces, columns), AtomicFile::Flush::kImmediate);
  };
  write_table("probes.csv", traces.probes());
  if (!traces.ecg().empty()) write_table("ecg.csv", traces.ecg());
  if (!traces.electrograms().empty()) write_table("electrograms.csv", traces.electrograms());
}

void write_beat_maps(const RunPaths& paths, const simulation::Simulation& simulation, int beat_index) {
  make_directory(paths.get_beats_directory());
  for (const MapName& entry : kMapNames) {
    const fs::path path =
        paths.get_beats_directory() / std::format("{}-{:04}.nii.gz", entry.name, beat_index + 1);
    if (entry.map != MapKind::kRegions)
      write_map_image(path, simulation.get_grid(), simulation.compute_map(entry.map));
  }
}

void write_results(const RunPaths& paths, const simulation::Simulation& simulation,
                   const std::vector<std::string>& warnings) {
  // An existing report is now stale. Callers regenerate a missing report.
  fs::remove(paths.get_report_path());
  v1::RunResults results;
  v1::Summary& summary = *results.mutable_summary() = simulation.compute_summary();
  for (const std::string& warning : warnings) summary.add_warnings(warning);
  *results.mutable_filaments() = simulation.get_filaments();

  write_trace_tables(paths, simulation.get_traces());
  if (!results.filaments().empty()) write_filament_table(paths.root / "filaments.csv", simulation);
  write_final_map_images(paths, simulation);
  write_maps(paths.get_maps_path(), simulation);
  if (simulation.get_scenario().record().beat_maps() && !summary.beats().empty())
    write_beat_maps(paths, simulation, summary.beats_size() - 1);
  write_message(paths.get_results_path(), results.SerializeAsString());
  write_file(paths.get_summary_path(), to_json(summary), AtomicFile::Flush::kImmediate);
}

}  // namespace gheart::recording
