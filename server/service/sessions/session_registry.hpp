#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "server/service/auth/audit_log.hpp"
#include "server/service/sessions/default_session.hpp"
#include "server/service/sessions/session.hpp"

namespace gheart::service {

inline constexpr std::string_view kSessionsDirectoryName = "sessions";

/// The sessions of a server, and the lifecycle thread that opens, queues, closes and expires them.
/// Thread-safe.
///
/// The lock order is registry, session, viewer group, viewer. None of those locks is held during I/O.
class SessionRegistry {
 public:
  /// Loads the sessions in the data directory that no other server has locked.
  SessionRegistry(const SessionDependencies& dependencies, AuditLog& audit_log);

  /// An empty `id` selects the link's session or, for the owner, the default session. Throws the same
  /// RpcError (NOT_FOUND) for a missing session as for one that `auth` may not access.
  std::shared_ptr<Session> get_session(const AuthContext& auth, const std::string& id) const;
  /// Null if there is none.
  std::shared_ptr<Session> find_default_session() const;
  /// The sessions that `auth` may access, oldest first.
  std::vector<std::shared_ptr<Session>> list_sessions(const AuthContext& auth) const;

  // These return no reference to a Session, whose destructor blocks, so transports and the renderer may call
  // them.
  std::shared_ptr<ViewerGroup> get_viewer_group(const AuthContext& auth, const std::string& id) const;
  std::vector<std::shared_ptr<ViewerGroup>> list_viewer_groups() const;
  std::vector<v1::Status::Phase> list_phases() const;
  std::string get_default_session_id() const;

  // The remaining methods block.

  /// Creates a temporary directory for `add_session`. Throws RpcError if the session limit is reached.
  std::unique_ptr<LockedDirectory> create_session_directory() const;
  /// Writes `record` and registers the session. Throws RpcError if the session limit is reached.
  std::shared_ptr<Session> add_session(std::unique_ptr<LockedDirectory> directory, v1::SessionRecord record);
  /// See Service::open_default_session. The session limit does not apply.
  bool open_default_session(const DefaultSessionConfig& config, bool force_new);
  /// The directory is removed when the last reference to `session` is released.
  void delete_session(const std::shared_ptr<Session>& session);
  /// Waits for a complete lifecycle pass that starts after this call.
  void wait_for_update();
  void begin_shutdown();

 private:
  void load_sessions();
  std::shared_ptr<Session> create_session(std::unique_ptr<LockedDirectory> directory,
                                          v1::SessionRecord record);
  /// Returns the result of `Session::mark_deleted`.
  bool unregister_session(const std::shared_ptr<Session>& session, std::optional<double> unused_since_s = {});
  void run_lifecycle_loop(const std::stop_token& stop_token);
  void update_sessions();
  void apply_retention(const std::shared_ptr<Session>& session);

  // These require `mutex_`.
  const std::shared_ptr<Session>& look_up_session(const AuthContext& auth, const std::string& id) const;
  void require_capacity() const;

  const SessionDependencies dependencies_;
  AuditLog& audit_log_;
  const std::filesystem::path directory_;

  mutable std::mutex mutex_;
  std::condition_variable pass_completed_;
  /// Oldest first.
  std::vector<std::shared_ptr<Session>> sessions_;
  /// Sessions whose first record is being written; they count towards the limit.
  int reserved_session_count_ = 0;
  std::string default_session_id_;
  std::uint64_t started_pass_count_ = 0;
  std::uint64_t completed_pass_count_ = 0;
  bool is_shutting_down_ = false;

  std::atomic<bool> is_retention_enabled_ = false;
  /// Ids of the sessions that need the device, in order of arrival. Only the lifecycle thread accesses it.
  std::vector<std::string> device_queue_;
  std::jthread lifecycle_thread_;
};

}  // namespace gheart::service
