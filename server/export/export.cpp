#include "server/export/export.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "kernels/core/error.hpp"
#include "server/anatomy/model.hpp"
#include "server/base/join.hpp"
#include "server/base/text/encoding.hpp"
#include "server/export/fields.hpp"
#include "server/export/mesh_files.hpp"
#include "server/export/vtk_files.hpp"
#include "server/recording/format/dense.hpp"
#include "server/recording/overwrite_guard.hpp"

namespace gheart::exporting {
namespace {

namespace fs = std::filesystem;
using FieldNames = std::vector<std::string>;

enum class ExportFormat { kVti, kVtu, kNifti, kNrrd, kSurface };

ExportFormat select_export_format(const ExportOptions& options) {
  const std::string name = options.output.filename();
  if (is_surface(options)) return ExportFormat::kSurface;
  if (name.ends_with(".pvd")) return options.series_format == "vti" ? ExportFormat::kVti : ExportFormat::kVtu;
  if (name.ends_with(".vti")) return ExportFormat::kVti;
  if (name.ends_with(".vtu")) return ExportFormat::kVtu;
  if (name.ends_with(".nii") || name.ends_with(".nii.gz")) return ExportFormat::kNifti;
  if (name.ends_with(".nrrd")) return ExportFormat::kNrrd;
  throw InputError(
      std::format("the output's extension must be .vtu, .vti, .pvd, .nii, .nii.gz, .nrrd, .html, {}",
                  format_mesh_extensions()));
}

class Exporter {
 public:
  Exporter(const anatomy::Model& model, const recording::RunReader* run, const ExportOptions& options)
      : model_(model),
        grid_(*model.get_grid()),
        run_(run),
        options_(options),
        format_(select_export_format(options)),
        is_series_(is_series(options)),
        frame_names_(run != nullptr ? list_frame_field_names(*run) : FieldNames{}),
        geometry_(recording::compute_image_geometry(grid_)) {
    if (options.use_input_grid) {
      if (!model.get_input_geometry() || format_ == ExportFormat::kVtu || format_ == ExportFormat::kSurface)
        throw InputError("--input-grid needs an anatomy that came from an image, and an image as the output");
      geometry_ = *model.get_input_geometry();
    }
    if ((is_series_ || options.time_ms) && frame_names_.empty())
      throw InputError("there are no frames to export: a run records them unless record.every_ms is 0");
    select_fields();
  }

  ExportResult write() {
    std::vector<SlotField> static_fields =
        run_ != nullptr ? read_map_fields(*run_, required_fields_) : std::vector<SlotField>{};
    for (SlotField& field : extract_anatomy_fields(model_, required_fields_))
      static_fields.push_back(std::move(field));
    if (is_series_) {
      write_series(static_fields);
    } else if (std::ranges::find_first_of(required_fields_, frame_names_) == required_fields_.end()) {
      write_fields(options_.output, std::move(static_fields));
    } else {
      write_fields(options_.output,
                   combine_fields(*run_->read_frame_snapshot(select_frame_index()), static_fields));
    }
    return result_;
  }

 private:
  bool is_single_field_format() const {
    return format_ == ExportFormat::kNifti || format_ == ExportFormat::kNrrd;
  }

