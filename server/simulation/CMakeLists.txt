gheart_library(simulation
  PUBLIC gheart_anatomy gheart_settings gheart_proto_scenario gheart_proto_results
  PRECOMPILE <format> <glm/glm.hpp> <google/protobuf/descriptor.pb.h> <google/protobuf/struct.pb.h>
             <filesystem> <functional> <map> <optional> <span>
  NUMERIC)
