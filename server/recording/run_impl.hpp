#pragma once

#include <chrono>
#include <deque>
#include <optional>

#include "server/recording/inputs.hpp"
#include "server/recording/run.hpp"
#include "server/recording/run_directory.hpp"
#include "server/recording/write_queue.hpp"

namespace gheart::recording {

/// The implementation of Run. open.cpp creates or reopens the directory; run_loop.cpp steps and records.
class Run::Impl {
 public:
  Impl(v1::Scenario scenario, const std::filesystem::path& root, RunOptions options);

  bool is_finished() const { return is_finished_; }
  simulation::Simulation& get_simulation();
  void execute(const RunHooks& hooks);
  void save_copy(const std::filesystem::path& root);
  FrameRange get_frame_range() const { return directory_ ? directory_->get_frame_range() : finished_frames_; }
  std::int64_t get_dropped_frame_count() const {
    return directory_ ? directory_->get_dropped_frame_count() : 0;
  }
  const std::vector<std::string>& get_warnings() const { return warnings_; }

 private:
  using Clock = std::chrono::steady_clock;

  void create_run();
  void validate_resumable(const v1::RunManifest& stored);
  void resume_run();
  void build_simulation();
  /// Restores the latest valid checkpoint, or else the start state. Returns whether a checkpoint was
  /// restored.
  bool restore_latest_checkpoint();
  /// Return the index of the first frame at or after `time_ms`, and strictly after it.
  std::int64_t get_first_frame_from(double time_ms) const;
  std::int64_t get_first_frame_after(double time_ms) const;

  /// Returns whether the run reached its end.
  bool run_step_loop(const RunHooks& hooks);
  void advance_batch();
  void record_frames(const RunHooks& hooks);
  void post_checkpoint();
  void post_progress();
  void finalise_run(bool reached_end);
  void record_failure(v1::RunManifest::State state, const std::string& message);
  std::vector<std::string> collect_summary_warnings() const;

  v1::Scenario scenario_;
  RunPaths paths_;
  RunOptions options_;
  PortableScenario portable_;
  bool is_finished_ = false;
  FrameRange finished_frames_;
  std::vector<std::string> warnings_;
  std::unique_ptr<simulation::Simulation> simulation_;
  /// Empty if the run was already finished when opened; its directory is then not modified.
  std::optional<RunDirectory> directory_;

  std::int64_t next_frame_index_ = 0;
  /// Logged steering events later than the restored checkpoint, which are replayed at their original times.
  std::deque<v1::Event> steering_to_replay_;
  std::size_t logged_steering_count_ = 0;
  /// Simulated time per batch of steps, adapted to about 50 ms of wall time.
  double batch_ms_ = 0;
  double checkpoint_ms_ = 0;
  Clock::time_point last_checkpoint_time_;
  Clock::time_point next_progress_time_;
  /// Declared last, so that it is destroyed before the members that its jobs use.
  WriteQueue queue_;
};

/// Times that differ by less than this are treated as equal.
inline constexpr double kRunTimeToleranceMs = 1e-7;

}  // namespace gheart::recording
