#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>

#include "server/base/atomic_file.hpp"
#include "server/recording/format/run_paths.hpp"
#include "server/simulation/simulation.hpp"

namespace gheart::recording {

struct RunOptions {
  /// The run sets `on_beat` itself.
  simulation::SimulationOptions simulation;
  /// Resume an existing run in the directory. If false, an existing run is an error.
  bool resume = false;
  /// The frame interval if the scenario has no `record.every_ms`.
  double default_frame_ms = 5;
  /// If not 0, a new run drops its oldest frames to keep their size within this limit. It is ignored for a
  /// run that was created or saved without a quota.
  std::int64_t quota_bytes = 0;
  /// Finish early once every cell is at rest and no pulse is pending.
  bool end_when_quiescent = false;
  /// Whether a finished run keeps checkpoints, from which it can be extended or branched.
  bool keep_checkpoints = true;
  /// The directory of a run with the same anatomy, whose anatomy file a new run hard-links.
  std::filesystem::path shared_anatomy_run;
};

/// Both are called on the thread that executes the run, and either may be empty.
struct RunHooks {
  /// Called before each batch of steps: after every frame, and about every 50 ms of wall time. It may read,
  /// steer, save a copy, or block to pause the run, but must not advance it. Returning false stops the run.
  std::function<bool(simulation::Simulation&)> should_continue;
  /// Receives each frame and its index, at full precision and before it is written.
  std::function<void(std::int64_t, const std::shared_ptr<const simulation::Snapshot>&)> on_frame;
};

/// A simulation and its locked run directory. For an open-ended run, use the maximum `duration_ms`. Not
/// thread-safe, except where noted.
class Run {
 public:
  /// `scenario` must be resolved. After construction a RunReader can open `directory`. Invalid input, a
  /// directory locked by another process and changed inputs throw InputError without modifying the disk.
  Run(v1::Scenario scenario, const std::filesystem::path& directory, RunOptions options = {});
  ~Run();

  /// Whether the directory contains the complete run.
  bool is_finished() const;
  /// Problems found on opening, such as a corrupt checkpoint that was skipped.
  const std::vector<std::string>& get_warnings() const;
  /// If the run was already finished when opened, the first call builds the simulation.
  simulation::Simulation& get_simulation();

  /// Simulates to the end or until `should_continue` returns false, then writes a checkpoint and the results
  /// and syncs them. May be called again after a stop. After a DivergenceError or DiskFullError the recorded
  /// data is still readable, and a new Run can resume it.
  void execute(const RunHooks& hooks = {});

  /// Saves the current state to `directory` as a resumable run without a quota. Frames are hard-linked where
  /// the file system allows.
  void save_copy(const std::filesystem::path& directory);

  /// Thread-safe. Return the frames completely written to disk, and the number dropped by the quota.
  FrameRange get_frame_range() const;
  std::int64_t get_dropped_frame_count() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

bool are_checkpoints_enabled(const v1::RecordSettings& record);

/// Returns the anatomy of a resolved scenario. For a run's own scenario.toml it is read from that run.
std::shared_ptr<const anatomy::Model> load_scenario_anatomy(
    const v1::Scenario& scenario, const simulation::SimulationOptions& options = {});

}  // namespace gheart::recording
