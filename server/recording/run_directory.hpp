#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <functional>
#include <mutex>
#include <optional>
#include <string_view>

#include "gheart/v1/run.pb.h"
#include "server/base/directory_lock.hpp"
#include "server/recording/format/block_file.hpp"
#include "server/recording/format/run_paths.hpp"
#include "server/simulation/simulation.hpp"

namespace gheart::recording {

/// The entries that a run writes in its directory, besides its manifest and lock.
inline constexpr auto kRunEntryNames = std::to_array<std::string_view>(
    {"data", "frames", "checkpoints", "beats", "scenario.toml", "replay.toml", "summary.json", "probes.csv",
     "ecg.csv", "electrograms.csv", "filaments.csv", "activation.nii.gz", "apd90.nii.gz", "report.html"});

/// Throws InputError if creating a run in `directory` would overwrite anything.
void validate_output_directory(const std::filesystem::path& directory);

/// A run directory, locked for writing. The write order keeps it a valid run if the process dies at any
/// point. Only one thread may write at a time; `get_manifest` and `get_frame_range` are thread-safe.
class RunDirectory {
 public:
  /// Opens an existing run.
  explicit RunDirectory(const std::filesystem::path& root);
  /// Creates a run. The manifest is written after `write_contents` returns, so an incomplete directory is
  /// never a run.
  RunDirectory(const std::filesystem::path& root, v1::RunManifest manifest,
               const std::function<void(const RunPaths&)>& write_contents);

  const RunPaths& get_paths() const { return paths_; }
  v1::RunManifest get_manifest() const;
  FrameRange get_frame_range() const;
  std::int64_t get_dropped_frame_count() const;

  /// Applies `modify` to the manifest and writes it.
  void update_manifest(const std::function<void(v1::RunManifest&)>& modify);
  /// Writes scenario.toml, and for a steered run replay.toml.
  void write_scenarios() const;

  /// Removes the checkpoints after `time_ms` and the frames from `next_frame_index` on.
  void rewind(double time_ms, std::int64_t next_frame_index);
  /// Appends a frame, and drops the oldest frames if the quota is exceeded.
  void add_frame(const BrickGrid& grid, const simulation::Snapshot& snapshot);
  /// Syncs all frames to disk.
  void flush_frames();
  /// Commits a checkpoint file, and removes all but the two latest checkpoints.
  void add_checkpoint(BlockWriter& file);
  void remove_checkpoints();

 private:
  RunPaths paths_;
  DirectoryLock lock_;
  mutable std::mutex mutex_;
  v1::RunManifest manifest_;
  std::int64_t flushed_end_index_ = 0;
  /// With a quota: the disk usage of each frame, oldest first, and the total.
  std::deque<std::int64_t> frame_bytes_;
  std::int64_t used_bytes_ = 0;
};

}  // namespace gheart::recording
