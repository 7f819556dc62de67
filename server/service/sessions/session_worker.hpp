#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <thread>

#include "gheart/v1/store.pb.h"
#include "server/service/options.hpp"
#include "server/service/sessions/scene_source.hpp"

namespace gheart::recording {
class Run;
}

namespace gheart::service {

class HeartSource;

/// Paths within a session directory.
struct SessionPaths {
  std::filesystem::path root;

  std::filesystem::path get_record_path() const { return root / "session.json"; }
  std::filesystem::path get_thumbnail_path() const { return root / "thumbnail.jpg"; }
  std::filesystem::path get_run_path() const { return root / "run"; }
  /// The anatomy built from an upload.
  std::filesystem::path get_model_path() const { return root / "anatomy.model"; }
  /// The voxels of an uploaded image.
  std::filesystem::path get_image_path() const { return root / "voxels.image"; }
};

struct WorkerState {
  /// Null until the first frame is available.
  std::shared_ptr<SceneSource> source;
  /// Descriptions of the source, with and without the scan.
  std::shared_ptr<const v1::Subject> subject;
  std::shared_ptr<const v1::Subject> subject_without_scan;
  /// The current preparation step, or the failure message.
  std::string detail;
  std::exception_ptr failure;
  bool is_finished = false;
  bool is_stepping = false;
  /// The solver is slower than the requested pace.
  bool is_saturated = false;
  double rate_ms_per_s = 0;
  /// The worker thread has finished.
  bool has_exited = false;
};

/// The thread of an open session. It opens the scene source, then polls a recording or executes the session's
/// run. A failure affects only this session. Thread-safe.
class SessionWorker {
 public:
  /// Starts after `predecessor`, the session's previous worker, has stopped. `on_change` is called on the
  /// worker thread after each new frame or state, and must not block.
  SessionWorker(v1::SessionRecord record, SessionPaths paths, ServiceOptions options,
                std::shared_ptr<SessionWorker> predecessor, std::move_only_function<void() const> on_change);
  ~SessionWorker();

  WorkerState get_state() const;
  /// A `pace_ms_per_s` of 0 is unlimited.
  void set_stepping_allowed(bool is_allowed, double pace_ms_per_s);

  /// These execute on the worker thread, block until done, and rethrow its exceptions.
  v1::Event apply_event(const v1::Event& event);
  void save_copy(const std::filesystem::path& directory);
  /// Writes the current results to the run directory.
  void write_results();

  /// A run writes a checkpoint when it stops.
  void request_stop();
  void stop_and_wait();

 private:
  using Task = std::packaged_task<void(recording::Run&)>;

  void run_thread();
  void poll_recording();
  void execute_run();
  /// Executes queued tasks, and blocks while the run is paused or ahead of its pace. Returns false to leave
  /// the step loop.
  bool wait_for_next_step(recording::Run& run, HeartSource& source);
  void update_measurements(recording::Run& run, HeartSource& source);
  void execute_tasks(recording::Run& run, std::unique_lock<std::mutex>& lock);
  void execute_on_worker(Task task, bool writes_results = false);
  void publish_source(const std::shared_ptr<SceneSource>& source);
  void update_state(const std::function<void(WorkerState&)>& change);

  const v1::SessionRecord record_;
  const SessionPaths paths_;
  const ServiceOptions options_;
  const std::move_only_function<void() const> on_change_;

  mutable std::mutex mutex_;
  std::condition_variable state_changed_;
  WorkerState state_;
  std::deque<Task> tasks_;
  bool are_results_requested_ = false;
  bool is_stepping_allowed_ = false;
  double pace_ms_per_s_ = 0;
  bool is_stop_requested_ = false;

  /// A wall-clock time and the simulated time at it. Only the worker thread accesses the members below.
  struct TimeSample {
    Clock::time_point wall_time;
    double time_ms = 0;
  };
  TimeSample pace_origin_;
  TimeSample rate_origin_;
  Clock::time_point next_measurement_time_{};
  bool are_measurements_current_ = false;

  std::thread thread_;
};

}  // namespace gheart::service
