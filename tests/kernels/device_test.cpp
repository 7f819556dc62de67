#include <doctest/doctest.h>

#include <algorithm>

#include "kernels/core/log.hpp"
#include "kernels/core/thread_budget.hpp"
#include "kernels/device/buffer.hpp"
#include "kernels/device/launch.hpp"
#include "kernels/device/selection.hpp"
#include "kernels/meshing/self_check.hpp"
#include "tests/kernels/devices.hpp"

namespace gheart::testing {
namespace {

void check_buffer_transfers(Device device) {
  CAPTURE(device);
  const std::unique_ptr<DeviceContext> context = make_device_context(device, 1);
  for (const Allocation allocation : {Allocation::kZeroed, Allocation::kPinned}) {
    const DeviceBuffer<int> buffer(*context, 6, allocation);
    buffer.write(std::array{7, 8}, 3);
    CHECK(buffer.read() == std::vector{0, 0, 0, 7, 8, 0});
    const std::array column{1, 2};
    context->copy(buffer.data() + 1, column.data(),
                  {.row_bytes = sizeof(int), .row_count = 2, .destination_pitch = 3 * sizeof(int)});
    CHECK(buffer.read() == std::vector{0, 1, 0, 7, 2, 0});
  }
}

TEST_CASE("device buffers are zeroed, and transfer ranges and strided rows") {
  for (const Device device : kHostDevices) check_buffer_transfers(device);
}

TEST_CASE("GPU buffers are zeroed, and transfer ranges and strided rows" * doctest::test_suite("gpu")) {
  check_buffer_transfers(require_gpu());
}

TEST_CASE("a host launch runs each item once, and emulated CUDA has reversed order and dirty memory") {
  std::vector<int> run_counts(10'001);
  run_item_ranges(*make_device_context(Device::kCpu, 3), std::ssize(run_counts), 1000,
                  [&](std::int64_t first, std::int64_t end) {
                    while (first < end) ++run_counts[first++];
                  });
  CHECK(std::ranges::count(run_counts, 1) == std::ssize(run_counts));

  const std::unique_ptr<DeviceContext> emulated = make_device_context(Device::kCudaOnHost, 3);
  std::vector<std::int64_t> order;
  run_item_ranges(*emulated, 3, 1000, [&](std::int64_t first, std::int64_t) { order.push_back(first); });
  CHECK(order == std::vector<std::int64_t>{2, 1, 0});
  CHECK(DeviceBuffer<int>(*emulated, 1, Allocation::kUninitialised).read()[0] != 0);
}

TEST_CASE("a self-check runs once, and its failure is reported to the log handler") {
  static int run_count = 0;
  std::vector<std::string> messages;
  set_log_handler([&](std::string_view message) { messages.emplace_back(message); });
  GpuSelfCheck passing("a", [] { return ++run_count > 0; }), failing("b", [] { return false; }),
      throwing("c", []() -> bool { throw std::runtime_error("out of memory"); });
  for (int repetition = 0; repetition < 2; ++repetition) {
    CHECK(passing.has_passed());
    CHECK_FALSE(failing.has_passed());
    CHECK_FALSE(throwing.has_passed());
  }
  set_log_handler({});
  CHECK(run_count == 1);
  CHECK(messages == std::vector<std::string>{"the GPU is not used for b: its results fail the self-check",
                                             "the GPU is not used for c: out of memory"});
}

TEST_CASE(
    "auto selects only a usable GPU that passes the self-check, and an explicit device is never replaced") {
  GpuSelfCheck passing("a", [] { return true; }), failing("b", [] { return false; });
  const bool is_gpu_usable = get_gpu_status().is_usable;
  CHECK(resolve_device(Device::kAuto, passing) == (is_gpu_usable ? Device::kCuda : Device::kCpu));
  CHECK(resolve_device(Device::kAuto, failing) == Device::kCpu);
  CHECK(resolve_device(Device::kCpu, passing) == Device::kCpu);
  if (is_gpu_usable)
    CHECK(resolve_device(Device::kCuda, failing) == Device::kCuda);
  else
    CHECK_THROWS_AS(resolve_device(Device::kCuda, passing), DeviceUnavailableError);
}

TEST_CASE("emulated CUDA passes the self-check that selects the GPU for marching cubes") {
  CHECK(meshing::check_marching_cubes(Device::kCudaOnHost, meshing::kSelectionCheckSideLength).has_passed);
}

TEST_CASE("a context with a thread count of 0 uses the caller's thread budget") {
  const ScopedThreadLimit limit(5);
  CHECK(make_device_context(Device::kCpu, 0)->get_thread_count() == 5);
  CHECK(make_device_context(Device::kCpu, 3)->get_thread_count() == 3);
}

}  // namespace
}  // namespace gheart::testing