  void select_fields() {
    const std::vector<std::pair<std::string, FieldNames>> groups{
        {"frames", frame_names_},
        {"maps", run_ != nullptr ? list_map_field_names(*run_) : FieldNames{}},
        {"anatomy", list_anatomy_field_names(model_)}};
    FieldNames available;
    for (const auto& [group, names] : groups) available.insert(available.end(), names.begin(), names.end());
    FieldNames requested = options_.fields;
    if (requested.empty() && is_single_field_format())
      requested = {is_series_ || options_.time_ms ? "voltage" : run_ != nullptr ? "activation" : "part"};
    if (requested.empty() && format_ != ExportFormat::kSurface)
      requested = is_series_ ? frame_names_ : available;
    if (requested.empty()) requested = get_default_surface_fields(groups[1].second);
    for (const std::string& name : requested) {
      const auto group = std::ranges::find(groups, name, &std::pair<std::string, FieldNames>::first);
      if (group == groups.end() ? std::ranges::find(available, name) == available.end()
                                : group->second.empty())
        throw InputError(
            std::format("there is no field '{}' here. Choose from: {}", name, join(available, ", ")));
      for (const std::string& field : group == groups.end() ? FieldNames{name} : group->second)
        if (std::ranges::find(result_.fields, field) == result_.fields.end()) result_.fields.push_back(field);
    }
    if (is_single_field_format() && result_.fields.size() > 1)
      throw InputError(
          "a NIfTI or NRRD file holds one field: select one with --fields, or write .vti or .vtu");
    required_fields_ = result_.fields;
    if (options_.surface_field.empty()) return;
    if (std::ranges::count(available, options_.surface_field) == 0)
      throw InputError(std::format("there is no field '{}' to make a surface of. Choose from: {}",
                                   options_.surface_field, join(available, ", ")));
    required_fields_.push_back(options_.surface_field);
  }

  /// Returns the frame fields for a series or a requested time, or else `maps`, truncated to the format's
  /// capacity.
  FieldNames get_default_surface_fields(const FieldNames& maps) const {
    FieldNames names = is_series_ || options_.time_ms ? frame_names_
                       : run_ != nullptr              ? maps
                                                      : FieldNames{"part"};
    if (options_.output.extension() != ".pvd")
      names.resize(std::min<std::size_t>(names.size(), get_max_attribute_components(options_.output)));
    return names;
  }

  std::int64_t select_frame_index() const {
    const recording::FrameRange frames = run_->get_frame_range();
    if (!options_.time_ms) return frames.end - 1;
    const std::int64_t frame_index =
        frames.find_nearest_frame(std::isfinite(*options_.time_ms) ? *options_.time_ms : 0);
    if (!(std::abs(frames.get_time_ms(frame_index) - *options_.time_ms) < frames.interval_ms))
      throw InputError(std::format("the run has frames from {:g} to {:g} ms only",
                                   frames.get_time_ms(frames.first), frames.get_time_ms(frames.end - 1)));
    return frame_index;
  }

  std::vector<SlotField> combine_fields(const simulation::Snapshot& frame,
                                        const std::vector<SlotField>& static_fields) const {
    std::vector<SlotField> fields = extract_frame_fields(frame, required_fields_);
    fields.insert(fields.end(), static_fields.begin(), static_fields.end());
    return fields;
  }

  bool is_collection() const { return options_.output.extension() == ".pvd"; }

  /// Relative to the directory of the .pvd file.
  fs::path get_collection_member(std::int64_t frame_index) const {
    return options_.output.stem() / std::format("frame-{:06}.{}", frame_index, options_.series_format);
  }

  fs::path get_frame_path(std::int64_t frame_index) const {
    return is_collection() ? options_.output.parent_path() / get_collection_member(frame_index)
                           : format_numbered_path(options_.output, frame_index);
  }

