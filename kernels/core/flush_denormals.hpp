#pragma once

#ifdef __SSE__
#include <xmmintrin.h>
#endif

namespace gheart {

/// RAII scope in which the calling thread flushes denormal floats to zero. Gating variables decay through the
/// denormal range, where x86 arithmetic is many times slower.
class FlushDenormals {
 public:
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
#ifdef __SSE__
  FlushDenormals() { _mm_setcsr(saved_csr_ | kFlushBits); }
  ~FlushDenormals() { _mm_setcsr(saved_csr_); }

 private:
  static constexpr unsigned kFlushBits = 0x8040;
  unsigned saved_csr_ = _mm_getcsr();
#else
  FlushDenormals() {}
#endif
};

}  // namespace gheart
