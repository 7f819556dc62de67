#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>

// A stored model or image is the line "G-Heart model N" or "G-Heart image N", where N is the format version,
// then one checksummed zstd frame of its fields.
namespace gheart::io::stored {

struct StoredFormat {
  std::string_view name;
  /// The first version that a release wrote, and the version that this build writes.
  unsigned oldest_version, current_version;
};

std::string compress_fields(const StoredFormat& format, std::string_view payload);

/// Removes the signature line from `bytes`, and returns its version. Throws CorruptFileError for a malformed
/// line, and InputError for a version that this build cannot read.
unsigned parse_version(const StoredFormat& format, std::string_view& bytes);

/// Returns the payload and its size. `bytes` follow the signature line. Throws CorruptFileError.
std::pair<std::unique_ptr<char[]>, std::size_t> decompress_fields(std::string_view bytes);

}  // namespace gheart::io::stored
