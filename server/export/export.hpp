#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "server/export/fields.hpp"
#include "server/recording/reader.hpp"

namespace gheart::exporting {

struct ExportOptions {
  /// The extension selects the format: .vti, .vtu, .nii, .nii.gz, .nrrd or a mesh format. .pvd, or a number
  /// pattern as in voltage-%04d.nrrd, selects a series of frames.
  std::filesystem::path output;
  /// Field names, or the groups "frames", "maps" and "anatomy". The default is the frame fields for a series,
  /// all fields for a VTK file, and the activation map for other images.
  std::vector<std::string> fields;
  /// The frame time for a single file; by default the last frame.
  std::optional<double> time_ms;
  double from_ms = 0;
  double to_ms = 1e300;
  std::int64_t stride = 1;
  /// The file format of a .pvd series: "vtu", "vti" or "vtp".
  std::string series_format = "vtu";
  /// For meshes: the field of the isosurface, or empty for the tissue boundary.
  std::string surface_field;
  /// Extracts and writes one mesh, given the isosurface field or null. Returns false to omit an empty mesh
  /// from a series.
  std::function<bool(const std::filesystem::path&, const SlotField*, const std::vector<SlotField>&)>
      write_surface;
  /// Resample images onto the input image's grid instead of the solver's.
  bool use_input_grid = false;
  /// Called after each file of a series with the completed fraction.
  std::function<void(double)> on_progress;
};

struct ExportResult {
  std::vector<std::string> fields;
  std::int64_t file_count = 0;
  /// One message per corrupt frame that was omitted from a series.
  std::vector<std::string> corruption_errors;
};

bool is_series(const ExportOptions& options);
bool is_surface(const ExportOptions& options);

/// If `run` is null, only anatomy fields are available. No output contains file names or header text from the
/// input.
ExportResult export_fields(const anatomy::Model& model, const recording::RunReader* run,
                           const ExportOptions& options);

}  // namespace gheart::exporting