  void write_series(const std::vector<SlotField>& static_fields) {
    const recording::FrameRange frames = run_->get_frame_range();
    std::vector<std::int64_t> frame_indices;
    for (std::int64_t frame_index = frames.first, in_range_count = 0; frame_index < frames.end; ++frame_index)
      if (frames.get_time_ms(frame_index) >= options_.from_ms - 1e-6 &&
          frames.get_time_ms(frame_index) <= options_.to_ms + 1e-6 && in_range_count++ % options_.stride == 0)
        frame_indices.push_back(frame_index);
    if (frame_indices.empty())
      throw InputError(std::format("the run has no frame between --from-ms {:g} and --to-ms {:g}",
                                   options_.from_ms, options_.to_ms));
    for (const std::int64_t frame_index : frame_indices)
      recording::require_replaceable(get_frame_path(frame_index));
    std::string entries;
    std::int64_t attempted_count = 0;
    for (const std::int64_t frame_index : frame_indices) {
      try {
        const auto frame = run_->read_frame_snapshot(frame_index);
        if (write_fields(get_frame_path(frame_index), combine_fields(*frame, static_fields)))
          entries += std::format("    <DataSet timestep=\"{:.12g}\" file=\"{}\"/>\n", frame->time_ms,
                                 escape_markup(get_collection_member(frame_index).string()));
      } catch (const CorruptFileError& error) {
        result_.corruption_errors.emplace_back(error.what());
      }
      if (options_.on_progress)
        options_.on_progress(static_cast<double>(++attempted_count) /
                             static_cast<double>(frame_indices.size()));
    }
    if (result_.file_count == 0 && result_.corruption_errors.empty())
      throw InputError("no frame has a surface at the --iso value");
    if (is_collection())
      write_file(options_.output,
                 "<?xml version=\"1.0\"?>\n<VTKFile type=\"Collection\" version=\"1.0\">\n  <Collection>\n" +
                     entries + "  </Collection>\n</VTKFile>\n");
  }

  bool write_surface(const fs::path& path, std::vector<SlotField> fields) const {
    const auto shape_field = std::ranges::find(fields, options_.surface_field, &SlotField::name);
    const std::optional<SlotField> shape =
        shape_field == fields.end() ? std::nullopt : std::optional(*shape_field);
    std::vector<SlotField> stored;
    stored.reserve(result_.fields.size());
    for (const std::string& name : result_.fields)
      stored.push_back(std::move(*std::ranges::find(fields, name, &SlotField::name)));
    return options_.write_surface(path, shape ? &*shape : nullptr, stored);
  }

  /// Returns false if the surface is empty and no file was written.
  bool write_fields(const fs::path& path, std::vector<SlotField> fields) {
    make_directory(path.parent_path());
    if (format_ == ExportFormat::kSurface) {
      if (!write_surface(path, std::move(fields))) return false;
    } else if (format_ == ExportFormat::kVti) {
      write_vti(path, grid_, fields, geometry_);
    } else if (format_ == ExportFormat::kVtu) {
      if (!vtu_writer_) vtu_writer_.emplace(grid_);
      vtu_writer_->write(path, fields);
    } else {
      SlotField& field = fields.at(0);
      // NIfTI uses RAS coordinates, so the x and y components of vectors are negated.
      if (format_ == ExportFormat::kNifti && field.component_count == 3)
        for (std::size_t i = 0; i < field.values.size(); ++i) field.values[i] *= i % 3 < 2 ? -1 : 1;
      recording::write_field_image(path, grid_, field.values, geometry_, field.component_count);
    }
    ++result_.file_count;
    return true;
  }

  const anatomy::Model& model_;
  const BrickGrid& grid_;
  const recording::RunReader* run_;
  const ExportOptions& options_;
  ExportFormat format_;
  bool is_series_;
  FieldNames frame_names_;
  /// The exported fields plus the isosurface field.
  FieldNames required_fields_;
  io::ImageGeometry geometry_;
  std::optional<VtuWriter> vtu_writer_;
  ExportResult result_;
};

}  // namespace

bool is_series(const ExportOptions& options) {
  return options.output.extension() == ".pvd" || has_number_pattern(options.output);
}

bool is_surface(const ExportOptions& options) {
  return is_mesh_file(options.output) ||
         (options.output.extension() == ".pvd" && options.series_format == "vtp");
}

ExportResult export_fields(const anatomy::Model& model, const recording::RunReader* run,
                           const ExportOptions& options) {
  recording::require_replaceable(options.output);
  return Exporter(model, run, options).write();
}

}  // namespace gheart::exporting
