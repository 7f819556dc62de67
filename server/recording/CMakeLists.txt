gheart_library(recording
  PUBLIC gheart_simulation gheart_proto_run
  PRIVATE PkgConfig::ZSTD ZLIB::ZLIB Threads::Threads
  PRECOMPILE <format> <google/protobuf/descriptor.pb.h> <google/protobuf/struct.pb.h> <filesystem>
             <condition_variable> <deque> <functional> <optional> <span> <thread>)
# These sources process every cell of every frame, so they are optimised in every build type and kept out of the unity build.
set_source_files_properties(format/field_codec.cpp format/block_file.cpp format/dense.cpp PROPERTIES
  COMPILE_OPTIONS "-O2;-ftree-vectorize" SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON)
