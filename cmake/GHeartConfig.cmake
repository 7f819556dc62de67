# find_package(GHeart) gives the target GHeart::client.
include(CMakeFindDependencyMacro)
find_dependency(Protobuf MODULE)
find_dependency(gRPC CONFIG)
include(${CMAKE_CURRENT_LIST_DIR}/GHeartTargets.cmake)
