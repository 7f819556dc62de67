#include "kernels/device/context.hpp"

#include <cstring>
#include <stdexcept>

#include "kernels/core/host_memory.hpp"
#include "kernels/core/parallel.hpp"
#include "kernels/device/cuda/factory.hpp"

namespace gheart {
namespace {

class HostContext final : public DeviceContext {
 public:
  HostContext(Device device, int thread_count) : DeviceContext(device, thread_count) {}

  std::shared_ptr<std::byte> allocate(std::size_t byte_count, Allocation allocation) override {
    constexpr int kUninitialisedPattern = 0xa5;
    std::shared_ptr<std::byte> memory = allocate_host_memory(byte_count);
    if (allocation == Allocation::kUninitialised && get_device() == Device::kCudaOnHost)
      std::memset(memory.get(), kUninitialisedPattern, byte_count);
    return memory;
  }

  void copy(void* destination, const void* source, CopyShape shape) override {
    for (std::size_t row = 0; row < shape.row_count; ++row) {
      std::memcpy(static_cast<std::byte*>(destination) + row * shape.destination_pitch,
                  static_cast<const std::byte*>(source) + row * shape.source_pitch, shape.row_bytes);
    }
  }
};

}  // namespace

std::unique_ptr<DeviceContext> make_device_context(Device device, int thread_count) {
  if (device == Device::kAuto) throw std::invalid_argument("device is kAuto; call resolve_device first");
  if (device == Device::kCuda) return make_cuda_context(resolve_thread_count(thread_count));
  return std::make_unique<HostContext>(device, resolve_thread_count(thread_count));
}

}  // namespace gheart
