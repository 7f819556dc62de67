#include "kernels/device/cuda/probe.hpp"

namespace gheart {
namespace {

__global__ void do_nothing() {}

}  // namespace

cudaError_t probe_device_code() {
  cudaFuncAttributes attributes;
  return cudaFuncGetAttributes(&attributes, do_nothing);
}

}  // namespace gheart
