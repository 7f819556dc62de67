#include "server/service/jobs/job_queue.hpp"

#include <algorithm>
#include <format>
#include <optional>

#include "server/service/rpc_error.hpp"

namespace gheart::service {

struct JobQueue::Entry {
  Job job;
  /// Empty before the first step.
  std::optional<std::ranges::iterator_t<JobSteps>> position;
};

JobQueue::JobQueue(const JobQueueOptions& options) : options_(options) {
  for (int index = 0; index < options.thread_count; ++index)
    threads_.emplace_back([this](const std::stop_token& stop_token) { run_worker_loop(stop_token); });
}

JobQueue::~JobQueue() {
  for (std::jthread& thread : threads_) thread.request_stop();
}

void JobQueue::submit_job(Job job) {
  auto entry = std::make_unique<Entry>(std::move(job));
  const std::scoped_lock lock(mutex_);
  const auto owner = owners_.find(entry->job.owner);
  if (job_count_ >= options_.max_jobs ||
      (owner != owners_.end() && owner->second.job_count >= options_.max_jobs_per_owner)) {
    throw RpcError(v1::Error::RESOURCE_EXHAUSTED,
                   std::format("The job queue is full ({} jobs in total, {} per link); retry later.",
                               options_.max_jobs, options_.max_jobs_per_owner));
  }
  ++job_count_;
  ++owners_[entry->job.owner].job_count;
  runnable_jobs_.push_back(std::move(entry));
  job_available_.notify_one();
}

std::size_t JobQueue::get_job_count() const {
  const std::scoped_lock lock(mutex_);
  return job_count_;
}

void JobQueue::run_worker_loop(const std::stop_token& stop_token) {
  while (std::unique_ptr<Entry> entry = take_next_job(stop_token)) {
    bool is_finished = true;
    std::exception_ptr failure;
    try {
      is_finished = run_slice(*entry, stop_token);
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
    if (is_finished) {
      complete_job(std::move(entry), std::move(failure));
    } else {
      const std::scoped_lock lock(mutex_);
      runnable_jobs_.push_back(std::move(entry));
    }
  }
}

std::unique_ptr<JobQueue::Entry> JobQueue::take_next_job(const std::stop_token& stop_token) {
  std::unique_lock lock(mutex_);
  if (!job_available_.wait(lock, stop_token, [this] { return !runnable_jobs_.empty(); })) return nullptr;
  // Cancelled jobs come first, so that they release their resources. Ties are broken in queue order.
  const auto next = std::ranges::min_element(runnable_jobs_, {}, [this](const std::unique_ptr<Entry>& entry) {
    return std::pair(!entry->job.stop_token.stop_requested(), owners_.at(entry->job.owner).last_slice);
  });
  std::unique_ptr<Entry> entry = std::move(*next);
  runnable_jobs_.erase(next);
  owners_.at(entry->job.owner).last_slice = ++slice_count_;
  return entry;
}

bool JobQueue::run_slice(Entry& entry, const std::stop_token& stop_token) const {
  Job& job = entry.job;
  const Clock::time_point deadline = Clock::now() + options_.time_slice;
  do {
    throw_if_cancelled(stop_token);
    throw_if_cancelled(job.stop_token);
    if (entry.position) {
      ++*entry.position;
    } else {
      entry.position = job.steps.begin();
    }
    if (*entry.position == std::default_sentinel) return true;
    if (job.on_progress) job.on_progress(**entry.position);
  } while (Clock::now() < deadline);
  return false;
}

void JobQueue::complete_job(std::unique_ptr<Entry> entry, std::exception_ptr failure) {
  auto on_complete = std::move(entry->job.on_complete);
  const std::string owner = std::move(entry->job.owner);
  entry.reset();
  {
    const std::scoped_lock lock(mutex_);
    --job_count_;
    if (--owners_.at(owner).job_count == 0) owners_.erase(owner);
  }
  on_complete(std::move(failure));
}

}  // namespace gheart::service
