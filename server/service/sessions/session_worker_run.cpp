#include <sys/resource.h>
#include <unistd.h>

#include "server/anatomy/model.hpp"
#include "server/recording/run.hpp"
#include "server/service/rpc_error.hpp"
#include "server/service/sessions/heart_source.hpp"
#include "server/service/sessions/session_worker.hpp"

namespace gheart::service {
namespace {

/// Gives rendering and the transports priority over the solver, whose threads inherit this niceness.
void lower_thread_priority() {
  constexpr int kNiceness = 5;
  const auto thread = static_cast<id_t>(gettid());
  setpriority(PRIO_PROCESS, thread, getpriority(PRIO_PROCESS, thread) + kNiceness);
}

recording::RunOptions make_run_options(const ServiceOptions& service) {
  recording::RunOptions options;
  options.simulation.device = service.device;
  options.simulation.thread_count = service.threads;
  options.simulation.ranks = service.ranks;
  options.simulation.memory_bytes = service.run_memory_bytes;
  options.simulation.keep_device_snapshot = true;
  options.resume = true;
  options.default_frame_ms = 1;
  options.quota_bytes = service.quota_bytes;
  return options;
}

/// Adds the current state as a frame, for use when no recorded frame is due.
void add_current_frame(recording::Run& run, HeartSource& source) {
  const simulation::Simulation& simulation = run.get_simulation();
  const double frames = simulation.get_time_ms() / source.get_timeline().frames.interval_ms;
  source.add_frame(static_cast<std::int64_t>(frames + 1e-9), simulation.take_snapshot(),
                   run.get_frame_range(), run.get_dropped_frame_count());
}

}  // namespace

void SessionWorker::set_stepping_allowed(bool is_allowed, double pace_ms_per_s) {
  const std::scoped_lock lock(mutex_);
  if (is_allowed == is_stepping_allowed_ && pace_ms_per_s == pace_ms_per_s_) return;
  is_stepping_allowed_ = is_allowed;
  pace_ms_per_s_ = pace_ms_per_s;
  state_changed_.notify_all();
}

v1::Event SessionWorker::apply_event(const v1::Event& event) {
  v1::Event logged_event;
  execute_on_worker(Task([&](recording::Run& run) {
    if (run.is_finished())
      throw RpcError(v1::Error::FAILED_PRECONDITION, "The run has finished; resume it before steering.");
    logged_event = run.get_simulation().apply_steering(event);
    are_measurements_current_ = false;
    next_measurement_time_ = {};
  }));
  return logged_event;
}

void SessionWorker::save_copy(const std::filesystem::path& directory) {
  execute_on_worker(Task([&](recording::Run& run) { run.save_copy(directory); }));
}

void SessionWorker::write_results() {
  execute_on_worker(Task([](recording::Run&) {}), true);
}

void SessionWorker::execute_on_worker(Task task, bool writes_results) {
  std::future<void> result = task.get_future();
  {
    const std::scoped_lock lock(mutex_);
    if (record_.kind() != v1::SessionEntry::LIVE || state_.has_exited)
      throw RpcError(v1::Error::FAILED_PRECONDITION, "The session has no active run.");
    tasks_.push_back(std::move(task));
    are_results_requested_ |= writes_results;
    state_changed_.notify_all();
  }
  try {
    result.get();
  } catch (const std::future_error&) {
    throw RpcError(v1::Error::UNAVAILABLE, "The run stopped before the request was executed.");
  }
}

void SessionWorker::execute_tasks(recording::Run& run, std::unique_lock<std::mutex>& lock) {
  for (std::deque<Task> tasks = std::exchange(tasks_, {}); Task& task : tasks) {
    lock.unlock();
    task(run);
    lock.lock();
  }
}

void SessionWorker::execute_run() {
  lower_thread_priority();
  update_state([](WorkerState& state) { state.detail = "Building the model"; });
  recording::RunOptions options = make_run_options(options_);
  if (recording::is_run_directory(paths_.get_run_path()) && !record_.scenario().anatomy().has_image()) {
    options.simulation.anatomy = recording::RunReader(paths_.get_run_path()).get_anatomy();
  } else if (std::filesystem::exists(paths_.get_model_path())) {
    options.simulation.anatomy = anatomy::deserialise_model(read_file(paths_.get_model_path()));
  } else {
    options.simulation.anatomy = recording::load_scenario_anatomy(record_.scenario(), options.simulation);
  }
  update_state([](WorkerState& state) { state.detail = "Preparing the cells"; });
  recording::Run run(record_.scenario(), paths_.get_run_path(), options);
  const auto source =
      std::make_shared<HeartSource>(std::make_shared<recording::RunReader>(paths_.get_run_path()),
                                    options.simulation.anatomy, record_.scenario().view());
  if (run.is_finished()) {
    source->load_run_directory();
    source->mark_complete();
  } else {
    add_current_frame(run, *source);
    source->update_traces(run.get_simulation());
    update_measurements(run, *source);
  }
  publish_source(source);

  recording::RunHooks hooks;
  hooks.should_continue = [&](simulation::Simulation&) { return wait_for_next_step(run, *source); };
  hooks.on_frame = [&](std::int64_t frame_index,
                       const std::shared_ptr<const simulation::Snapshot>& snapshot) {
    source->add_frame(frame_index, snapshot, run.get_frame_range(), run.get_dropped_frame_count());
  };
  std::unique_lock lock(mutex_);
  while (!is_stop_requested_) {
    if (run.is_finished()) {
      state_.is_finished = true;
      state_.is_stepping = false;
      on_change_();
      state_changed_.wait(lock, [this] { return is_stop_requested_ || !tasks_.empty(); });
    } else {
      lock.unlock();
      try {
        run.execute(hooks);
      } catch (const std::exception&) {
        source->mark_complete();
        throw;
      }
      if (run.is_finished()) {
        source->update_traces(run.get_simulation());
        update_measurements(run, *source);
        source->mark_complete();
      }
      lock.lock();
    }
    are_results_requested_ = false;
    execute_tasks(run, lock);
  }
}

bool SessionWorker::wait_for_next_step(recording::Run& run, HeartSource& source) {
  const double time_ms = run.get_simulation().get_time_ms();
  if (time_ms != pace_origin_.time_ms) {
    if (run.get_frame_range().interval_ms == 0) add_current_frame(run, source);
    are_measurements_current_ = false;
  }
  std::unique_lock lock(mutex_);
  for (bool has_waited = false; !is_stop_requested_ && !are_results_requested_; has_waited = true) {
    execute_tasks(run, lock);
    const bool is_paused = !is_stepping_allowed_;
    lock.unlock();
    source.update_traces(run.get_simulation());
    if (!are_measurements_current_ && (is_paused || Clock::now() >= next_measurement_time_))
      update_measurements(run, source);
    on_change_();
    lock.lock();

    const Clock::time_point now = Clock::now();
    if (!std::exchange(state_.is_stepping, is_stepping_allowed_))
      pace_origin_ = rate_origin_ = {now, time_ms};
    if (const double seconds = to_seconds(now - rate_origin_.wall_time); seconds >= 1) {
      state_.rate_ms_per_s = (time_ms - rate_origin_.time_ms) / seconds;
      rate_origin_ = {now, time_ms};
    }
    const Clock::time_point due_time =
        pace_origin_.wall_time +
        from_seconds(pace_ms_per_s_ > 0 ? (time_ms - pace_origin_.time_ms) / pace_ms_per_s_ : 0);
    if (!tasks_.empty() || is_stop_requested_ || is_paused == is_stepping_allowed_) continue;
    if (!is_stepping_allowed_) {
      state_changed_.wait(lock);
    } else if (now < due_time) {
      state_changed_.wait_until(lock, due_time);
    } else {
      // Time lost while the solver was slow is not recovered later.
      state_.is_saturated = !has_waited;
      pace_origin_ = {has_waited ? due_time : now, time_ms};
      return true;
    }
  }
  return false;
}

void SessionWorker::update_measurements(recording::Run& run, HeartSource& source) {
  // Limits measurements to 1/20 of the wall time.
  constexpr int kIntervalFactor = 20;
  constexpr Clock::duration kMinInterval = std::chrono::milliseconds(300);
  const Clock::time_point start = Clock::now();
  source.update_measurements(run.get_simulation());
  next_measurement_time_ = start + std::max(kMinInterval, kIntervalFactor * (Clock::now() - start));
  are_measurements_current_ = true;
}

}  // namespace gheart::service
