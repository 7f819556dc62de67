# Enables CUDA where nvcc exists, and then sets CUDAToolkit_FOUND.
option(GHEART_CUDA "Compile the CUDA back end where nvcc exists" ON)
if(GHEART_CUDA)
  find_program(GHEART_NVCC nvcc PATHS /usr/local/cuda/bin)
endif()
if(NOT GHEART_CUDA OR NOT GHEART_NVCC)
  return()
endif()

# nvcc 13.0 supports neither C++23 nor GCC 16. CUDA files, and every header that they include, are therefore C++20 and
# are compiled with an older GCC. Only trivially copyable types and references cross between the two compilers.
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_CUDA_STANDARD_REQUIRED ON)
if(NOT DEFINED ENV{CUDAHOSTCXX})
  find_program(CMAKE_CUDA_HOST_COMPILER NAMES g++-12 g++-13 g++-14 g++-15)
  if(NOT CMAKE_CUDA_HOST_COMPILER)
    message(FATAL_ERROR "nvcc requires a host compiler from GCC 12 to 15, and none of g++-12 to g++-15 is on PATH. "
      "Install g++-12, set CUDAHOSTCXX, or configure with -DGHEART_CUDA=OFF.")
  endif()
endif()

set(CMAKE_CUDA_COMPILER ${GHEART_NVCC} CACHE FILEPATH "The CUDA compiler")
# Code for the A100 and H100 families, and PTX that the driver compiles for Turing and for newer GPUs.
set(CMAKE_CUDA_ARCHITECTURES "75-virtual;80-real;90" CACHE STRING "GPU architectures to compile for")
enable_language(CUDA)
find_package(CUDAToolkit 12 REQUIRED)
# Programs link the C++ compiler's runtime, never the older one of the CUDA host compiler.
set(CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES "")
set(CMAKE_CUDA_IMPLICIT_LINK_LIBRARIES "")
# Targets link CUDA::cudart_static explicitly.
set(CMAKE_CUDA_RUNTIME_LIBRARY None)

# gheart_cuda_sources(TARGET files... [OPTIONS nvcc_options...])
function(gheart_cuda_sources target)
  cmake_parse_arguments(ARG "" "" OPTIONS ${ARGN})
  if(GHEART_WERROR)
    list(APPEND ARG_OPTIONS --Werror=all-warnings -Xptxas=--warn-on-spills,--warning-as-error)
  endif()
  target_sources(${target} PRIVATE ${ARG_UNPARSED_ARGUMENTS})
  set_source_files_properties(${ARG_UNPARSED_ARGUMENTS} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
    COMPILE_OPTIONS "${ARG_OPTIONS}")
endfunction()
