gheart_test(anatomy LIBRARIES gheart_anatomy gheart_vtk PkgConfig::ZSTD SUITES full data full_data
  PRECOMPILE <format> <google/protobuf/message.h> <glm/glm.hpp> <filesystem> <functional> <random>)
# The fixtures rasterise whole volumes and iterate over every cell, so optimise them.
set_source_files_properties(fixtures.cpp PROPERTIES
  COMPILE_OPTIONS -O2 SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON)
add_dependencies(test_anatomy gheart)

add_executable(bench_anatomy ../bench/anatomy.cpp fixtures.cpp
  "$<FILTER:$<TARGET_OBJECTS:gheart_test_support>,INCLUDE,paths>")
target_link_libraries(bench_anatomy PRIVATE gheart_anatomy)
