#pragma once

#include <cstdint>
#include <filesystem>

namespace gheart::io {

/// Returns the decompressed size, capped at `max_bytes`, of the possibly truncated zlib or gzip stream at
/// `offset`.
std::int64_t measure_inflated_size(const std::filesystem::path& path, std::int64_t offset,
                                   std::int64_t max_bytes);

}  // namespace gheart::io
