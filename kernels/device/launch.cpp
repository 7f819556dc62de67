#include "kernels/device/launch.hpp"

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

namespace gheart {

void run_item_ranges(const DeviceContext& context, std::int64_t item_count, int nanoseconds_per_item,
                     const std::function<void(std::int64_t, std::int64_t)>& run_range) {
  if (context.get_device() == Device::kCudaOnHost) {
    for (std::int64_t end = item_count; end > 0; --end) run_range(end - 1, end);
    return;
  }
  constexpr std::int64_t kChunkSize = 256, kMinNanosecondsPerThread = 300'000;
  const std::int64_t thread_count = std::min<std::int64_t>(
      context.get_thread_count(), item_count * nanoseconds_per_item / kMinNanosecondsPerThread);
  std::atomic<std::int64_t> next_item = 0;
  const auto run_worker = [&] {
    for (std::int64_t first = 0; (first = next_item.fetch_add(kChunkSize)) < item_count;)
      run_range(first, std::min(item_count, first + kChunkSize));
  };
  // These threads block while they wait. OpenMP threads spin, which costs a time slice per short launch while
  // a solver occupies the cores.
  std::vector<std::jthread> workers;
  for (int i = 1; i < thread_count; ++i) workers.emplace_back(run_worker);
  run_worker();
}

}  // namespace gheart
