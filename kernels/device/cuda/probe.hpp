#pragma once

#include <cuda_runtime_api.h>

namespace gheart {

/// Returns cudaSuccess if this build contains code for the current GPU.
cudaError_t probe_device_code();

}  // namespace gheart
