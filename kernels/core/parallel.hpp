#pragma once

#include <cstdint>
#include <exception>
#include <mutex>

#include "kernels/core/resource_limits.hpp"
#include "kernels/core/thread_budget.hpp"

namespace gheart {

/// Returns `requested_count`, or the thread budget if it is 0.
inline int resolve_thread_count(int requested_count) {
  return requested_count > 0 ? requested_count : get_thread_budget();
}

/// Calls `body(i)` for each i in [0, count) on up to thread_count threads. An exception from `body` is
/// rethrown after the loop.
template <class Body>
void parallel_for(std::int64_t count, int thread_count, const Body& body) {
  std::exception_ptr error;
  std::mutex error_mutex;
#pragma omp parallel for schedule(guided) num_threads(resolve_thread_count(thread_count)) if (count > 1)
  for (std::int64_t i = 0; i < count; ++i) {
    try {
      body(i);
    } catch (...) {
      const std::scoped_lock lock(error_mutex);
      error = std::current_exception();
    }
  }
  if (error) std::rethrow_exception(error);
}

}  // namespace gheart
