gheart_library(service
  PUBLIC gheart_proto_store gheart_kernels
  PRIVATE gheart_report gheart_embedded_examples
    gheart_embedded_thumbnails gheart_embedded_page Boost::headers gRPC::grpc++_reflection gRPC::grpc++ OpenSSL::SSL
    OpenSSL::Crypto spdlog::spdlog
  PRECOMPILE <google/protobuf/message.h> <google/protobuf/map_field_inl.h> <spdlog/spdlog.h> <glm/glm.hpp>
    <condition_variable> <filesystem> <future> <thread>)
target_compile_definitions(gheart_service PRIVATE GHEART_VERSION="${PROJECT_VERSION}")
set_source_files_properties(streaming/frame_encoding.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS -O2)
# Beast is slow to compile and these files rarely change, so separate units stay in the compiler cache.
set_source_files_properties(http/http_server.cpp http/optional_tls_stream.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS -O0)

# The examples are embedded, so that the executable needs no data files.
file(GLOB examples CONFIGURE_DEPENDS ${GHEART_ROOT}/examples/*.toml)
file(GLOB thumbnails CONFIGURE_DEPENDS ${GHEART_ROOT}/examples/thumbnails/*.jpg)
gheart_embed(examples ${examples})
gheart_embed(thumbnails ${thumbnails})

if(GHEART_SANITIZE)
  target_compile_definitions(gheart_service PRIVATE GHEART_SANITIZED)
endif()
