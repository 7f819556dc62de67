gheart_test(kernels LIBRARIES gheart_kernels SUITES full gpu)

# The G-Heart half of tests/bench/surface.py.
add_executable(bench_surface ../bench/surface.cpp)
target_link_libraries(bench_surface PRIVATE gheart_kernels)

# Forces the narrower instruction sets, which run-time dispatch never selects on a processor with wider ones.
foreach(simd baseline avx2)
  gheart_add_test(kernels_${simd} COMMAND test_kernels --test-suite=simd ENVIRONMENT GHEART_SIMD=${simd})
endforeach()
