#pragma once

#include <cstdint>

#include "server/render/gl/objects.hpp"

struct cudaGraphicsResource;

namespace gheart::render::gl {

/// A GL buffer written by CUDA, which transfers solver values to the renderer without a host copy.
class CudaBuffer {
 public:
  explicit CudaBuffer(int cuda_device) : cuda_device_(cuda_device) {}
  ~CudaBuffer();
  CudaBuffer(const CudaBuffer&) = delete;
  CudaBuffer& operator=(const CudaBuffer&) = delete;

  /// True if the build has CUDA and the current GL context supports interop with the device.
  bool is_available();

  /// Copies synchronously: `device_values` may be modified once this returns.
  const Buffer& copy_from_device(const float* device_values, std::int64_t value_count);

 private:
  void reserve(std::int64_t value_count);

  int cuda_device_;
  bool has_failed_ = false;
  Buffer buffer_;
  std::int64_t capacity_ = 0;
  cudaGraphicsResource* resource_ = nullptr;
};

}  // namespace gheart::render::gl
