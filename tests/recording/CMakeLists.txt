gheart_test(recording LIBRARIES gheart_export gheart_sweep glm::glm
  PRECOMPILE <google/protobuf/descriptor.pb.h> <google/protobuf/struct.pb.h> <filesystem> <fstream> <random>)

add_executable(bench_recording ../bench/recording.cpp)
target_link_libraries(bench_recording PRIVATE gheart_recording glm::glm)
