#include "server/recording/source_files.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <format>
#include <map>
#include <mutex>
#include <sstream>

#include "server/base/errors.hpp"
#include "server/base/sha256.hpp"
#include "server/io/file_format.hpp"
#include "server/recording/format/block_file.hpp"
#include "server/recording/format/manifest.hpp"
#include "server/recording/format/records.hpp"

namespace gheart::recording {
namespace {

namespace fs = std::filesystem;

/// Returns 0 if `file` does not exist.
std::int64_t get_modification_time_ns(const fs::path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) return 0;
  return std::int64_t{status.st_mtim.tv_sec} * 1'000'000'000 + status.st_mtim.tv_nsec;
}

/// Returns an empty key if the file system has no birth times, since inode numbers alone are reused.
std::string get_inode_key(const fs::path& file) {
  struct statx status{};
  if (statx(AT_FDCWD, file.c_str(), 0, STATX_INO | STATX_BTIME, &status) != 0 ||
      (status.stx_mask & STATX_BTIME) == 0 || status.stx_btime.tv_sec == 0)
    return {};
  return std::format("{}@{}.{:09}", status.stx_ino, status.stx_btime.tv_sec, status.stx_btime.tv_nsec);
}

/// Memoised, because the cases of a sweep share their files.
std::string compute_content_digest(const fs::path& file) {
  static std::mutex mutex;
  static std::map<std::pair<fs::path, std::int64_t>, std::string> digests;
  const std::scoped_lock lock(mutex);
  std::string& result = digests[{file, get_modification_time_ns(file)}];
  if (!result.empty()) return result;
  std::ifstream stream(file, std::ios::binary);
  std::string block(1 << 20, '\0');
  std::string block_digests;
  while (stream.read(block.data(), std::ssize(block)).gcount() > 0)
    block_digests += compute_digest({block.data(), static_cast<std::size_t>(stream.gcount())});
  return result = compute_digest(block_digests);
}

bool was_made_from_files(const RunPaths& paths) {
  try {
    return fs::exists(paths.get_inputs_directory()) ||
           read_manifest(paths).scenario().anatomy().file_size() > 0;
  } catch (const std::runtime_error&) {
    return true;
  }
}

}  // namespace

std::vector<fs::path> list_input_files(const fs::path& input) {
  try {
    return io::list_referenced_files(input, {});
  } catch (const InputError&) {
    // Settings and markups have no companion files.
    std::error_code error;
    return fs::is_regular_file(input, error) ? std::vector{input} : std::vector<fs::path>{};
  }
}

std::optional<RunPaths> find_input_run(const fs::path& input) {
  if (is_run_directory(input)) return RunPaths{input};
  fs::path directory = input.parent_path();
  if (directory.filename() == "inputs")
    directory = directory.parent_path();
  else if (input.extension() != ".bin")
    return std::nullopt;
  const RunPaths paths{directory.parent_path()};
  return directory == paths.get_data_directory() && is_run_directory(paths.root) ? std::optional(paths)
                                                                                 : std::nullopt;
}

void SourceFiles::add_input(const fs::path& input) {
  if (const std::optional<RunPaths> paths = find_input_run(input)) return add_run(*paths);
  for (const fs::path& file : list_input_files(input)) {
    contents_.emplace(fs::file_size(file), compute_content_digest(file));
    if (std::string key = get_inode_key(file); !key.empty()) inodes_.insert(std::move(key));
  }
}

void SourceFiles::add_run(const RunPaths& paths) {
  std::istringstream records;
  try {
    records.str(BlockReader(get_path(paths)).read_bytes("message"));
  } catch (const CorruptFileError&) {
    if (was_made_from_files(paths))
      unrecorded_until_ns_ = std::max(unrecorded_until_ns_, get_modification_time_ns(paths.get_grid_path()));
  }
  for (std::string kind, value; records >> kind;) {
    std::int64_t number = 0;
    if (kind == "content" && records >> number >> value) contents_.emplace(number, value);
    if (kind == "inode" && records >> value) inodes_.insert(value);
    if (kind == "unrecorded_until_ns" && records >> number)
      unrecorded_until_ns_ = std::max(unrecorded_until_ns_, number);
  }
}

void SourceFiles::write(const RunPaths& paths) const {
  std::string text = std::format("unrecorded_until_ns {}\n", unrecorded_until_ns_);
  for (const auto& [size, content_digest] : contents_)
    text += std::format("content {} {}\n", size, content_digest);
  for (const std::string& key : inodes_) text += std::format("inode {}\n", key);
  write_message(get_path(paths), text);
}

bool SourceFiles::contains(const fs::path& file) const {
  if (contents_.empty()) return false;
  if (inodes_.contains(get_inode_key(file))) return true;
  const std::uintmax_t size = fs::file_size(file);
  const auto same_size = contents_.lower_bound({size, ""});
  return same_size != contents_.end() && same_size->first == size &&
         contents_.contains({size, compute_content_digest(file)});
}

bool SourceFiles::may_contain(const fs::path& file) const {
  if (unrecorded_until_ns_ == 0 || get_modification_time_ns(file) > unrecorded_until_ns_) return false;
  try {
    io::detect_format(file, {});
    return true;
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace gheart::recording
