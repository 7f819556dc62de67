gheart_library(anatomy NUMERIC PUBLIC gheart_io gheart_proto_anatomy PRIVATE OpenSSL::Crypto PkgConfig::ZSTD)
