#pragma once

#include <cstddef>
#include <memory>

#include "kernels/device/device.hpp"

namespace gheart {

class KernelQueue;

/// Whether the kernels library contains CUDA code. Calls into cuda/ directories belong under `if constexpr
/// (kHasCuda)`, so that they need no stubs. Valid only in the sources of that library.
#ifdef GHEART_WITH_CUDA
constexpr bool kHasCuda = true;
#else
constexpr bool kHasCuda = false;
#endif

enum class Allocation {
  kZeroed,
  /// `Device::kCudaOnHost` fills the memory with a non-zero pattern.
  kUninitialised,
  /// Zeroed host memory that kernels can also access.
  kPinned,
};

/// A copy of `row_count` rows of `row_bytes` each. A pitch is the distance in bytes between row starts.
struct CopyShape {
  std::size_t row_bytes;
  std::size_t row_count = 1;
  std::size_t destination_pitch = row_bytes, source_pitch = row_bytes;
};

/// The memory and the work queue of one device. Allocations, copies and launches take effect in call order.
/// Each CUDA context has its own stream, so contexts on one GPU do not wait for each other.
class DeviceContext {
 public:
  DeviceContext(const DeviceContext&) = delete;
  DeviceContext& operator=(const DeviceContext&) = delete;
  virtual ~DeviceContext() = default;

  /// Never `Device::kAuto`.
  Device get_device() const { return device_; }
  /// Maximum number of host threads per launch.
  int get_thread_count() const { return thread_count_; }
  /// Returns whether kernels may access ordinary host arrays. False for emulated CUDA, as on a GPU.
  bool shares_host_memory() const { return device_ == Device::kCpu || device_ == Device::kReference; }

  /// The memory may outlive the context.
  virtual std::shared_ptr<std::byte> allocate(std::size_t byte_count, Allocation allocation) = 0;
  /// Either pointer may be in host or device memory. Returns when the copy and all earlier work are complete.
  virtual void copy(void* destination, const void* source, CopyShape shape) = 0;
  /// Returns null unless the device is `Device::kCuda`.
  virtual KernelQueue* get_gpu_queue() { return nullptr; }

 protected:
  DeviceContext(Device device, int thread_count) : device_(device), thread_count_(thread_count) {}

 private:
  Device device_;
  int thread_count_;
};

/// `device` is a result of `resolve_device`. A `thread_count` of 0 uses the caller's thread budget.
std::unique_ptr<DeviceContext> make_device_context(Device device, int thread_count);

}  // namespace gheart
