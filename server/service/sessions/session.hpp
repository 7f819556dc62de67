#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "server/base/directory_lock.hpp"
#include "server/service/auth/authenticator.hpp"
#include "server/service/service_events.hpp"
#include "server/service/sessions/session_worker.hpp"
#include "server/service/streaming/viewer_group.hpp"

namespace gheart::service {

struct SessionDependencies {
  const ServiceOptions& options;
  Authenticator& authenticator;
  ServiceEvents& events;
};

class Session;

/// A session with a scene source. It keeps the session's directory alive.
struct OpenSession {
  std::shared_ptr<Session> session;
  std::shared_ptr<SessionWorker> worker;
  std::shared_ptr<SceneSource> source;
  v1::SessionRecord record;
};

/// A live run, a recording or an image, with its directory and its viewers. Its data is loaded only while it
/// has viewers or work. Thread-safe. The destructor waits for the worker thread, and removes a deleted
/// session's directory. Create it with std::make_shared.
class Session : public std::enable_shared_from_this<Session> {
 public:
  using RecordChange = std::move_only_function<void(v1::SessionRecord&)>;

  /// `record` must already be on disk.
  Session(std::unique_ptr<LockedDirectory> directory, v1::SessionRecord record,
          const SessionDependencies& dependencies);

  const std::string& get_id() const { return id_; }
  SessionPaths get_paths() const { return {directory_->get_path()}; }
  const std::shared_ptr<ViewerGroup>& get_viewers() const { return viewers_; }

  v1::SessionRecord get_record() const;
  v1::SessionEntry get_entry() const;
  std::shared_ptr<const v1::Status> get_status() const;
  WorkerState get_worker_state() const;
  /// Whether the run would step if a device slot were free.
  bool needs_device() const;
  /// Whether the session is closed, unsaved, has no work, and was last used before `unix_time_s`.
  bool is_unused_since(double unix_time_s) const;
  /// Restarts the idle timeout. Throws RpcError if the session has been deleted.
  void mark_used();

  // The remaining methods may block or do I/O.

  /// Opens the session if necessary, and waits for its scene source. Throws RpcError.
  OpenSession wait_until_open(const std::stop_token& stop_token);
  /// Returns the status once the phase is no longer RUNNING, or after `timeout`.
  v1::Status wait_until_not_running(Clock::duration timeout);
  std::string load_thumbnail() const;

  /// Applies `change` to a copy of the record, writes the copy, then makes it current and returns it. If
  /// `change` or the write throws, nothing changes.
  v1::SessionRecord update_record(RecordChange change);
  /// Unpauses the run. A finished run continues with no end time; a failed one restarts from its last
  /// checkpoint.
  void resume_run();
  /// Opens or closes the session as needed, starts or pauses its run, and refreshes its status. Only the
  /// lifecycle thread calls it.
  void update_lifecycle(bool has_device_slot, bool is_queued);
  /// Removes the record, revokes the links, evicts the viewers and stops the worker.
  /// With `unused_since_s`, a Unix time, it does nothing and returns false if the session was used after
  /// that.
  bool mark_deleted(std::optional<double> unused_since_s);
  /// Closes the session permanently, and fails the calls that wait for it.
  void begin_shutdown();

 private:
  /// Marks a run that has reached its end time as finished, on disk first.
  void record_completion();
  /// Writes the thumbnail and the time of last use. Logs failures.
  void save_after_close();

  // These require `mutex_`.
  void commit_record(v1::SessionRecord record);
  void stop_worker();
  void refresh_status(Clock::time_point now, bool is_queued);
  void publish_state();
  v1::SessionEntry make_entry() const;
  v1::Status::Phase compute_phase(bool is_queued) const;
  bool has_end_time() const;
  bool has_steps_to_run() const;
  bool is_completion_unrecorded(const WorkerState& state) const;

  const std::unique_ptr<LockedDirectory> directory_;
  const std::string id_;
  const SessionDependencies dependencies_;
  const std::shared_ptr<ViewerGroup> viewers_;

  /// Serialises writers of this session's files; readers of its state never take it. Acquired before
  /// `mutex_`.
  std::mutex file_mutex_;
  /// Guards the members below. Never held during I/O. `record_` and `is_deleted_` change only under both
  /// mutexes.
  mutable std::mutex mutex_;
  std::condition_variable_any state_changed_;
  v1::SessionRecord record_;
  bool is_deleted_ = false;
  bool is_shutting_down_ = false;
  /// Null while the session is closed.
  std::shared_ptr<SessionWorker> worker_;
  /// The previous worker, until its thread exits.
  std::shared_ptr<SessionWorker> stopping_worker_;
  WorkerState worker_state_;
  std::optional<Clock::time_point> last_use_time_;
  std::shared_ptr<const v1::Status> status_ = std::make_shared<v1::Status>();
  Clock::time_point last_status_time_{};
};

}  // namespace gheart::service
