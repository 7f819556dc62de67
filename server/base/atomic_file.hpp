#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include "server/base/errors.hpp"

namespace gheart {

/// Throws if the file at `path` must not be replaced.
using OverwriteGuard = void (*)(const std::filesystem::path& path);

/// AtomicFile and link_or_copy call `guard` before they write. The default is null, which allows every write.
void set_overwrite_guard(OverwriteGuard guard);

/// Throws the exception that corresponds to `errno` after a failed write to `file`.
[[noreturn]] void throw_write_error(const std::filesystem::path& file);

/// Name prefix of uncommitted files, which keep their extension.
inline constexpr std::string_view kPartialPrefix = ".partial-";

/// A file that is written under a temporary name and atomically renamed by `commit`.
class AtomicFile {
 public:
  enum class Flush { kDeferred, kImmediate };

  explicit AtomicFile(std::filesystem::path path);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  void append(std::string_view bytes);
  /// For libraries and programs that write to a path.
  const std::filesystem::path& get_temporary_path() const { return temporary_path_; }
  /// With `kImmediate` the contents are synced before the rename, so a power failure cannot truncate the
  /// file. The rename is durable once the directory is flushed.
  void commit(Flush flush = Flush::kDeferred);

 private:
  std::filesystem::path path_;
  std::filesystem::path temporary_path_;
  int file_descriptor_;
};

void write_file(const std::filesystem::path& path, std::string_view bytes,
                AtomicFile::Flush flush = AtomicFile::Flush::kDeferred);

/// Both throw CorruptFileError if the file cannot be read.
std::ifstream open_file(const std::filesystem::path& path);
std::string read_file(const std::filesystem::path& path);

/// Hard-links an immutable file, or copies it if the file system cannot link it.
void link_or_copy(const std::filesystem::path& source, const std::filesystem::path& destination);

/// Test for a pattern such as %d or %04d in the file name, and substitute `number` for it.
bool has_number_pattern(const std::filesystem::path& pattern);
std::filesystem::path format_numbered_path(const std::filesystem::path& pattern, std::int64_t number);

/// Creates a directory and its parents.
void make_directory(const std::filesystem::path& path);

enum class FlushScope { kFile, kFileSystem };

/// Syncs a file, a directory's entries or the whole file system to disk. A missing `path` is ignored.
void flush_to_disk(const std::filesystem::path& path, FlushScope scope = FlushScope::kFile);

/// Removes the uncommitted files that a killed writer left in `directory`.
void remove_partial_files(const std::filesystem::path& directory);

}  // namespace gheart
