#pragma once

#include <cuda_runtime_api.h>

namespace gheart {

/// Throws std::runtime_error, naming `operation`, unless `error` is cudaSuccess. Clears the thread's last
/// error.
void check_cuda(cudaError_t error, const char* operation);

}  // namespace gheart
