#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

namespace gheart::recording {

/// Runs jobs in order on a worker thread. After a job throws, no further job runs, and `post` and
/// `wait_until_idle` rethrow the exception, so a checkpoint is never written after a failed frame.
class WriteQueue {
 public:
  /// The destructor runs the remaining jobs.
  WriteQueue();

  /// Blocks while the queue is full, which bounds the memory held by pending jobs.
  void post(std::function<void()> job);
  /// Waits until every job has run.
  void wait_until_idle();

 private:
  void run_worker_loop(const std::stop_token& stop);
  void wait_for_capacity(std::unique_lock<std::mutex>& lock, std::size_t max_pending_count);

  std::mutex mutex_;
  std::condition_variable_any state_changed_;
  /// The running job stays at the front until it completes.
  std::deque<std::function<void()>> jobs_;
  std::exception_ptr failure_;
  std::jthread thread_;
};

}  // namespace gheart::recording
