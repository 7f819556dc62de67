#include "server/service/sessions/session.hpp"

#include <spdlog/spdlog.h>

#include "server/base/atomic_file.hpp"
#include "server/service/display_labels.hpp"
#include "server/service/sessions/scenarios.hpp"
#include "server/service/sessions/session_record.hpp"

namespace gheart::service {
namespace {

/// Storage and resource failures keep their status code; other causes are not the fault of the current
/// request.
RpcError make_open_error(const std::exception_ptr& failure) {
  try {
    std::rethrow_exception(failure);
  } catch (const std::exception& cause) {
    const v1::Error error = to_error(cause);
    const bool keeps_code =
        error.code() == v1::Error::DATA_LOSS || error.code() == v1::Error::RESOURCE_EXHAUSTED;
    return {keeps_code ? error.code() : v1::Error::FAILED_PRECONDITION, error.message()};
  }
}

}  // namespace

Session::Session(std::unique_ptr<LockedDirectory> directory, v1::SessionRecord record,
                 const SessionDependencies& dependencies)
    : directory_(std::move(directory)),
      id_(directory_->get_path().filename()),
      dependencies_(dependencies),
      viewers_(std::make_shared<ViewerGroup>(id_)) {
  directory_->set_temporary(false);
  commit_record(std::move(record));
  publish_state();
}

v1::SessionRecord Session::get_record() const {
  const std::scoped_lock lock(mutex_);
  return record_;
}

v1::SessionEntry Session::get_entry() const {
  const std::scoped_lock lock(mutex_);
  return make_entry();
}

std::shared_ptr<const v1::Status> Session::get_status() const {
  const std::scoped_lock lock(mutex_);
  return status_;
}

WorkerState Session::get_worker_state() const {
  const std::scoped_lock lock(mutex_);
  return worker_state_;
}

bool Session::needs_device() const {
  const std::scoped_lock lock(mutex_);
  return has_steps_to_run();
}

bool Session::is_unused_since(double unix_time_s) const {
  const std::scoped_lock lock(mutex_);
  return !worker_ && !stopping_worker_ && !record_.saved() && !has_steps_to_run() &&
         record_.last_used() < unix_time_s;
}

void Session::mark_used() {
  const std::scoped_lock lock(mutex_);
  if (is_deleted_) throw make_session_deleted_error();
  last_use_time_ = Clock::now();
}

OpenSession Session::wait_until_open(const std::stop_token& stop_token) {
  std::unique_lock lock(mutex_);
  const bool is_open = state_changed_.wait(lock, stop_token, [this] {
    if (is_shutting_down_) throw make_shutdown_error();
    if (is_deleted_) throw make_session_deleted_error();
    last_use_time_ = Clock::now();
    if (worker_state_.source) return true;
    if (worker_state_.failure && worker_) throw make_open_error(worker_state_.failure);
    if (!worker_) dependencies_.events.lifecycle.notify();
    return false;
  });
  if (!is_open) throw make_cancelled_error();
  return {shared_from_this(), worker_, worker_state_.source, record_};
}

v1::Status Session::wait_until_not_running(Clock::duration timeout) {
  std::unique_lock lock(mutex_);
  state_changed_.wait_for(lock, timeout, [this] {
    return is_shutting_down_ || is_deleted_ || status_->phase() != v1::Status::RUNNING;
  });
  return *status_;
}

std::string Session::load_thumbnail() const {
  std::string thumbnail = viewers_->get_thumbnail();
  const std::filesystem::path path = get_paths().get_thumbnail_path();
  return thumbnail.empty() && std::filesystem::exists(path) ? read_file(path) : thumbnail;
}

v1::SessionRecord Session::update_record(RecordChange change) {
  const std::scoped_lock file_lock(file_mutex_);
  if (is_deleted_) throw make_session_deleted_error();
  v1::SessionRecord record = record_;
  change(record);
  write_session_record(get_paths(), record);
  const std::scoped_lock lock(mutex_);
  commit_record(record);
  return record;
}

void Session::resume_run() {
  const std::scoped_lock file_lock(file_mutex_);
  if (is_deleted_) throw make_session_deleted_error();
  v1::SessionRecord record = record_;
  const bool was_finished = record.finished();
  if (was_finished) record.mutable_scenario()->set_duration_ms(kUnlimitedDurationMs);
  record.set_finished(false);
  record.set_paused(false);
  write_session_record(get_paths(), record);

  const std::scoped_lock lock(mutex_);
  commit_record(std::move(record));
  if (!was_finished && !worker_state_.failure) return;
  stop_worker();
  worker_state_ = {};
  viewers_->switch_to_live_playback();
}

bool Session::mark_deleted(std::optional<double> unused_since_s) {
  const std::scoped_lock file_lock(file_mutex_);
  if (is_deleted_) throw make_session_deleted_error();
  // Checked under the file lock, so that a request that is writing the record counts as a use.
  if (unused_since_s && !is_unused_since(*unused_since_s)) return false;
  // If the process is killed after this, the next start removes the directory because it has no record.
  std::filesystem::remove(get_paths().get_record_path());
  directory_->set_temporary(true);
  dependencies_.authenticator.set_links(id_, {});
  viewers_->mark_deleted();
  const std::scoped_lock lock(mutex_);
  is_deleted_ = true;
  stop_worker();
  state_changed_.notify_all();
  return true;
}

void Session::begin_shutdown() {
  std::unique_lock lock(mutex_);
  is_shutting_down_ = true;
  const bool was_open = worker_ != nullptr;
  stop_worker();
  state_changed_.notify_all();
  lock.unlock();
  if (was_open) save_after_close();
}

void Session::save_after_close() {
  try {
    update_record([this](v1::SessionRecord&) {
      if (const std::string thumbnail = viewers_->get_thumbnail(); !thumbnail.empty())
        write_file(get_paths().get_thumbnail_path(), thumbnail);
    });
  } catch (const std::exception& failure) {
    spdlog::warn("Session {} closed without saving its record: {}", id_, to_error(failure).message());
  }
}

void Session::commit_record(v1::SessionRecord record) {
  record_ = std::move(record);
  dependencies_.authenticator.set_links(id_, record_.links());
  viewers_->publish_session_info(make_entry(), record_.annotations());
  dependencies_.events.notify_all();
}

v1::SessionEntry Session::make_entry() const {
  v1::SessionEntry entry;
  entry.set_id(id_);
  entry.set_name(record_.name());
  entry.set_kind(record_.kind());
  entry.set_phase(status_->phase());
  entry.set_state_label(format_state_label(entry));
  entry.set_viewers(viewers_->count_active_viewers());
  entry.set_created(record_.created());
  return entry;
}

}  // namespace gheart::service
