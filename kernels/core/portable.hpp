#pragma once

// Marks functions compiled by both the host compiler and nvcc. They are always inlined: the SIMD kernels are
// built once per instruction set, and a shared out-of-line copy could run on a CPU that lacks its
// instructions.
#ifdef __CUDACC__
#define GHEART_KERNEL __host__ __device__ __forceinline__
#else
#define GHEART_KERNEL inline __attribute__((always_inline))
#endif

#if defined(__CUDA_ARCH__)
#define GHEART_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define GHEART_UNROLL
#else
#define GHEART_UNROLL _Pragma("GCC unroll 32")
#endif

// Marks a large function, such as a cell model step: out of line on the host, inlined into the fused kernel
// on a GPU.
#ifdef __CUDACC__
#define GHEART_LARGE_KERNEL GHEART_KERNEL
#else
#define GHEART_LARGE_KERNEL __attribute__((noinline))
#endif

namespace gheart {

/// Sets `*flag` to 1 with relaxed ordering. Other threads may set it concurrently.
GHEART_KERNEL void atomic_set_flag(unsigned char* flag) {
#ifdef __CUDA_ARCH__
  *flag = 1;
#else
  __atomic_store_n(flag, 1, __ATOMIC_RELAXED);
#endif
}

/// Atomically increments `*counter` and returns its previous value.
GHEART_KERNEL int atomic_fetch_increment(int* counter) {
#ifdef __CUDA_ARCH__
  return atomicAdd(counter, 1);
#else
  return __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
#endif
}

}  // namespace gheart
