#include <spdlog/spdlog.h>

#include "server/service/display_labels.hpp"
#include "server/service/sessions/scenarios.hpp"
#include "server/service/sessions/session.hpp"
#include "server/service/sessions/session_record.hpp"

namespace gheart::service {

bool Session::has_end_time() const { return record_.scenario().duration_ms() < kUnlimitedDurationMs; }

bool Session::has_steps_to_run() const {
  if (record_.kind() != v1::SessionEntry::LIVE || record_.paused() || record_.finished() ||
      worker_state_.failure)
    return false;
  return has_end_time() || viewers_->count_active_viewers() > 0;
}

bool Session::is_completion_unrecorded(const WorkerState& state) const {
  return state.is_finished && record_.kind() == v1::SessionEntry::LIVE && !record_.finished();
}

void Session::record_completion() {
  const auto is_required = [this] {
    const std::scoped_lock lock(mutex_);
    return worker_ && is_completion_unrecorded(worker_->get_state());
  };
  if (!is_required()) return;
  const std::scoped_lock file_lock(file_mutex_);
  if (!is_required()) return;
  v1::SessionRecord record = record_;
  record.set_finished(true);
  try {
    write_session_record(get_paths(), record);
  } catch (const std::exception& failure) {
    // The record is still committed, so that a full disk does not cause a retry on every pass.
    spdlog::warn("Session {} finished without saving its record: {}", id_, to_error(failure).message());
  }
  const std::scoped_lock lock(mutex_);
  commit_record(std::move(record));
}

void Session::update_lifecycle(bool has_device_slot, bool is_queued) {
  record_completion();

  // Declared before the lock, so that a closed session's memory is freed after the lock is released.
  std::shared_ptr<SessionWorker> exited_worker;
  std::unique_lock lock(mutex_);
  if (is_deleted_ || is_shutting_down_) return;
  if (stopping_worker_ && stopping_worker_->get_state().has_exited)
    exited_worker = std::move(stopping_worker_);

  const Clock::time_point now = Clock::now();
  const bool has_viewers = viewers_->count_active_viewers() > 0;
  if (has_viewers) last_use_time_ = now;
  const bool is_needed =
      has_device_slot || has_viewers ||
      (last_use_time_ && to_seconds(now - *last_use_time_) < dependencies_.options.idle_timeout_s);
  if (is_needed && !worker_) {
    worker_ = std::make_shared<SessionWorker>(record_, get_paths(), dependencies_.options,
                                              std::move(stopping_worker_),
                                              [&events = dependencies_.events] { events.notify_all(); });
  }
  const SceneSource* previous_source = worker_state_.source.get();
  if (worker_) {
    worker_->set_stepping_allowed(has_device_slot, has_viewers ? record_.pace_ms_per_s() : 0);
    WorkerState state = worker_->get_state();
    // The run finished during this pass. Its notification triggers another pass, which records that first.
    if (is_completion_unrecorded(state)) return;
    worker_state_ = std::move(state);
  }
  const bool is_closing = worker_ && !is_needed;
  if (is_closing) stop_worker();
  refresh_status(now, is_queued && has_steps_to_run());
  publish_state();
  if (previous_source != worker_state_.source.get()) dependencies_.events.render.notify();
  state_changed_.notify_all();
  lock.unlock();
  if (is_closing) save_after_close();
}

void Session::stop_worker() {
  if (!worker_) return;
  worker_->request_stop();
  stopping_worker_ = std::move(worker_);
  // The failure is retained; otherwise a failing run with an end time would restart indefinitely.
  worker_state_ = {.detail = worker_state_.failure ? worker_state_.detail : "",
                   .failure = worker_state_.failure};
  publish_state();
}

void Session::publish_state() {
  viewers_->publish_state({worker_state_.source, worker_state_.subject, worker_state_.subject_without_scan,
                           status_, worker_state_.is_stepping, worker_state_.is_saturated});
}

v1::Status::Phase Session::compute_phase(bool is_queued) const {
  if (worker_state_.failure) return v1::Status::FAILED;
  if (worker_ && !worker_state_.source) return v1::Status::PREPARING;
  if (is_queued) return v1::Status::QUEUED;
  if (worker_state_.is_finished || record_.finished()) return v1::Status::FINISHED;
  if (!worker_) return v1::Status::CLOSED;
  return worker_state_.is_stepping ? v1::Status::RUNNING : v1::Status::PAUSED;
}

void Session::refresh_status(Clock::time_point now, bool is_queued) {
  // Applies to progress only; a change of phase, detail or pace is published immediately.
  constexpr auto kMinStatusInterval = std::chrono::milliseconds(90);
  const auto status = std::make_shared<v1::Status>();
  status->set_phase(compute_phase(is_queued));
  status->set_phase_label(format_phase_label(status->phase()));
  status->set_detail(worker_state_.detail);
  status->set_pace_ms_per_s(record_.pace_ms_per_s());
  const bool is_transition = status->phase() != status_->phase() || status->detail() != status_->detail() ||
                             status->pace_ms_per_s() != status_->pace_ms_per_s();
  if (!is_transition && now - last_status_time_ < kMinStatusInterval) return;
  last_status_time_ = now;
  if (record_.kind() == v1::SessionEntry::LIVE && has_end_time())
    status->set_end_ms(record_.scenario().duration_ms());
  if (worker_state_.is_stepping) status->set_rate_ms_per_s(worker_state_.rate_ms_per_s);
  if (worker_state_.source) {
    const Timeline timeline = worker_state_.source->get_timeline();
    status->set_first_ms(timeline.get_first_ms());
    status->set_last_ms(timeline.get_last_ms());
    status->set_interval_ms(timeline.frames.interval_ms);
    worker_state_.source->fill_status(*status);
  }
  if (status->SerializeAsString() == status_->SerializeAsString()) return;
  if (status->dropped_frames() > 0 && status_->dropped_frames() == 0 &&
      status->phase() == v1::Status::RUNNING)
    spdlog::warn("Session {} has reached its disk quota, and drops its oldest frames.", id_);
  status_ = status;
  if (is_transition) viewers_->publish_session_info(make_entry(), record_.annotations());
}

}  // namespace gheart::service
