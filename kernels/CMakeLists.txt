# Also builds alone: cmake -S kernels -B build-kernels. It needs Highway's headers, and no library of it.
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  cmake_minimum_required(VERSION 3.25)
  project(GHeartKernels LANGUAGES CXX)
  include(../cmake/Compiler.cmake)
  include(../cmake/Cuda.cmake)
  include(../cmake/Targets.cmake)
  find_package(OpenMP REQUIRED COMPONENTS CXX)
endif()

gheart_library(kernels NUMERIC PUBLIC OpenMP::OpenMP_CXX)
get_target_property(sources gheart_kernels SOURCES)
list(FILTER sources EXCLUDE REGEX "/(cuda|per_target)/[^/]*$")
set_target_properties(gheart_kernels PROPERTIES SOURCES "${sources}")
target_compile_options(gheart_kernels PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-DNDEBUG>)

include(surface/sources.cmake)

# The vector kernels, once for each instruction set; cpu/vector_kernels.cpp picks one at run time.
find_path(HIGHWAY_INCLUDE_DIR hwy/highway.h REQUIRED)
function(gheart_vector_target name)
  add_library(gheart_kernels_${name} OBJECT cpu/per_target/kernels.cpp eikonal/per_target/bricks.cpp)
  target_include_directories(gheart_kernels_${name} PRIVATE ${GHEART_ROOT})
  target_include_directories(gheart_kernels_${name} SYSTEM PRIVATE ${HIGHWAY_INCLUDE_DIR})
  target_compile_definitions(gheart_kernels_${name} PRIVATE NDEBUG HWY_COMPILE_ONLY_STATIC
    GHEART_KERNELS=kernels_${name} GHEART_TARGET="${name}")
  target_compile_options(gheart_kernels_${name} PRIVATE -O2 -ffp-contract=fast -fno-math-errno ${ARGN})
  target_link_libraries(gheart_kernels_${name} PRIVATE OpenMP::OpenMP_CXX)
  if(GHEART_SANITIZE)
    # Sanitizers take minutes over this much inlined code. The scalar back ends run the same source with them.
    target_compile_options(gheart_kernels_${name} PRIVATE -fno-sanitize=all)
  endif()
  set_target_properties(gheart_kernels_${name} PROPERTIES UNITY_BUILD OFF)
  target_sources(gheart_kernels PRIVATE $<TARGET_OBJECTS:gheart_kernels_${name}>)
endfunction()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  gheart_vector_target(avx512 -march=skylake-avx512 -maes -mtune=icelake-server)
  gheart_vector_target(avx2 -march=haswell -maes -mtune=skylake)
  gheart_vector_target(baseline -mssse3)
else()
  gheart_vector_target(baseline)
endif()

if(CUDAToolkit_FOUND)
  target_sources(gheart_kernels PRIVATE cuda/cuda_backend.cpp cuda/launch.cu eikonal/cuda/launch.cu)
  # In a build with tests, a register spill is an error.
  set_source_files_properties(cuda/launch.cu eikonal/cuda/launch.cu PROPERTIES COMPILE_OPTIONS
    "--use_fast_math;--Werror=all-warnings;$<$<BOOL:${GHEART_TESTS}>:-Xptxas=--warn-on-spills,--warning-as-error>")
  set_source_files_properties(cuda/cuda_backend.cpp cuda/launch.cu PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_link_libraries(gheart_kernels PRIVATE CUDA::cudart_static)
else()
  target_sources(gheart_kernels PRIVATE cuda/without_cuda.cpp eikonal/cuda/without_cuda.cpp)
endif()
