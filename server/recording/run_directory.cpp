#include "server/recording/run_directory.hpp"

#include <algorithm>
#include <format>

#include "kernels/core/error.hpp"
#include "server/base/atomic_file.hpp"
#include "server/recording/format/manifest.hpp"
#include "server/recording/format/records.hpp"
#include "server/settings/settings.hpp"

namespace gheart::recording {
namespace {

namespace fs = std::filesystem;

/// If this marker exists and run.json does not, the run files in the directory are left from an interrupted
/// creation.
constexpr std::string_view kCreationMarkerName = ".being-made";

fs::path prepare_run_directory(const fs::path& directory) {
  validate_output_directory(directory);
  make_directory(directory);
  return directory;
}

/// Files occupy whole 4096-byte blocks.
std::int64_t round_up_to_disk_blocks(std::int64_t bytes) { return (bytes + 4095) / 4096 * 4096; }

}  // namespace

void validate_output_directory(const fs::path& directory) {
  if (is_run_directory(directory))
    throw InputError(
        "the output directory already holds a run: continue it with --resume, or specify another directory");
  if (fs::exists(directory) && !fs::is_directory(directory))
    throw InputError("the output is a file, but must be a directory");
  if (fs::exists(directory / kCreationMarkerName)) return;
  for (const std::string_view name : kRunEntryNames)
    if (fs::exists(fs::symlink_status(directory / name)))
      throw InputError(std::format(
          "the output directory has its own '{}', which a run would overwrite: specify another directory",
          name));
}

RunDirectory::RunDirectory(const fs::path& root)
    : paths_{fs::absolute(root)}, lock_(root), manifest_(read_manifest(paths_)) {
  for (const fs::path& directory : {paths_.root, paths_.get_data_directory(), paths_.get_frames_directory(),
                                    paths_.get_checkpoints_directory(), paths_.get_beats_directory()})
    remove_partial_files(directory);
  // Some copy tools omit empty directories.
  make_directory(paths_.get_frames_directory());
  make_directory(paths_.get_checkpoints_directory());
  fs::remove(root / kCreationMarkerName);
}

RunDirectory::RunDirectory(const fs::path& root, v1::RunManifest manifest,
                           const std::function<void(const RunPaths&)>& fill)
    : paths_{fs::absolute(root)}, lock_(prepare_run_directory(root)), manifest_(std::move(manifest)) {
  // Another process may have created a run here before the lock was acquired.
  validate_output_directory(root);
  write_file(root / kCreationMarkerName, "");
  for (const fs::path& directory :
       {paths_.get_data_directory(), paths_.get_frames_directory(), paths_.get_checkpoints_directory()}) {
    fs::remove_all(directory);
    make_directory(directory);
  }
  fill(paths_);
  write_scenarios();
  write_manifest(paths_, manifest_, true);
  fs::remove(root / kCreationMarkerName);
}

v1::RunManifest RunDirectory::get_manifest() const {
  const std::scoped_lock lock(mutex_);
  return manifest_;
}

FrameRange RunDirectory::get_frame_range() const {
  const std::scoped_lock lock(mutex_);
  return get_manifest_frame_range(manifest_);
}

std::int64_t RunDirectory::get_dropped_frame_count() const {
  const std::scoped_lock lock(mutex_);
  return manifest_.dropped_frames();
}

void RunDirectory::update_manifest(const std::function<void(v1::RunManifest&)>& modify) {
  std::unique_lock lock(mutex_);
  const v1::RunManifest previous = manifest_;
  modify(manifest_);
  lock.unlock();
  const bool has_scenario_changed =
      manifest_.steering_size() != previous.steering_size() ||
      manifest_.scenario().SerializeAsString() != previous.scenario().SerializeAsString();
  if (has_scenario_changed) write_scenarios();
  write_manifest(paths_, manifest_, has_scenario_changed || manifest_.state() != previous.state());
}

void RunDirectory::write_scenarios() const {
  v1::Scenario scenario = manifest_.scenario();
  write_file(paths_.get_scenario_path(), settings::to_toml(scenario), AtomicFile::Flush::kImmediate);
  if (manifest_.steering().empty()) return;
  scenario.mutable_events()->MergeFrom(manifest_.steering());
  write_file(paths_.root / "replay.toml", settings::to_toml(scenario), AtomicFile::Flush::kImmediate);
}

void RunDirectory::rewind(double time_ms, std::int64_t next_frame_index) {
  for (const double checkpoint_ms : paths_.scan_checkpoints())
    if (checkpoint_ms > time_ms + 1e-4) fs::remove(paths_.get_checkpoint_path(checkpoint_ms));
  update_manifest([&](v1::RunManifest& manifest) {
    manifest.set_state(v1::RunManifest::RUNNING);
    manifest.clear_error();
    manifest.set_simulated_ms(time_ms);
    const std::int64_t restored_count = std::max<std::int64_t>(manifest.first_frame() - next_frame_index, 0);
    manifest.set_dropped_frames(std::max<std::int64_t>(manifest.dropped_frames() - restored_count, 0));
    manifest.set_first_frame(manifest.first_frame() - restored_count);
    manifest.set_end_frame(next_frame_index);
  });
  // Remove in descending order, so that the frames on disk stay consecutive.
  const FrameRange stored_frames = paths_.scan_frames();
  for (std::int64_t frame_index = stored_frames.end - 1;
       frame_index >= std::max(next_frame_index, stored_frames.first); --frame_index)
    fs::remove(paths_.get_frame_path(frame_index));
  flushed_end_index_ = next_frame_index;
  for (std::int64_t frame_index = manifest_.first_frame();
       manifest_.quota_bytes() > 0 && frame_index < next_frame_index; ++frame_index) {
    const fs::path path = paths_.get_frame_path(frame_index);
    used_bytes_ +=
        frame_bytes_.emplace_back(fs::exists(path) ? round_up_to_disk_blocks(fs::file_size(path)) : 0);
  }
}

void RunDirectory::add_frame(const BrickGrid& grid, const simulation::Snapshot& snapshot) {
  FrameRange range = get_manifest_frame_range(manifest_);
  const std::int64_t oldest_index = range.first;
  const std::int64_t bytes = write_frame(paths_.get_frame_path(range.end++), grid, snapshot);
  if (manifest_.quota_bytes() > 0) used_bytes_ += frame_bytes_.emplace_back(round_up_to_disk_blocks(bytes));
  for (; used_bytes_ > manifest_.quota_bytes() && range.get_frame_count() > 1; ++range.first) {
    used_bytes_ -= frame_bytes_.front();
    frame_bytes_.pop_front();
  }
  {
    const std::scoped_lock lock(mutex_);
    manifest_.set_first_frame(range.first);
    manifest_.set_end_frame(range.end);
    manifest_.set_dropped_frames(manifest_.dropped_frames() + range.first - oldest_index);
  }
  for (std::int64_t frame_index = oldest_index; frame_index < range.first; ++frame_index)
    fs::remove(paths_.get_frame_path(frame_index));
}

void RunDirectory::flush_frames() {
  const FrameRange unflushed{std::max(flushed_end_index_, manifest_.first_frame()), manifest_.end_frame()};
  if (unflushed.empty()) return;
  // Each fsync takes milliseconds, so one syncfs is faster for many files.
  const bool flush_individually = unflushed.get_frame_count() <= 16;
  for (std::int64_t frame_index = unflushed.first; flush_individually && frame_index < unflushed.end;
       ++frame_index)
    flush_to_disk(paths_.get_frame_path(frame_index));
  flush_to_disk(paths_.get_frames_directory(),
                flush_individually ? FlushScope::kFile : FlushScope::kFileSystem);
  flushed_end_index_ = unflushed.end;
}

void RunDirectory::add_checkpoint(BlockWriter& file) {
  // A resumed run never rewrites the frames before its checkpoint, so they must be durable first.
  flush_frames();
  file.commit(AtomicFile::Flush::kImmediate);
  flush_to_disk(paths_.get_checkpoints_directory());
  const std::vector<double> times = paths_.scan_checkpoints();
  for (std::size_t i = 2; i < times.size(); ++i) fs::remove(paths_.get_checkpoint_path(times[i]));
}

void RunDirectory::remove_checkpoints() {
  for (const double time_ms : paths_.scan_checkpoints()) fs::remove(paths_.get_checkpoint_path(time_ms));
}

}  // namespace gheart::recording
