gheart_test(simulation
  LIBRARIES gheart_simulation
  SUITES full full_data
  PRECOMPILE <format> <glm/glm.hpp> <google/protobuf/descriptor.pb.h> <google/protobuf/struct.pb.h>
             <filesystem> <fstream> <functional> <map> <optional> <random> <span>)
