#include <stdexcept>

#include "kernels/core/resource_limits.hpp"
#include "kernels/device/cuda/check.hpp"
#include "kernels/device/cuda/probe.hpp"
#include "kernels/device/device.hpp"

namespace gheart {

void check_cuda(cudaError_t error, const char* operation) {
  if (error == cudaSuccess) return;
  cudaGetLastError();
  throw std::runtime_error(std::string("CUDA error in ") + operation + ": " + cudaGetErrorString(error));
}

GpuStatus get_gpu_status() {
  int driver_version = 0, device_count = 0, device = 0;
  cudaDriverGetVersion(&driver_version);
  cudaError_t error = cudaGetDeviceCount(&device_count);
  if (error == cudaErrorNoDevice || (error == cudaErrorInsufficientDriver && driver_version == 0)) {
    if (!has_nvidia_gpu()) return {.description = "no GPU"};
    return {.is_present = true,
            .description = driver_version == 0 ? "the GPU has no CUDA driver"
                                               : "the GPU is not visible to this process"};
  }
  cudaDeviceProp properties{};
  std::size_t free_bytes = 0, total_bytes = 0;
  if (error == cudaSuccess) error = cudaGetDevice(&device);
  if (error == cudaSuccess) error = cudaGetDeviceProperties(&properties, device);
  if (error == cudaSuccess) error = probe_device_code();
  if (error == cudaSuccess) error = cudaMemGetInfo(&free_bytes, &total_bytes);
  if (error != cudaSuccess)
    return {.is_present = true,
            .description = std::string("the GPU cannot be used: ") + cudaGetErrorString(error)};
  return {true, true, properties.name, static_cast<std::int64_t>(free_bytes)};
}

void select_gpu(int gpu_index) {
  if (int device_count = 0; cudaGetDeviceCount(&device_count) == cudaSuccess && device_count > 0)
    cudaSetDevice(gpu_index % device_count);
}

}  // namespace gheart
