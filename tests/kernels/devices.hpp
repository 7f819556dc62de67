#pragma once

#include <doctest/doctest.h>

#include <array>

#include "kernels/device/device.hpp"
#include "kernels/solver/solver.hpp"

namespace gheart::testing {

/// The single-precision back ends that run without a GPU.
inline constexpr std::array kHostDevices{Device::kCpu, Device::kCudaOnHost};

/// For cases in the suite "gpu". Fails the case if the GPU is unusable. Unlike `Device::kAuto`, the result
/// never falls back to the CPU.
inline Device require_gpu() {
  const GpuStatus status = get_gpu_status();
  REQUIRE_MESSAGE(status.is_usable, status.description);
  return Device::kCuda;
}

}  // namespace gheart::testing
