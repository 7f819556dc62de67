# Language level, warnings, compiler cache and linker, for the whole project and for kernels/ alone.
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 16)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

# Non-numeric code gains nothing from full optimisation and compiles several times faster without it. Numeric libraries
# enable it with gheart_library(... NUMERIC).
set(CMAKE_CXX_FLAGS_RELEASE "-O1 -DNDEBUG")
set(CMAKE_CXX_FLAGS_DEV "-O0")
# In a unity build every source file is included like a header, which causes false -Wsubobject-linkage warnings.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wno-missing-field-initializers;-Wno-subobject-linkage>")
# Off by default, so that a new compiler warning never stops an install. tests/run turns it on.
option(GHEART_WERROR "Treat warnings and CUDA register spills as errors" OFF)
if(GHEART_WERROR)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Werror>)
endif()

set(GHEART_SANITIZE "" CACHE STRING "Sanitizers, as for Clang's -fsanitize")
if(GHEART_SANITIZE)
  # Only the GCC release build reports warnings.
  add_compile_options(-fsanitize=${GHEART_SANITIZE} -fno-sanitize-recover=all -gline-tables-only -gdwarf-4
                      -fno-omit-frame-pointer -w)
  # With this macro, protobuf's headers add members that Debian's libprotobuf does not have.
  add_compile_options(-U__SANITIZE_THREAD__)
  add_link_options(-fsanitize=${GHEART_SANITIZE})
endif()

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${CMAKE_SOURCE_DIR} ${CCACHE})
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${CMAKE_CXX_COMPILER_LAUNCHER})
endif()

find_program(MOLD mold)
if(MOLD)
  add_link_options(-fuse-ld=mold)
endif()
add_link_options(LINKER:--as-needed)
include(${CMAKE_CURRENT_LIST_DIR}/Runtime.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/IgnoreConda.cmake)
