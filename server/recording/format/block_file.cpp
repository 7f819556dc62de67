#include "server/recording/format/block_file.hpp"

#include <zlib.h>
#include <zstd.h>

#include <bit>
#include <format>
#include <memory>
#include <utility>

namespace gheart::recording {
namespace {

static_assert(std::endian::native == std::endian::little, "run files are little-endian");

constexpr std::string_view kMagic = "GHEARTRN";

struct BlockHeader {
  std::uint32_t name_size;
  std::uint32_t element_size;
  std::uint64_t size;
  std::uint64_t compressed_size;
};

template <class T>
std::string_view view_as_bytes(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <class T>
T load_value(std::string_view bytes) {
  T value;
  std::memcpy(&value, bytes.data(), sizeof value);
  return value;
}

/// Transposes a row-major byte matrix from `source` into `target`.
void transpose(const char* __restrict__ source, std::size_t row_count, std::size_t column_count,
               char* __restrict__ target) {
  if (column_count == sizeof(float)) {
    // A single pass, which the compiler vectorises.
    for (std::size_t row = 0; row < row_count; ++row)
#pragma GCC unroll 4
      for (std::size_t column = 0; column < sizeof(float); ++column)
        target[column * row_count + row] = source[row * sizeof(float) + column];
  } else if (row_count > column_count) {
    for (std::size_t column = 0; column < column_count; ++column)
      for (std::size_t row = 0; row < row_count; ++row)
        target[column * row_count + row] = source[row * column_count + column];
  } else {
    for (std::size_t row = 0; row < row_count; ++row)
      for (std::size_t column = 0; column < column_count; ++column)
        target[column * row_count + row] = source[row * column_count + column];
  }
}

}  // namespace

std::uint32_t compute_crc32(std::string_view bytes, std::uint32_t initial_crc) {
  if (bytes.empty()) return initial_crc;
  return crc32_z(initial_crc, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

BlockWriter::BlockWriter(const std::filesystem::path& path, int threads)
    : file_(path), compressor_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
  ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_compressionLevel, 1);
  if (threads > 1) {
    ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_nbWorkers, threads);
    ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_jobSize, 1 << 19);
  }
  append_bytes(kMagic);
  append_bytes(view_as_bytes(kFormatVersion));
}

void BlockWriter::append_bytes(std::string_view bytes) {
  file_.append(bytes);
  checksum_ = compute_crc32(bytes, checksum_);
  size_ += std::ssize(bytes);
}

void BlockWriter::add_block(std::string_view name, std::string_view bytes, std::uint32_t element_size) {
  if (element_size > 1) {
    byte_planes_.resize(bytes.size());
    transpose(bytes.data(), bytes.size() / element_size, element_size, byte_planes_.data());
    bytes = byte_planes_;
  }
  compressed_.resize(ZSTD_compressBound(bytes.size()));
  const std::size_t compressed_size =
      ZSTD_compress2(compressor_.get(), compressed_.data(), compressed_.size(), bytes.data(), bytes.size());
  if (ZSTD_isError(compressed_size) != 0) throw std::runtime_error(ZSTD_getErrorName(compressed_size));
  append_bytes(view_as_bytes(
      BlockHeader{static_cast<std::uint32_t>(name.size()), element_size, bytes.size(), compressed_size}));
  append_bytes(name);
  append_bytes({compressed_.data(), compressed_size});
}

std::int64_t BlockWriter::commit(AtomicFile::Flush flush) {
  const std::uint32_t file_checksum = checksum_;
  append_bytes(view_as_bytes(file_checksum));
  file_.commit(flush);
  return size_;
}

