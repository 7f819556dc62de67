#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "server/recording/format/run_paths.hpp"

namespace gheart::recording {

/// Returns `input` and its companion files: detached data, openCARP files, glTF buffers or directory members.
std::vector<std::filesystem::path> list_input_files(const std::filesystem::path& input);

/// Returns the run directory that `input` is, or whose `data/` holds it.
std::optional<RunPaths> find_input_run(const std::filesystem::path& input);

/// Identifies the files that runs were made from, without their names, which may be patients' names.
class SourceFiles {
 public:
  static std::filesystem::path get_path(const RunPaths& paths) {
    return paths.get_data_directory() / "sources.bin";
  }

  /// Adds `input` with its companion files or, if it belongs to a run, the sources of that run.
  void add_input(const std::filesystem::path& input);
  void add_run(const RunPaths& paths);
  void write(const RunPaths& paths) const;

  /// Whether `file` has a source's contents, or is a source that was since modified in place.
  bool contains(const std::filesystem::path& file) const;
  /// Whether `file` is an image or mesh that is older than a run that has no record of its sources.
  bool may_contain(const std::filesystem::path& file) const;

 private:
  /// Size in bytes and content digest.
  std::set<std::pair<std::uintmax_t, std::string>> contents_;
  /// Inode number and birth time. Unlike device numbers, these are equal on every node of a cluster.
  std::set<std::string> inodes_;
  /// Creation time of the latest run without a record, in ns since the Unix epoch; 0 if there is none.
  std::int64_t unrecorded_until_ns_ = 0;
};

}  // namespace gheart::recording
