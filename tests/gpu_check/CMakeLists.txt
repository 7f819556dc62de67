# The checks of deploy/gpu-check that need more than a shell.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(gpu_check ${sources})
target_link_libraries(gpu_check PRIVATE gheart_client gheart_scenes PkgConfig::IMAGE_CODECS)

gheart_add_test(gpu_check_full COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/pack-and-run ${CMAKE_BINARY_DIR})
set_tests_properties(gpu_check_full PROPERTIES RUN_SERIAL ON)
