#pragma once

#include <condition_variable>
#include <mutex>
#include <stop_token>

#include "server/service/clock.hpp"

namespace gheart::service {

/// Wakes one waiting thread. `notify` may be called under any lock, and is latched until the next wait.
class AutoResetEvent {
 public:
  void notify() {
    const std::scoped_lock lock(mutex_);
    is_set_ = true;
    condition_.notify_one();
  }

  void wait_until(const std::stop_token& stop_token, Clock::time_point deadline) {
    std::unique_lock lock(mutex_);
    condition_.wait_until(lock, stop_token, deadline, [this] { return is_set_; });
    is_set_ = false;
  }

 private:
  std::mutex mutex_;
  std::condition_variable_any condition_;
  bool is_set_ = false;
};

}  // namespace gheart::service
