gheart_library(report
  PUBLIC gheart_export gheart_scenes gheart_sweep
  PRECOMPILE <format> <google/protobuf/descriptor.pb.h> <google/protobuf/struct.pb.h> <filesystem>
             <functional> <optional> <span>)
# sections.cpp processes every cell and pixel, so it is optimised in every build type.
set_source_files_properties(sections.cpp PROPERTIES
  COMPILE_OPTIONS -O2 SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON)
