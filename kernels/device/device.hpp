#pragma once

#include <cstdint>
#include <string>

namespace gheart {

enum class Device {
  kAuto,        ///< CUDA if the GPU passes the method's self-check, otherwise the CPU; see `resolve_device`.
  kCpu,         ///< Float, with the widest SIMD instruction set of the CPU.
  kCuda,        ///< Float; throws DeviceUnavailableError if no GPU is usable.
  kReference,   ///< Scalar double without look-up tables. Slow; for verification.
  kCudaOnHost,  ///< The CUDA kernel code, run on the host. Slow; for verification.
};

constexpr const char* get_device_label(Device device) {
  switch (device) {
    case Device::kAuto:
      return "auto";
    case Device::kCpu:
      return "cpu";
    case Device::kCuda:
      return "cuda";
    case Device::kReference:
      return "reference";
    case Device::kCudaOnHost:
      return "cuda-on-host";
  }
  return "invalid";
}

struct GpuStatus {
  bool is_usable = false;
  /// The node has a GPU, whether or not it is usable.
  bool is_present = false;
  /// The GPU's name, or the reason why no GPU is usable.
  std::string description;
  std::int64_t free_bytes = 0;
};

GpuStatus get_gpu_status();

/// Binds the calling thread to GPU `gpu_index` modulo the number of visible GPUs. Other threads use GPU 0.
void select_gpu(int gpu_index);

}  // namespace gheart
