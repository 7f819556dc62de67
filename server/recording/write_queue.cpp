#include "server/recording/write_queue.hpp"

namespace gheart::recording {

WriteQueue::WriteQueue() : thread_([this](const std::stop_token& stop) { run_worker_loop(stop); }) {}

void WriteQueue::wait_for_capacity(std::unique_lock<std::mutex>& lock, std::size_t max_pending_count) {
  state_changed_.wait(lock, [&] { return jobs_.size() <= max_pending_count; });
  if (failure_) std::rethrow_exception(failure_);
}

void WriteQueue::post(std::function<void()> job) {
  constexpr std::size_t kMaxPending = 7;
  std::unique_lock lock(mutex_);
  wait_for_capacity(lock, kMaxPending);
  jobs_.push_back(std::move(job));
  state_changed_.notify_all();
}

void WriteQueue::wait_until_idle() {
  std::unique_lock lock(mutex_);
  wait_for_capacity(lock, 0);
}

void WriteQueue::run_worker_loop(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (state_changed_.wait(lock, stop, [&] { return !jobs_.empty(); })) {
    std::function<void()> job = std::move(jobs_.front());
    lock.unlock();
    std::exception_ptr failure;
    try {
      job();
    } catch (...) {
      failure = std::current_exception();
    }
    job = nullptr;
    lock.lock();
    jobs_.pop_front();
    failure_ = failure;
    if (failure) jobs_.clear();
    state_changed_.notify_all();
  }
}

}  // namespace gheart::recording
