#pragma once

#include <algorithm>
#include <memory>

#include "kernels/monodomain/step/stepper.hpp"

namespace gheart {

/// Base class of the steppers whose arrays are in host memory.
template <class Real>
class HostStepper : public Stepper {
 public:
  void gather(const void* array, std::span<const std::int64_t> slots, float* values) override {
    std::transform(slots.begin(), slots.end(), values, [&](std::int64_t slot) {
      return static_cast<float>(static_cast<const Real*>(array)[slot]);
    });
  }
};

/// Creates the multithreaded SIMD (Highway) stepper.
std::unique_ptr<Stepper> make_vector_stepper(int thread_count);
/// Create steppers that run the GPU kernels and work lists warp by warp on the host: in double precision
/// without look-up tables (reference), or in float exactly as on a GPU (emulated CUDA).
std::unique_ptr<Stepper> make_reference_stepper(int thread_count);
std::unique_ptr<Stepper> make_emulated_cuda_stepper(int thread_count);

}  // namespace gheart
