#include "server/recording/overwrite_guard.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <format>
#include <map>
#include <mutex>

#include "kernels/core/error.hpp"
#include "server/base/directory_lock.hpp"
#include "server/base/input_registry.hpp"
#include "server/recording/run_directory.hpp"
#include "server/recording/source_files.hpp"

namespace gheart::recording {
namespace {

namespace fs = std::filesystem;

using FileId = std::pair<dev_t, ino_t>;

/// Follows symbolic links. Returns nothing unless `path` is a regular file.
std::optional<FileId> get_file_id(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return FileId{status.st_dev, status.st_ino};
}

[[noreturn]] void throw_overwrite_error(std::string_view description) {
  throw InputError(std::format("the output would replace {}; specify another output path", description));
}

bool is_run_entry(std::string_view name) { return std::ranges::contains(kRunEntryNames, name); }

/// Returns the run directory that reserves `path`, which has no symbolic links among its directories.
std::optional<fs::path> find_reserving_run(const fs::path& path) {
  const std::string name = path.filename();
  const fs::path parent = path.parent_path();
  const std::string parent_name = parent.filename();
  fs::path root;
  if (name == "run.json" || name == "lock" || (is_run_entry(name) && name != "report.html"))
    root = parent;
  else if ((is_run_entry(parent_name) && name.ends_with(".bin")) ||
           (parent_name == "beats" && name.ends_with(".nii.gz")))
    root = parent.parent_path();
  else if (parent_name == "inputs" && parent.parent_path().filename() == "data")
    root = parent.parent_path().parent_path();
  return !root.empty() && is_run_directory(root) ? std::optional(root) : std::nullopt;
}

/// The files that make up the registered inputs. They are listed only when an output already exists.
class ProtectedFiles {
 public:
  void require_absent(const fs::path& output, FileId output_id) {
    const std::scoped_lock lock(mutex_);
    for (const fs::path& input : get_registered_inputs(indexed_count_)) {
      index_input(input);
      ++indexed_count_;
    }
    // The inode of a deleted input may have been reused.
    const auto match = paths_by_id_.find(output_id);
    if (match != paths_by_id_.end() && get_file_id(match->second) == output_id)
      throw_overwrite_error("an input file");
    if (run_sources_.contains(output)) throw_overwrite_error("an input file that the run was made from");
    if (run_sources_.may_contain(output))
      throw_overwrite_error(
          "a file that is older than the run, which has no record of its inputs. Delete the file if it is "
          "not "
          "an input");
  }

 private:
  void index_file(const fs::path& file) {
    if (const std::optional<FileId> id = get_file_id(file)) paths_by_id_[*id] = file;
  }

  void index_input(const fs::path& input) {
    index_file(input);
    if (const std::optional<RunPaths> paths = find_input_run(input)) {
      run_sources_.add_run(*paths);
      for (const std::string_view name : kRunEntryNames)
        if (name != "report.html") index_file(paths->root / name);
    } else {
      for (const fs::path& file : list_input_files(input)) index_file(file);
    }
  }

  std::mutex mutex_;
  std::size_t indexed_count_ = 0;
  std::map<FileId, fs::path> paths_by_id_;
  SourceFiles run_sources_;
};

}  // namespace

void require_replaceable(const fs::path& output) {
  if (!is_input_registry_active() || output.empty()) return;
  // A path that cannot be resolved cannot be written either, and the writer reports why.
  std::error_code error;
  const fs::path absolute_path = fs::absolute(output);
  const fs::path entry = fs::weakly_canonical(absolute_path.parent_path(), error) / output.filename();
  std::optional<fs::path> run_directory = find_reserving_run(entry);
  if (run_directory && DirectoryLock::is_held_by_this_process(*run_directory)) return;
  if (!run_directory) run_directory = find_reserving_run(fs::weakly_canonical(absolute_path, error));
  if (run_directory) throw_overwrite_error("one of a run's own files");
  static ProtectedFiles protected_files;
  if (const std::optional<FileId> id = get_file_id(entry)) protected_files.require_absent(entry, *id);
}

}  // namespace gheart::recording
