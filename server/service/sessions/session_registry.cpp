#include "server/service/sessions/session_registry.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <format>

#include "server/service/auth/tokens.hpp"
#include "server/service/sessions/session_record.hpp"

namespace gheart::service {
namespace {

/// Only directories with a name that the server could have generated are loaded or removed.
bool is_session_id(const std::string& name) {
  return name.size() == generate_id().size() &&
         name.find_first_not_of("0123456789abcdef") == std::string::npos;
}

}  // namespace

SessionRegistry::SessionRegistry(const SessionDependencies& dependencies, AuditLog& audit_log)
    : dependencies_(dependencies),
      audit_log_(audit_log),
      directory_(dependencies.options.data_directory / kSessionsDirectoryName) {
  load_sessions();
  lifecycle_thread_ =
      std::jthread([this](const std::stop_token& stop_token) { run_lifecycle_loop(stop_token); });
}

void SessionRegistry::load_sessions() {
  for (const auto& entry : std::filesystem::directory_iterator(directory_)) {
    const std::string id = entry.path().filename();
    if (!is_session_id(id)) continue;
    try {
      std::unique_ptr<LockedDirectory> directory = LockedDirectory::try_lock(entry.path());
      if (!directory) continue;
      if (auto record = read_session_record({entry.path()})) {
        sessions_.push_back(
            std::make_shared<Session>(std::move(directory), std::move(*record), dependencies_));
      } else {
        directory->set_temporary(true);
      }
    } catch (const std::exception& failure) {
      spdlog::warn("Session {} is skipped: {}", id, to_error(failure).message());
    }
  }
  std::ranges::sort(sessions_, {}, [](const auto& session) { return session->get_entry().created(); });
}

const std::shared_ptr<Session>& SessionRegistry::look_up_session(const AuthContext& auth,
                                                                 const std::string& id) const {
  if (is_shutting_down_) throw make_shutdown_error();
  const std::string& resolved_id = !id.empty()               ? id
                                   : auth.session_id.empty() ? default_session_id_
                                                             : auth.session_id;
  const auto found = std::ranges::find(sessions_, resolved_id, &Session::get_id);
  if (found == sessions_.end() || (!auth.session_id.empty() && auth.session_id != resolved_id))
    throw RpcError(v1::Error::NOT_FOUND, "The session does not exist.");
  return *found;
}

std::shared_ptr<Session> SessionRegistry::get_session(const AuthContext& auth, const std::string& id) const {
  const std::scoped_lock lock(mutex_);
  return look_up_session(auth, id);
}

std::shared_ptr<Session> SessionRegistry::find_default_session() const {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find(sessions_, default_session_id_, &Session::get_id);
  return found == sessions_.end() ? nullptr : *found;
}

std::vector<std::shared_ptr<Session>> SessionRegistry::list_sessions(const AuthContext& auth) const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::shared_ptr<Session>> sessions;
  for (const auto& session : sessions_)
    if (auth.session_id.empty() || auth.session_id == session->get_id()) sessions.push_back(session);
  return sessions;
}

std::shared_ptr<ViewerGroup> SessionRegistry::get_viewer_group(const AuthContext& auth,
                                                               const std::string& id) const {
  const std::scoped_lock lock(mutex_);
  return look_up_session(auth, id)->get_viewers();
}

std::vector<std::shared_ptr<ViewerGroup>> SessionRegistry::list_viewer_groups() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::shared_ptr<ViewerGroup>> groups;
  groups.reserve(sessions_.size());
  for (const auto& session : sessions_) groups.push_back(session->get_viewers());
  return groups;
}

std::vector<v1::Status::Phase> SessionRegistry::list_phases() const {
  const std::scoped_lock lock(mutex_);
  std::vector<v1::Status::Phase> phases;
  phases.reserve(sessions_.size());
  for (const auto& session : sessions_) phases.push_back(session->get_status()->phase());
  return phases;
}

std::string SessionRegistry::get_default_session_id() const {
  const std::scoped_lock lock(mutex_);
  return default_session_id_;
}

void SessionRegistry::require_capacity() const {
  const int max_sessions = dependencies_.options.max_sessions;
  if (std::ssize(sessions_) + reserved_session_count_ >= max_sessions)
    throw RpcError(v1::Error::RESOURCE_EXHAUSTED,
                   std::format("The limit of {} sessions is reached; delete one first.", max_sessions));
}

std::unique_ptr<LockedDirectory> SessionRegistry::create_session_directory() const {
  {
    const std::scoped_lock lock(mutex_);
    require_capacity();
  }
  return create_temporary_directory(directory_);
}

std::shared_ptr<Session> SessionRegistry::add_session(std::unique_ptr<LockedDirectory> directory,
                                                      v1::SessionRecord record) {
  {
    const std::scoped_lock lock(mutex_);
    require_capacity();
    ++reserved_session_count_;
  }
  const std::shared_ptr<void> reservation(nullptr, [this](void*) {
    const std::scoped_lock lock(mutex_);
    --reserved_session_count_;
  });
  return create_session(std::move(directory), std::move(record));
}

