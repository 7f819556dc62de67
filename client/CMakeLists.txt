gheart_library(client PUBLIC gheart_proto_service PRIVATE PkgConfig::GRPC)
