cmake_minimum_required(VERSION 3.25)
include(cmake/Version.cmake)
project(GHeart VERSION ${GHEART_VERSION} LANGUAGES C CXX)

option(GHEART_TESTS "Build the tests" ON)

include(cmake/Compiler.cmake)
include(cmake/Cuda.cmake)
include(cmake/Targets.cmake)
include(cmake/Dependencies.cmake)

# Each folder is one library, and uses only those before it.
add_subdirectory(kernels)
add_subdirectory(proto)
add_subdirectory(server/cluster)
add_subdirectory(server/anatomy)
add_subdirectory(server/simulation)
add_subdirectory(server/recording)
add_subdirectory(server/render)
add_subdirectory(server/report)
add_subdirectory(server/session)
add_subdirectory(web)
add_subdirectory(server/rpc)
add_subdirectory(server/gateway)
add_subdirectory(server/cli)
add_subdirectory(client)

include(cmake/Install.cmake)
include(cmake/Packages.cmake)

if(GHEART_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
