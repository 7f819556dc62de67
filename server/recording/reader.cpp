#include "server/recording/reader.hpp"

#include <algorithm>

#include "server/anatomy/model.hpp"
#include "server/base/directory_lock.hpp"
#include "server/base/input_registry.hpp"
#include "server/recording/format/block_file.hpp"
#include "server/recording/format/manifest.hpp"
#include "server/recording/format/records.hpp"
#include "server/recording/source_files.hpp"
#include "server/settings/settings.hpp"

namespace gheart::recording {
namespace {

namespace fs = std::filesystem;

template <class Message>
Message read_optional_message(const fs::path& path) {
  return fs::exists(path) ? BlockReader(path).read_message<Message>("message") : Message{};
}

}  // namespace

RunReader::RunReader(const fs::path& directory)
    : paths_{fs::absolute(directory)}, manifest_(read_manifest(paths_)) {
  register_input(paths_.root);
  scenario_ = manifest_.scenario();
  settings::resolve_paths(scenario_, paths_.root);
  try {
    grid_ = read_grid(paths_.get_grid_path());
  } catch (const CorruptFileError&) {
    // The anatomy also contains the grid, so one corrupt file cannot make all frames unreadable.
    grid_ = get_anatomy()->get_grid();
  }
}

v1::RunManifest RunReader::get_manifest() const {
  const std::scoped_lock lock(mutex_);
  return manifest_;
}

std::shared_ptr<const anatomy::Model> RunReader::get_anatomy() const {
  const std::scoped_lock lock(anatomy_mutex_);
  if (!anatomy_) anatomy_ = read_anatomy(paths_.get_anatomy_path());
  return anatomy_;
}

bool RunReader::refresh() {
  const std::scoped_lock refresh_lock(refresh_mutex_);
  v1::RunManifest latest = read_manifest(paths_);
  const std::scoped_lock lock(mutex_);
  const bool changed = latest.checksum() != manifest_.checksum() ||
                       get_manifest_frame_range(latest) != get_manifest_frame_range(manifest_);
  manifest_ = std::move(latest);
  return changed;
}

bool RunReader::is_being_written() const { return DirectoryLock::is_held(paths_.root); }

FrameRange RunReader::get_frame_range() const {
  const std::scoped_lock lock(mutex_);
  return get_manifest_frame_range(manifest_);
}

std::shared_ptr<const simulation::Snapshot> RunReader::read_frame_snapshot(std::int64_t frame_index) const {
  return read_frame(paths_.get_frame_path(frame_index), *grid_);
}

v1::Traces RunReader::read_traces() const {
  return read_optional_message<v1::Traces>(paths_.get_traces_path());
}

std::optional<v1::Summary> RunReader::read_summary() const {
  const auto results = read_optional_message<v1::RunResults>(paths_.get_results_path());
  return results.has_summary() ? std::optional(results.summary()) : std::nullopt;
}

std::vector<v1::FilamentSet> RunReader::read_filaments() const {
  const auto results = read_optional_message<v1::RunResults>(paths_.get_results_path());
  return {results.filaments().begin(), results.filaments().end()};
}

std::vector<float> RunReader::read_map_values(simulation::MapKind map_kind) const {
  return fs::exists(paths_.get_maps_path()) ? read_map(paths_.get_maps_path(), *grid_, map_kind)
                                            : std::vector<float>{};
}

std::vector<std::string> RunReader::verify_files() const {
  std::vector<std::string> corruption_errors;
  try {
    read_main_manifest(paths_);
  } catch (const CorruptFileError& error) {
    corruption_errors.emplace_back(error.what());
  }
  const auto verify_file = [&](const fs::path& path, bool required) {
    try {
      const BlockReader verified(path);
    } catch (const CorruptFileError& error) {
      if (required || fs::exists(path)) corruption_errors.emplace_back(error.what());
    }
  };
  const v1::RunManifest current_manifest = get_manifest();
  for (const fs::path& path : {paths_.get_anatomy_path(), paths_.get_grid_path()}) verify_file(path, true);
  for (const fs::path& path : {paths_.get_traces_path(), paths_.get_maps_path(), paths_.get_results_path()})
    verify_file(path, current_manifest.state() == v1::RunManifest::FINISHED);
  for (const fs::path& path :
       {paths_.get_backup_manifest_path(), paths_.get_start_path(), SourceFiles::get_path(paths_)})
    verify_file(path, false);
  for (const double time_ms : paths_.scan_checkpoints())
    verify_file(paths_.get_checkpoint_path(time_ms), false);
  // A writer under a quota may drop frames while they are being checked.
  const bool are_frames_required = current_manifest.quota_bytes() == 0 || !is_being_written();
  for (std::int64_t frame_index = current_manifest.first_frame(); frame_index < current_manifest.end_frame();
       ++frame_index)
    verify_file(paths_.get_frame_path(frame_index), are_frames_required);
  return corruption_errors;
}

}  // namespace gheart::recording
