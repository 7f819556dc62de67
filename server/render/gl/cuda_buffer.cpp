#include "server/render/gl/cuda_buffer.hpp"

#include <atomic>
#include <print>
#include <stdexcept>
#include <string>

#include "server/render/interop_counter.hpp"

#ifdef GHEART_CUDA_INTEROP
#include <cuda_gl_interop.h>

#include "kernels/device/cuda/check.hpp"
#endif

namespace gheart::render::gl {
namespace {

std::atomic<std::int64_t> interop_copy_count = 0;

}  // namespace

std::int64_t get_interop_copy_count() { return interop_copy_count; }

#ifdef GHEART_CUDA_INTEROP

CudaBuffer::~CudaBuffer() {
  if (resource_ != nullptr) cudaGraphicsUnregisterResource(resource_);
}

bool CudaBuffer::is_available() {
  try {
    if (!has_failed_) reserve(1);
  } catch (const std::runtime_error& error) {
    std::println(stderr, "Warning: {}. Frames are copied through host memory.", error.what());
    has_failed_ = true;
  }
  return !has_failed_;
}

void CudaBuffer::reserve(std::int64_t value_count) {
  check_cuda(cudaSetDevice(cuda_device_), "cudaSetDevice");
  if (value_count <= capacity_) return;
  capacity_ = 0;
  if (resource_ != nullptr)
    check_cuda(cudaGraphicsUnregisterResource(std::exchange(resource_, nullptr)),
               "cudaGraphicsUnregisterResource");
  buffer_.upload(nullptr, value_count * sizeof(float));
  check_cuda(
      cudaGraphicsGLRegisterBuffer(&resource_, buffer_.get_handle(), cudaGraphicsRegisterFlagsWriteDiscard),
      "cudaGraphicsGLRegisterBuffer");
  capacity_ = value_count;
}

const Buffer& CudaBuffer::copy_from_device(const float* device_values, std::int64_t value_count) {
  reserve(value_count);
  // Mapping waits for GL's earlier work, and unmapping makes its later work wait for the copy.
  // The legacy default stream is avoided, because it synchronises with the streams of other threads.
  check_cuda(cudaGraphicsMapResources(1, &resource_, cudaStreamPerThread), "cudaGraphicsMapResources");
  void* mapped = nullptr;
  std::size_t bytes = 0;
  cudaError_t status = cudaGraphicsResourceGetMappedPointer(&mapped, &bytes, resource_);
  if (status == cudaSuccess)
    status = cudaMemcpyAsync(mapped, device_values, value_count * sizeof(float), cudaMemcpyDeviceToDevice,
                             cudaStreamPerThread);
  check_cuda(cudaGraphicsUnmapResources(1, &resource_, cudaStreamPerThread), "cudaGraphicsUnmapResources");
  check_cuda(status, "the copy to a mapped GL buffer");
  check_cuda(cudaStreamSynchronize(cudaStreamPerThread), "cudaStreamSynchronize");
  ++interop_copy_count;
  return buffer_;
}

#else

CudaBuffer::~CudaBuffer() = default;

bool CudaBuffer::is_available() { return false; }

const Buffer& CudaBuffer::copy_from_device(const float*, std::int64_t) {
  throw std::logic_error("Channel::device_values is set, but this build has no CUDA support");
}

#endif

}  // namespace gheart::render::gl
