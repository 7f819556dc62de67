#pragma once

#include "kernels/device/context.hpp"

namespace gheart {

/// Creates a context on the calling thread's GPU. Declared apart from `CudaContext`, because builds without
/// CUDA lack its headers.
std::unique_ptr<DeviceContext> make_cuda_context(int thread_count);

}  // namespace gheart
