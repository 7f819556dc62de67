#pragma once

#include "kernels/device/context.hpp"
#include "kernels/monodomain/step/stepper.hpp"

namespace gheart {

/// `context` must be that of `Device::kCuda`, and must outlive the stepper.
std::unique_ptr<Stepper> make_cuda_stepper(DeviceContext& context);

}  // namespace gheart
