#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "gheart/v1/run.pb.h"
#include "server/base/atomic_file.hpp"
#include "server/recording/format/run_paths.hpp"
#include "server/simulation/simulation.hpp"

namespace gheart::recording {

/// Thread-safe, read-only access to a run directory, which may still be being written. A missing or corrupt
/// file throws CorruptFileError; the other files stay readable.
class RunReader {
 public:
  /// Throws InputError if `directory` is not a run or has a newer format.
  explicit RunReader(const std::filesystem::path& directory);

  const RunPaths& get_paths() const { return paths_; }
  /// Returns the manifest as of the last `refresh`, including the state, dropped frame count and steering
  /// log.
  v1::RunManifest get_manifest() const;
  /// Returns the scenario as of construction. Its paths refer to the run's copies of the inputs.
  const v1::Scenario& get_scenario() const { return scenario_; }
  const std::shared_ptr<const BrickGrid>& get_grid() const { return grid_; }
  /// Loaded on first use.
  std::shared_ptr<const anatomy::Model> get_anatomy() const;

  /// Rereads the manifest, at a cost independent of the run's length. Returns whether it changed.
  bool refresh();
  bool is_being_written() const;

  /// Returns the range as of the last `refresh`.
  FrameRange get_frame_range() const;
  /// Reads and decodes one frame. `FrameCache` prefetches for playback.
  std::shared_ptr<const simulation::Snapshot> read_frame_snapshot(std::int64_t frame_index) const;

  /// The writer updates the traces about once per second. Empty before the first update.
  v1::Traces read_traces() const;
  /// These three are written when a run ends or stops, and are empty until then.
  std::optional<v1::Summary> read_summary() const;
  std::vector<v1::FilamentSet> read_filaments() const;
  std::vector<float> read_map_values(simulation::MapKind map_kind) const;

  /// Reads every checksummed file, and returns one message per corrupt or missing file.
  std::vector<std::string> verify_files() const;

 private:
  RunPaths paths_;
  v1::Scenario scenario_;
  std::shared_ptr<const BrickGrid> grid_;
  mutable std::mutex mutex_;
  v1::RunManifest manifest_;
  std::mutex refresh_mutex_;
  mutable std::mutex anatomy_mutex_;
  mutable std::shared_ptr<const anatomy::Model> anatomy_;
};

/// Return the output of `gheart info` for a run, as text and as one JSON object.
std::string describe_run(const RunReader& run);
std::string describe_run_as_json(const RunReader& run);

}  // namespace gheart::recording