std::shared_ptr<Session> SessionRegistry::create_session(std::unique_ptr<LockedDirectory> directory,
                                                         v1::SessionRecord record) {
  constexpr double kDefaultPaceMsPerS = 100;
  record.set_created(get_unix_time_s());
  record.set_pace_ms_per_s(kDefaultPaceMsPerS);
  write_session_record({directory->get_path()}, record);
  auto session = std::make_shared<Session>(std::move(directory), std::move(record), dependencies_);
  const std::scoped_lock lock(mutex_);
  sessions_.push_back(session);
  dependencies_.events.lifecycle.notify();
  return session;
}

bool SessionRegistry::open_default_session(const DefaultSessionConfig& config, bool force_new) {
  std::shared_ptr<Session> session;
  for (const auto& candidate : list_sessions(AuthContext::make_owner()))
    if (!force_new && candidate->get_record().inputs() == config.input_hash) session = candidate;
  const bool is_resumed = session != nullptr;
  if (!is_resumed) {
    v1::SessionRecord record = config.record;
    record.set_inputs(config.input_hash);
    session = create_session(create_temporary_directory(directory_), std::move(record));
  }
  {
    const std::scoped_lock lock(mutex_);
    default_session_id_ = session->get_id();
  }
  is_retention_enabled_ = true;
  session->mark_used();
  wait_for_update();
  return is_resumed;
}

bool SessionRegistry::unregister_session(const std::shared_ptr<Session>& session,
                                         std::optional<double> unused_since_s) {
  if (!session->mark_deleted(unused_since_s)) return false;
  const std::scoped_lock lock(mutex_);
  if (default_session_id_ == session->get_id()) default_session_id_.clear();
  std::erase(sessions_, session);
  return true;
}

void SessionRegistry::delete_session(const std::shared_ptr<Session>& session) {
  unregister_session(session);
  // A pass in progress references the session; after it, the caller's thread removes the directory.
  wait_for_update();
}

void SessionRegistry::wait_for_update() {
  std::unique_lock lock(mutex_);
  const std::uint64_t required_pass = started_pass_count_ + 1;
  dependencies_.events.lifecycle.notify();
  pass_completed_.wait(lock, [&] { return is_shutting_down_ || completed_pass_count_ >= required_pass; });
}

void SessionRegistry::begin_shutdown() {
  {
    const std::scoped_lock lock(mutex_);
    is_shutting_down_ = true;
    pass_completed_.notify_all();
  }
  lifecycle_thread_.request_stop();
  for (const auto& session : list_sessions(AuthContext::make_owner())) session->begin_shutdown();
}

void SessionRegistry::run_lifecycle_loop(const std::stop_token& stop_token) {
  while (!stop_token.stop_requested()) {
    std::unique_lock lock(mutex_);
    ++started_pass_count_;
    lock.unlock();
    update_sessions();
    lock.lock();
    ++completed_pass_count_;
    pass_completed_.notify_all();
    lock.unlock();
    dependencies_.events.lifecycle.wait_until(stop_token, Clock::now() + std::chrono::milliseconds(100));
  }
}

void SessionRegistry::update_sessions() {
  const std::vector<std::shared_ptr<Session>> sessions = list_sessions(AuthContext::make_owner());
  std::vector<std::string> requesting_ids;
  for (const auto& session : sessions)
    if (session->needs_device()) requesting_ids.push_back(session->get_id());
  std::erase_if(device_queue_,
                [&](const std::string& id) { return !std::ranges::contains(requesting_ids, id); });
  for (const std::string& id : requesting_ids)
    if (!std::ranges::contains(device_queue_, id)) device_queue_.push_back(id);

  for (const auto& session : sessions) {
    const auto position = std::ranges::find(device_queue_, session->get_id());
    const bool is_requesting = position != device_queue_.end();
    const bool has_slot =
        is_requesting && position - device_queue_.begin() < dependencies_.options.max_running;
    try {
      session->update_lifecycle(has_slot, is_requesting && !has_slot);
      apply_retention(session);
    } catch (const std::exception& failure) {
      spdlog::warn("Session {}: {}", session->get_id(), to_error(failure).message());
    }
  }
}

void SessionRegistry::apply_retention(const std::shared_ptr<Session>& session) {
  constexpr double kSecondsPerDay = 86'400;
  const double retention_s = dependencies_.options.keep_days * kSecondsPerDay;
  const double cutoff_s = get_unix_time_s() - retention_s;
  // The default session is selected after construction, and must not expire before that.
  if (!is_retention_enabled_ || retention_s <= 0 || session->get_id() == get_default_session_id() ||
      !session->is_unused_since(cutoff_s))
    return;
  if (unregister_session(session, cutoff_s))
    audit_log_.append_entry(AuthContext::make_owner(), "delete_by_retention", session->get_id());
}

}  // namespace gheart::service
