#pragma once

#include <cstdint>

#include "kernels/core/portable.hpp"

// Equivalents of <bit> for code that is also compiled for a GPU.
namespace gheart {

GHEART_KERNEL int count_bits(std::uint64_t word) {
#ifdef __CUDA_ARCH__
  return __popcll(word);
#else
  return __builtin_popcountll(word);
#endif
}

/// `word` has 32 or 64 bits, and must not be 0.
template <class Word>
GHEART_KERNEL int count_trailing_zeros(Word word) {
#ifdef __CUDA_ARCH__
  return (sizeof word == 8 ? __ffsll(static_cast<long long>(word)) : __ffs(static_cast<int>(word))) - 1;
#else
  return sizeof word == 8 ? __builtin_ctzll(word) : __builtin_ctz(static_cast<unsigned>(word));
#endif
}

}  // namespace gheart
