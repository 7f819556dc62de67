#include "server/io/stored/container.hpp"

#include <zstd.h>

#include <charconv>
#include <format>

#include "server/io/stored/archive.hpp"

namespace gheart::io::stored {
namespace {

/// No model has a higher ratio, so a small file cannot request a large allocation.
constexpr std::uint64_t kMaxCompressionRatio = 40000;

}  // namespace

std::string compress_fields(const StoredFormat& format, std::string_view payload) {
  const std::string signature = std::format("G-Heart {} {}\n", format.name, format.current_version);
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string compressed(signature);
  const std::size_t capacity = ZSTD_compressBound(payload.size());
  compressed.resize(signature.size() + capacity);
  const std::size_t size = ZSTD_compress2(context.get(), compressed.data() + signature.size(), capacity,
                                          payload.data(), payload.size());
  if (ZSTD_isError(size) != 0) throw std::runtime_error(ZSTD_getErrorName(size));
  compressed.resize(signature.size() + size);
  return compressed;
}

unsigned parse_version(const StoredFormat& format, std::string_view& bytes) {
  const std::string prefix = std::format("G-Heart {} ", format.name);
  const std::size_t line_end = bytes.find('\n');
  require_intact(bytes.starts_with(prefix) && line_end != std::string_view::npos);
  unsigned version = 0;
  const auto [end, error] = std::from_chars(bytes.data() + prefix.size(), bytes.data() + line_end, version);
  require_intact(error == std::errc() && end == bytes.data() + line_end);
  if (version > format.current_version) {
    throw InputError(
        std::format("the stored {} has format version {}, but this G-Heart reads versions up to {}; "
                    "upgrade G-Heart to open it",
                    format.name, version, format.current_version));
  }
  if (version < format.oldest_version) {
    throw InputError(
        std::format("the stored {} has format version {}, but the oldest supported version is {}",
                    format.name, version, format.oldest_version));
  }
  bytes.remove_prefix(line_end + 1);
  return version;
}

std::pair<std::unique_ptr<char[]>, std::size_t> decompress_fields(std::string_view bytes) {
  const std::uint64_t size = ZSTD_getFrameContentSize(bytes.data(), bytes.size());
  require_intact(size <= kMaxCompressionRatio * bytes.size());
  std::unique_ptr<char[]> payload(new char[size]);
  require_intact(ZSTD_decompress(payload.get(), size, bytes.data(), bytes.size()) == size);
  return {std::move(payload), size};
}

}  // namespace gheart::io::stored
