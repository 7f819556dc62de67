#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

namespace gheart::recording {

/// The half-open range of frame indices [`first`, `end`).
struct FrameRange {
  std::int64_t first = 0;
  std::int64_t end = 0;
  double interval_ms = 0;

  bool empty() const { return end <= first; }
  std::int64_t get_frame_count() const { return empty() ? 0 : end - first; }
  double get_time_ms(std::int64_t frame_index) const {
    return static_cast<double>(frame_index) * interval_ms;
  }
  /// Returns the index of the frame nearest to `time_ms`. The range must not be empty.
  std::int64_t find_nearest_frame(double time_ms) const;
  bool operator==(const FrameRange&) const = default;
};

/// The paths of the files in a run directory.
struct RunPaths {
  std::filesystem::path root;

  std::filesystem::path get_manifest_path() const { return root / "run.json"; }
  std::filesystem::path get_scenario_path() const { return root / "scenario.toml"; }
  std::filesystem::path get_summary_path() const { return root / "summary.json"; }
  std::filesystem::path get_report_path() const { return root / "report.html"; }
  std::filesystem::path get_data_directory() const { return root / "data"; }
  std::filesystem::path get_backup_manifest_path() const { return get_data_directory() / "manifest.bin"; }
  std::filesystem::path get_inputs_directory() const { return get_data_directory() / "inputs"; }
  std::filesystem::path get_start_path() const { return get_data_directory() / "start.bin"; }
  std::filesystem::path get_results_path() const { return get_data_directory() / "results.bin"; }
  std::filesystem::path get_anatomy_path() const { return get_data_directory() / "anatomy.bin"; }
  std::filesystem::path get_grid_path() const { return get_data_directory() / "grid.bin"; }
  std::filesystem::path get_traces_path() const { return get_data_directory() / "traces.bin"; }
  std::filesystem::path get_maps_path() const { return get_data_directory() / "maps.bin"; }
  std::filesystem::path get_frames_directory() const { return root / "frames"; }
  std::filesystem::path get_checkpoints_directory() const { return root / "checkpoints"; }
  std::filesystem::path get_beats_directory() const { return root / "beats"; }
  std::filesystem::path get_frame_path(std::int64_t frame_index) const;
  std::filesystem::path get_checkpoint_path(double time_ms) const;

  /// Returns the range from the lowest to the highest frame index on disk.
  FrameRange scan_frames() const;
  /// The times of the checkpoints on disk, latest first.
  std::vector<double> scan_checkpoints() const;
};

/// Whether `directory` contains a run manifest or its backup.
bool is_run_directory(const std::filesystem::path& directory);

}  // namespace gheart::recording
