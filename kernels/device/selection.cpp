#include "kernels/device/selection.hpp"

#include <atomic>
#include <format>

#include "kernels/core/error.hpp"
#include "kernels/core/log.hpp"

namespace gheart {
namespace {

/// Evaluated once, so that `Device::kAuto` resolves consistently within a process.
bool is_gpu_eligible() {
  static const bool is_eligible = [] {
    const GpuStatus gpu = get_gpu_status();
    if (gpu.is_present && !gpu.is_usable) log_kernel_warning("using the CPU: " + gpu.description);
    return gpu.is_usable;
  }();
  return is_eligible;
}

/// Only success is cached: the query takes milliseconds, and a failure such as exhausted memory is transient.
void require_usable_gpu() {
  static std::atomic<bool> was_usable = false;
  if (was_usable) return;
  if (const GpuStatus gpu = get_gpu_status(); !gpu.is_usable)
    throw DeviceUnavailableError("cannot run on CUDA: " + gpu.description);
  was_usable = true;
}

}  // namespace

bool GpuSelfCheck::has_passed() {
  std::call_once(once_, [this] {
    std::string reason = "its results fail the self-check";
    try {
      has_passed_ = run_check_();
    } catch (const std::exception& error) {
      reason = error.what();
    }
    if (!has_passed_) log_kernel_warning(std::format("the GPU is not used for {}: {}", method_name_, reason));
  });
  return has_passed_;
}

Device resolve_device(Device requested, GpuSelfCheck& self_check) {
  if (requested == Device::kAuto)
    return is_gpu_eligible() && self_check.has_passed() ? Device::kCuda : Device::kCpu;
  if (requested == Device::kCuda) require_usable_gpu();
  return requested;
}

}  // namespace gheart
