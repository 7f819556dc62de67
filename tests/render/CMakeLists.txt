gheart_test(render LIBRARIES gheart_scenes PkgConfig::RENDER PkgConfig::IMAGE_CODECS SUITES full gpu
  PRECOMPILE <glm/glm.hpp> <google/protobuf/message.h>)
add_dependencies(test_render gheart)

# The G-Heart half of tests/bench/render.py.
add_executable(bench_render ../bench/render.cpp)
target_link_libraries(bench_render PRIVATE gheart_scenes)
