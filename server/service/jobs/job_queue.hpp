#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <generator>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include "server/service/clock.hpp"

// GCC reports a false mismatch in a coroutine when it inlines std::generator's operator new but not its
// operator delete. The warning is located in the coroutine, so it stays disabled after this header.
#pragma GCC diagnostic ignored "-Wmismatched-new-delete"

namespace gheart::service {

/// The body of a job: a coroutine that yields its completed fraction, in [0, 1], after each step. At a yield
/// it may be suspended, resumed on another thread, or destroyed, so it must hold no lock there.
using JobSteps = std::generator<double>;

struct Job {
  /// The unit of fairness and of `max_jobs_per_owner`.
  std::string owner;
  /// Cancels the job at its next yield. A long step should also poll it.
  std::stop_token stop_token;
  JobSteps steps;
  /// Called with each yielded fraction. Optional.
  std::move_only_function<void(double)> on_progress;
  /// Called once, after `steps` is destroyed, with null or the failure. Cancellation is an RpcError
  /// (CANCELLED). Must not throw.
  std::move_only_function<void(std::exception_ptr)> on_complete;
};

struct JobQueueOptions {
  int thread_count = 3;
  /// Limits on queued plus running jobs.
  int max_jobs = 16;
  int max_jobs_per_owner = 8;
  /// A job is requeued at its first yield after this time.
  Clock::duration time_slice = std::chrono::milliseconds(50);
};

/// Runs long computations in time slices: round robin over owners, then over the jobs of an owner.
/// Thread-safe.
class JobQueue {
 public:
  explicit JobQueue(const JobQueueOptions& options = {});
  /// Cancels the remaining jobs, and waits for their `on_complete` calls.
  ~JobQueue();

  /// Throws RpcError (RESOURCE_EXHAUSTED) at a limit, in which case no callback of `job` is called.
  void submit_job(Job job);
  std::size_t get_job_count() const;

 private:
  struct Entry;
  struct OwnerState {
    int job_count = 0;
    /// The sequence number of the owner's latest slice, or 0 before its first.
    std::uint64_t last_slice = 0;
  };

  void run_worker_loop(const std::stop_token& stop_token);
  /// Blocks until a job is runnable. Returns null once the queue is stopping and empty.
  std::unique_ptr<Entry> take_next_job(const std::stop_token& stop_token);
  /// Returns whether the job has finished. Throws its failure.
  bool run_slice(Entry& entry, const std::stop_token& stop_token) const;
  void complete_job(std::unique_ptr<Entry> entry, std::exception_ptr failure);

  const JobQueueOptions options_;
  mutable std::mutex mutex_;
  std::condition_variable_any job_available_;
  std::list<std::unique_ptr<Entry>> runnable_jobs_;
  std::map<std::string, OwnerState> owners_;
  int job_count_ = 0;
  std::uint64_t slice_count_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace gheart::service
