#include "server/base/atomic_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <format>
#include <fstream>
#include <system_error>
#include <utility>

namespace gheart {
namespace {

namespace fs = std::filesystem;

std::atomic<OverwriteGuard> overwrite_guard;

void run_overwrite_guard(const fs::path& path) {
  if (const OverwriteGuard guard = overwrite_guard) guard(path);
}

}  // namespace

void set_overwrite_guard(OverwriteGuard guard) { overwrite_guard = guard; }

void throw_write_error(const fs::path& file) {
  const int code = errno;
  const std::string message =
      std::format("cannot write {}: {}", file.filename().string(), std::generic_category().message(code));
  if (is_disk_full_errno(code)) throw DiskFullError("the disk is full: " + message);
  if (code == ENOENT || code == ENOTDIR || code == EISDIR || code == EEXIST || code == EACCES ||
      code == EROFS)
    throw InputError(message);
  throw std::runtime_error(message);
}

AtomicFile::AtomicFile(fs::path path)
    : path_(std::move(path)),
      temporary_path_(path_.parent_path() / (std::string(kPartialPrefix) + path_.filename().string())) {
  run_overwrite_guard(path_);
  run_overwrite_guard(temporary_path_);
  file_descriptor_ =
      open(temporary_path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, 0666);
  if (file_descriptor_ < 0) throw_write_error(path_);
}

AtomicFile::~AtomicFile() {
  if (file_descriptor_ >= 0) close(file_descriptor_);
  if (!temporary_path_.empty()) unlink(temporary_path_.c_str());
}

void AtomicFile::append(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written_size = write(file_descriptor_, bytes.data(), bytes.size());
    if (written_size < 0 && errno != EINTR) throw_write_error(path_);
    if (written_size > 0) bytes.remove_prefix(written_size);
  }
}

void AtomicFile::commit(Flush flush) {
  if (flush == Flush::kImmediate && fsync(file_descriptor_) != 0) throw_write_error(path_);
  // Network file systems report a full disk only on close().
  if (close(std::exchange(file_descriptor_, -1)) != 0) throw_write_error(path_);
  if (rename(temporary_path_.c_str(), path_.c_str()) != 0) throw_write_error(path_);
  temporary_path_.clear();
}

void write_file(const fs::path& path, std::string_view bytes, AtomicFile::Flush flush) {
  AtomicFile file(path);
  file.append(bytes);
  file.commit(flush);
}

std::ifstream open_file(const fs::path& path) {
  std::ifstream file;
  if (fs::is_regular_file(path)) file.open(path, std::ios::binary);
  if (!file.is_open())
    throw CorruptFileError(std::format("{} is missing or cannot be read", path.filename().string()));
  return file;
}

std::string read_file(const fs::path& path) {
  std::ifstream file = open_file(path);
  std::string bytes(file.seekg(0, std::ios::end).tellg(), '\0');
  file.seekg(0).read(bytes.data(), std::ssize(bytes));
  if (!file) throw CorruptFileError(std::format("{} cannot be read", path.filename().string()));
  return bytes;
}

void link_or_copy(const fs::path& source, const fs::path& destination) {
  run_overwrite_guard(destination);
  std::error_code error;
  fs::remove(destination, error);
  fs::create_hard_link(source, destination, error);
  if (!error) return;
  AtomicFile copy(destination);
  fs::copy_file(source, copy.get_temporary_path(), fs::copy_options::overwrite_existing, error);
  errno = error.value();
  if (error) throw_write_error(destination);
  copy.commit(AtomicFile::Flush::kImmediate);
}

bool has_number_pattern(const fs::path& pattern) { return format_numbered_path(pattern, 0) != pattern; }

fs::path format_numbered_path(const fs::path& pattern, std::int64_t number) {
  std::string name = pattern.filename();
  for (std::size_t percent_index = name.find('%'); percent_index != std::string::npos;
       percent_index = name.find('%', percent_index + 1)) {
    const std::size_t end = name.find_first_not_of("0123456789", percent_index + 1);
    if (end == std::string::npos || name[end] != 'd' || end - percent_index > 3) continue;
    const int width = std::stoi("0" + name.substr(percent_index + 1, end - percent_index - 1));
    return pattern.parent_path() /
           name.replace(percent_index, end - percent_index + 1, std::format("{:0{}}", number, width));
  }
  return pattern;
}

void make_directory(const fs::path& path) {
  if (path.empty()) return;
  std::error_code error;
  fs::create_directories(path, error);
  errno = error.value();
  if (error) throw_write_error(path);
}

void flush_to_disk(const fs::path& path, FlushScope scope) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  const int code = (scope == FlushScope::kFile ? fsync(descriptor) : syncfs(descriptor)) == 0 ? 0 : errno;
  close(descriptor);
  errno = code;
  // File systems that cannot sync a directory return EINVAL.
  if (code != 0 && code != EINVAL) throw_write_error(path);
}

void remove_partial_files(const fs::path& directory) {
  std::error_code ignored_error;
  for (const auto& entry : fs::directory_iterator(directory, ignored_error))
    if (entry.is_regular_file() && entry.path().filename().string().starts_with(kPartialPrefix))
      fs::remove(entry.path());
}

}  // namespace gheart
