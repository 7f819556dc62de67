#pragma once

#include <cstdint>
#include <cstring>
#include <filesystem>
#include <format>
#include <fstream>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "server/base/atomic_file.hpp"

struct ZSTD_CCtx_s;

namespace gheart::recording {

/// The run format version that this program writes, and the newest that it reads.
inline constexpr std::uint32_t kFormatVersion = 1;

/// Writes the container format of every binary file in a run: named, compressed blocks with one checksum. See
/// docs/run-format.md.
class BlockWriter {
 public:
  /// `thread_count` affects the compressed bytes but not the decompressed data.
  explicit BlockWriter(const std::filesystem::path& path, int thread_count = 1);

  /// Elements of `element_size` bytes are split into byte planes, so that the slowly varying high bytes of
  /// floats compress well.
  void add_block(std::string_view name, std::string_view bytes, std::uint32_t element_size = 1);

  template <class T>
  void add_array(std::string_view name, const std::vector<T>& values) {
    add_block(name, {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)}, sizeof(T));
  }

  /// Returns the file size in bytes.
  std::int64_t commit(AtomicFile::Flush flush);

 private:
  void append_bytes(std::string_view bytes);

  AtomicFile file_;
  std::shared_ptr<ZSTD_CCtx_s> compressor_;
  /// Reused between blocks, since page faults on new buffers cost as much as the compression.
  std::string byte_planes_, compressed_;
  std::uint32_t checksum_ = 0;
  std::int64_t size_ = 0;
};

/// Reads a BlockWriter file, one block in memory at a time. Not thread-safe. Every failure throws a
/// CorruptFileError that names the file.
class BlockReader {
 public:
  /// Verifies the checksum of the whole file.
  explicit BlockReader(const std::filesystem::path& path);
  BlockReader(const BlockReader&) = delete;
  BlockReader& operator=(const BlockReader&) = delete;

  /// Returns the block names that start with `prefix`, with the prefix removed.
  std::vector<std::string> list_block_names(std::string_view prefix) const;
  std::size_t size(const std::string& name) const { return find_block(name).size; }
  std::string read_bytes(const std::string& name) const;

  template <class T>
  std::vector<T> read_array(const std::string& name) const {
    const Block& block = find_block(name);
    if (block.size % sizeof(T) != 0)
      throw_corruption_error(
          std::format("block {} has {} bytes, which is not a multiple of {}", name, block.size, sizeof(T)));
    std::vector<T> values(block.size / sizeof(T));
    decompress_block(block, reinterpret_cast<char*>(values.data()));
    return values;
  }

  template <class Message>
  Message read_message(const std::string& name) const {
    Message parsed;
    if (!parsed.ParseFromString(read_bytes(name)))
      throw_corruption_error("block " + name + " is not a valid protobuf message");
    return parsed;
  }

  [[noreturn]] void throw_corruption_error(std::string_view reason) const;

 private:
  struct Block {
    std::uint32_t element_size;
    std::uint64_t size;
    std::uint64_t offset, compressed_size;
  };
  void read_range(std::uint64_t offset, std::span<char> target) const;
  /// Returns the file size in bytes, excluding the checksum.
  std::uint64_t verify_checksum() const;
  const Block& find_block(const std::string& name) const;
  void decompress_block(const Block& block, char* target) const;

  std::string file_name_;
  mutable std::ifstream file_;
  std::map<std::string, Block> blocks_;
};

/// Returns the CRC-32 (as in gzip and PNG) of `bytes`, continuing from `initial_crc`.
std::uint32_t compute_crc32(std::string_view bytes, std::uint32_t initial_crc = 0);

}  // namespace gheart::recording
