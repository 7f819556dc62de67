#pragma once

#include <mutex>

#include "kernels/device/device.hpp"

namespace gheart {

/// A short test of one method's CUDA kernels against an independent result. Each method defines one.
class GpuSelfCheck {
 public:
  /// `run_check` must request `Device::kCuda` explicitly, and returns whether the results are correct.
  constexpr GpuSelfCheck(const char* method_name, bool (*run_check)())
      : method_name_(method_name), run_check_(run_check) {}

  /// The first call runs the check, and logs the reason if it fails or throws. Thread-safe.
  bool has_passed();

 private:
  const char* method_name_;
  bool (*run_check_)();
  std::once_flag once_;
  bool has_passed_ = false;
};

/// Resolves `Device::kAuto` to CUDA if a GPU is usable and passes `self_check`, and otherwise to the CPU.
/// Returns any other device unchanged, but throws DeviceUnavailableError for CUDA if no GPU is usable.
Device resolve_device(Device requested, GpuSelfCheck& self_check);

}  // namespace gheart
