// The step and record loop of a run.

#include <algorithm>
#include <cmath>
#include <format>

#include "kernels/core/thread_budget.hpp"
#include "server/recording/format/records.hpp"
#include "server/recording/results.hpp"
#include "server/recording/run_impl.hpp"

namespace gheart::recording {
namespace {

using namespace std::chrono_literals;

/// Quiescence is tested at fixed simulated times, so that a run's end time is independent of the wall clock.
constexpr double kQuiescenceCheckIntervalMs = 10;

double compute_next_multiple(double time_ms, double interval_ms) {
  return (std::floor((time_ms + kRunTimeToleranceMs) / interval_ms) + 1) * interval_ms;
}

}  // namespace

std::int64_t Run::Impl::get_first_frame_from(double time_ms) const {
  const double interval_ms = scenario_.record().every_ms();
  return interval_ms > 0 ? std::llround(std::ceil((time_ms - kRunTimeToleranceMs) / interval_ms)) : 0;
}

std::int64_t Run::Impl::get_first_frame_after(double time_ms) const {
  return get_first_frame_from(time_ms + 2 * kRunTimeToleranceMs);
}

void Run::Impl::execute(const RunHooks& hooks) {
  if (is_finished_) return;
  const ScopedThreadLimit limit(options_.simulation.thread_count);
  try {
    if (directory_->get_manifest().state() != v1::RunManifest::RUNNING)
      directory_->update_manifest(
          [](v1::RunManifest& manifest) { manifest.set_state(v1::RunManifest::RUNNING); });
    finalise_run(run_step_loop(hooks));
  } catch (const DivergenceError& error) {
    record_failure(v1::RunManifest::FAILED, error.what());
    write_message(paths_.get_traces_path(), simulation_->get_traces().SerializeAsString());
    write_trace_tables(paths_, simulation_->get_traces());
    throw;
  } catch (const DiskFullError& error) {
    record_failure(v1::RunManifest::STOPPED, error.what());
    throw;
  } catch (const std::exception& error) {
    record_failure(v1::RunManifest::FAILED, error.what());
    throw;
  }
}

bool Run::Impl::run_step_loop(const RunHooks& hooks) {
  const v1::RecordSettings& record = scenario_.record();
  const std::chrono::duration<double> checkpoint_period(record.checkpoint_every_s());
  for (;;) {
    const double now_ms = simulation_->get_time_ms();
    record_frames(hooks);
    for (;
         !steering_to_replay_.empty() && steering_to_replay_.front().at_ms() <= now_ms + kRunTimeToleranceMs;
         steering_to_replay_.pop_front())
      simulation_->apply_steering(steering_to_replay_.front());
    if (now_ms >= scenario_.duration_ms() - kRunTimeToleranceMs) return true;
    if (options_.end_when_quiescent && now_ms > 0 && std::fmod(now_ms, kQuiescenceCheckIntervalMs) == 0 &&
        simulation_->is_quiescent())
      return true;
    const bool is_checkpoint_due =
        record.checkpoint_every_ms() > 0
            ? now_ms >=
                  compute_next_multiple(checkpoint_ms_, record.checkpoint_every_ms()) - kRunTimeToleranceMs
            : Clock::now() - last_checkpoint_time_ >= checkpoint_period && now_ms > checkpoint_ms_;
    if (is_checkpoint_due && are_checkpoints_enabled(record)) post_checkpoint();
    if (hooks.should_continue && !hooks.should_continue(*simulation_)) return false;
    if (Clock::now() >= next_progress_time_ ||
        simulation_->get_steering_log().size() != logged_steering_count_)
      post_progress();
    advance_batch();
  }
}

void Run::Impl::advance_batch() {
  const v1::RecordSettings& record = scenario_.record();
  const Solver& solver = simulation_->get_solver();
  const double macro_step_ms =
      static_cast<double>(solver.get_steps_per_macro_step()) / solver.get_steps_per_ms();
  const double now_ms = simulation_->get_time_ms();
  double target_ms = std::min(now_ms + batch_ms_, scenario_.duration_ms());
  if (record.every_ms() > 0)
    target_ms = std::min(target_ms, static_cast<double>(next_frame_index_) * record.every_ms());
  if (record.checkpoint_every_ms() > 0)
    target_ms = std::min(target_ms, compute_next_multiple(now_ms, record.checkpoint_every_ms()));
  if (options_.end_when_quiescent)
    target_ms = std::min(target_ms, compute_next_multiple(now_ms, kQuiescenceCheckIntervalMs));
  if (!steering_to_replay_.empty()) target_ms = std::min(target_ms, steering_to_replay_.front().at_ms());

  const Clock::time_point start_time = Clock::now();
  simulation_->advance_to(std::max(target_ms - kRunTimeToleranceMs, now_ms + macro_step_ms / 2));
  const double advanced_ms = simulation_->get_time_ms() - now_ms;
  // Resting tissue steps many times faster than a wave that may follow, so the batch length is capped.
  constexpr double kMaxBatchMs = 5;
  batch_ms_ = std::min<double>(advanced_ms * (50.0ms / (Clock::now() - start_time + 1us)), kMaxBatchMs);
}

void Run::Impl::record_frames(const RunHooks& hooks) {
  std::shared_ptr<const simulation::Snapshot> snapshot;
  for (const std::int64_t end = get_first_frame_after(simulation_->get_time_ms()); next_frame_index_ < end;) {
    if (!snapshot) snapshot = simulation_->take_snapshot();
    queue_.post(
        [this, snapshot, &grid = simulation_->get_grid()] { directory_->add_frame(grid, *snapshot); });
    const std::int64_t frame_index = next_frame_index_++;
    if (hooks.on_frame) hooks.on_frame(frame_index, snapshot);
  }
}

bool are_checkpoints_enabled(const v1::RecordSettings& record) {
  return !record.has_checkpoint_every_ms() || record.checkpoint_every_ms() > 0;
}

void Run::Impl::post_checkpoint() {
  // The solver state is streamed to the file without a copy; only the commit is queued. The queue is drained
  // first because it may still hold a file of the same name.
  queue_.wait_until_idle();
  checkpoint_ms_ = simulation_->get_time_ms();
  const auto file = write_checkpoint(paths_.get_checkpoint_path(checkpoint_ms_),
                                     simulation_->save_checkpoint(), options_.simulation.thread_count);
  queue_.post([this, file] { directory_->add_checkpoint(*file); });
  last_checkpoint_time_ = Clock::now();
}

void Run::Impl::post_progress() {
  std::vector<v1::Event> steering = simulation_->get_steering_log();
  logged_steering_count_ = steering.size();
  steering.insert(steering.end(), steering_to_replay_.begin(), steering_to_replay_.end());
  std::string traces = simulation_->get_traces().SerializeAsString();
  // Traces are rewritten in full, so the interval grows with their size to limit the rate to 1 MB/s.
  next_progress_time_ = Clock::now() + 1s + std::chrono::microseconds(traces.size());
  queue_.post([this, steering = std::move(steering), traces = std::move(traces),
               now_ms = simulation_->get_time_ms()] {
    write_message(paths_.get_traces_path(), traces);
    directory_->update_manifest([&](v1::RunManifest& manifest) {
      manifest.set_simulated_ms(now_ms);
      *manifest.mutable_steering() = {steering.begin(), steering.end()};
    });
  });
}

void Run::Impl::finalise_run(bool reached_end) {
  post_progress();
  const bool keep_checkpoints = !reached_end || options_.keep_checkpoints;
  if (keep_checkpoints && are_checkpoints_enabled(scenario_.record())) post_checkpoint();
  queue_.post([this] { directory_->flush_frames(); });
  write_results(paths_, *simulation_, collect_summary_warnings());
  queue_.wait_until_idle();
  directory_->update_manifest([&](v1::RunManifest& manifest) {
    manifest.set_state(reached_end ? v1::RunManifest::FINISHED : v1::RunManifest::STOPPED);
  });
  if (!keep_checkpoints) directory_->remove_checkpoints();
  is_finished_ = reached_end;
}

void Run::Impl::record_failure(v1::RunManifest::State state, const std::string& message) {
  try {
    queue_.wait_until_idle();
  } catch (const std::exception&) {
    // Ignored: only the first failure is reported.
  }
  try {
    directory_->update_manifest([&](v1::RunManifest& manifest) {
      manifest.set_state(state);
      manifest.set_error(message);
    });
  } catch (const std::exception&) {
    // Ignored: on a full disk this write may fail too. The run then appears as interrupted and can still be
    // resumed.
  }
}

std::vector<std::string> Run::Impl::collect_summary_warnings() const {
  std::vector<std::string> warnings = warnings_;
  if (const std::int64_t dropped_count = get_dropped_frame_count(); dropped_count > 0)
    warnings.push_back(
        std::format("The oldest {} frames were dropped to stay within the disk quota.", dropped_count));
  return warnings;
}

}  // namespace gheart::recording
