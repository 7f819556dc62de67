gheart_library(base
  PUBLIC gheart_kernels glm::glm
  PRIVATE OpenSSL::Crypto Threads::Threads protobuf::libprotobuf spdlog::spdlog)
target_compile_definitions(gheart_base PRIVATE GHEART_VERSION="${PROJECT_VERSION}")
