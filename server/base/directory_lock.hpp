#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <thread>

// The two on-disk locking protocols. Installed releases use both, so neither may change: runs and sweeps have
// a `lock` file, and the directories of a server's data directory are under flock.
namespace gheart {

/// Exclusive write access to a run or sweep directory, released on destruction or process exit.
///
/// An fcntl lock on the file `lock` excludes other processes. Some cluster file systems lock only within one
/// node, so the holder also writes its host name to the file and updates the modification time as a
/// heartbeat. A lock from another host is taken over once its heartbeat has stopped.
class DirectoryLock {
 public:
  static constexpr std::chrono::seconds kStaleLockTimeout{15};

  /// Throws InputError if a live process holds the lock. Waits up to `stale_timeout` for a heartbeat from a
  /// process on another host.
  explicit DirectoryLock(const std::filesystem::path& directory,
                         std::chrono::milliseconds stale_timeout = kStaleLockTimeout);
  ~DirectoryLock();
  DirectoryLock(const DirectoryLock&) = delete;
  DirectoryLock& operator=(const DirectoryLock&) = delete;

  /// Whether any process holds the lock. Does not acquire it, so it cannot block a writer.
  static bool is_held(const std::filesystem::path& directory);
  static bool is_held_by_this_process(const std::filesystem::path& directory);

 private:
  int file_descriptor_;
  std::jthread heartbeat_thread_;
};

/// A directory under an exclusive flock, so that no other server on the same data directory uses or removes
/// it.
class LockedDirectory {
 public:
  /// Creates the directory if it is missing. Returns null if it is already locked.
  static std::unique_ptr<LockedDirectory> try_lock(const std::filesystem::path& path);

  LockedDirectory(std::filesystem::path path, int descriptor)
      : path_(std::move(path)), descriptor_(descriptor) {}
  ~LockedDirectory();
  LockedDirectory(const LockedDirectory&) = delete;
  LockedDirectory& operator=(const LockedDirectory&) = delete;

  const std::filesystem::path& get_path() const { return path_; }
  /// The destructor removes a temporary directory.
  void set_temporary(bool is_temporary) { is_temporary_ = is_temporary; }

 private:
  std::filesystem::path path_;
  int descriptor_;
  bool is_temporary_ = false;
};

/// Creates a directory with mode 0700.
void create_private_directory(const std::filesystem::path& path);

/// Creates and locks a temporary directory with a random name.
std::unique_ptr<LockedDirectory> create_temporary_directory(const std::filesystem::path& parent);

}  // namespace gheart