BlockReader::BlockReader(const std::filesystem::path& path)
    : file_name_(path.filename().string()), file_(open_file(path)) {
  const std::uint64_t end = verify_checksum();
  std::uint64_t cursor = 0;
  const auto skip_bytes = [&](std::uint64_t size) {
    if (size > end - cursor) throw_corruption_error("the file is truncated");
    return std::exchange(cursor, cursor + size);
  };
  const auto read_next = [&](std::uint64_t size) {
    const std::uint64_t start = skip_bytes(size);
    std::string buffer(size, '\0');
    read_range(start, buffer);
    return buffer;
  };
  if (read_next(kMagic.size()) != kMagic)
    throw_corruption_error("the magic number is not that of a run file");
  if (load_value<std::uint32_t>(read_next(sizeof kFormatVersion)) > kFormatVersion)
    throw_corruption_error("a newer G-Heart wrote it in an unsupported format version");
  while (cursor < end) {
    const auto header = load_value<BlockHeader>(read_next(sizeof(BlockHeader)));
    const std::string name = read_next(header.name_size);
    const std::uint64_t start = skip_bytes(header.compressed_size);
    // Zstandard needs at least 4 bytes per 128 KiB, which bounds the compression ratio at 2^15.
    if (header.element_size == 0 || header.size % header.element_size != 0 ||
        header.size > header.compressed_size << 15)
      throw_corruption_error(
          std::format("a block has inconsistent sizes: {} bytes, {} compressed, {} per element", header.size,
                      header.compressed_size, header.element_size));
    blocks_[name] = {header.element_size, header.size, start, header.compressed_size};
  }
}

void BlockReader::read_range(std::uint64_t offset, std::span<char> target) const {
  if (!file_.seekg(static_cast<std::streamoff>(offset)).read(target.data(), std::ssize(target)))
    throw_corruption_error("reading failed");
}

std::uint64_t BlockReader::verify_checksum() const {
  constexpr std::int64_t kChunkSize = 1 << 16;
  std::string chunk(sizeof(std::uint32_t), '\0');
  const std::int64_t end = file_.seekg(0, std::ios::end).tellg() - std::ssize(chunk);
  if (end < 0) throw_corruption_error("the file is truncated");
  read_range(end, chunk);
  const auto expected = load_value<std::uint32_t>(chunk);
  std::uint32_t actual = 0;
  for (std::int64_t start = 0; start < end; start += kChunkSize) {
    chunk.resize(std::min(kChunkSize, end - start));
    read_range(start, chunk);
    actual = compute_crc32(chunk, actual);
  }
  if (actual != expected) throw_corruption_error("its checksum does not match");
  return end;
}

void BlockReader::throw_corruption_error(std::string_view reason) const {
  throw CorruptFileError(std::format("{} is corrupt: {}", file_name_, reason));
}

std::vector<std::string> BlockReader::list_block_names(std::string_view prefix) const {
  std::vector<std::string> block_names;
  for (const auto& [name, block] : blocks_)
    if (name.starts_with(prefix)) block_names.push_back(name.substr(prefix.size()));
  return block_names;
}

const BlockReader::Block& BlockReader::find_block(const std::string& name) const {
  const auto entry = blocks_.find(name);
  if (entry == blocks_.end()) throw_corruption_error("block " + name + " is missing");
  return entry->second;
}

void BlockReader::decompress_block(const Block& block, char* target) const {
  const auto compressed = std::make_unique_for_overwrite<char[]>(block.compressed_size);
  read_range(block.offset, {compressed.get(), block.compressed_size});
  const auto byte_planes =
      block.element_size > 1 ? std::make_unique_for_overwrite<char[]>(block.size) : nullptr;
  if (ZSTD_decompress(byte_planes ? byte_planes.get() : target, block.size, compressed.get(),
                      block.compressed_size) != block.size)
    throw_corruption_error("a block cannot be decompressed");
  if (byte_planes) transpose(byte_planes.get(), block.element_size, block.size / block.element_size, target);
}

std::string BlockReader::read_bytes(const std::string& name) const {
  const Block& block = find_block(name);
  std::string decompressed(block.size, '\0');
  decompress_block(block, decompressed.data());
  return decompressed;
}

}  // namespace gheart::recording
