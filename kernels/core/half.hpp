#pragma once

#include <cstdint>
#include <cstring>

#include "kernels/core/portable.hpp"

#ifdef __CUDACC__
#include <cuda_fp16.h>
#endif

namespace gheart {

/// An IEEE binary16 number: 11 significant bits, finite, and flushed to zero below 2^-14.
using Half = std::uint16_t;

inline constexpr float kMaxHalf = 65504;

/// Rounds to nearest. |value| must not exceed kMaxHalf.
GHEART_KERNEL Half to_half(float value) {
  std::uint32_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  const auto magnitude =
      static_cast<std::int32_t>(((bits & 0x7fffffffU) + 0x1000U) >> 13) - ((127 - 15) << 10);
  return magnitude < 0x400 ? Half{0} : static_cast<Half>(magnitude | ((bits >> 16) & 0x8000U));
}

GHEART_KERNEL float from_half(Half half) {
#ifdef __CUDA_ARCH__
  return __half2float(__ushort_as_half(half));
#else
  const std::uint32_t bits =
      half == 0 ? 0 : (half & 0x8000U) << 16 | ((half & 0x7fffU) + ((127 - 15) << 10)) << 13;
  float value = 0;
  std::memcpy(&value, &bits, sizeof value);
  return value;
#endif
}

}  // namespace gheart
