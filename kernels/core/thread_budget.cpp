#include "kernels/core/thread_budget.hpp"

#include <omp.h>

#include <algorithm>
#include <atomic>

#include "kernels/core/resource_limits.hpp"

namespace gheart {
namespace {

std::atomic<int> process_thread_budget = 0;
thread_local int scoped_thread_limit = 0;

}  // namespace

void set_thread_budget(int thread_count) { process_thread_budget = thread_count; }

int get_thread_budget() {
  if (scoped_thread_limit > 0) return scoped_thread_limit;
  const int budget = process_thread_budget;
  return budget > 0 ? budget : std::min(omp_get_max_threads(), get_available_core_count());
}

ScopedThreadLimit::ScopedThreadLimit(int thread_count) : previous_thread_count_(scoped_thread_limit) {
  if (thread_count > 0) scoped_thread_limit = thread_count;
}

ScopedThreadLimit::~ScopedThreadLimit() { scoped_thread_limit = previous_thread_count_; }

}  // namespace gheart
