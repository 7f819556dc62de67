// Replaces every cuda/ directory in a build without CUDA.
#include "kernels/core/error.hpp"
#include "kernels/core/resource_limits.hpp"
#include "kernels/device/cuda/factory.hpp"

namespace gheart {

GpuStatus get_gpu_status() { return {.is_present = has_nvidia_gpu(), .description = "built without CUDA"}; }

void select_gpu(int /*gpu_index*/) {}

std::unique_ptr<DeviceContext> make_cuda_context(int /*thread_count*/) {
  throw DeviceUnavailableError(get_gpu_status().description);
}

}  // namespace gheart
