#include "server/base/directory_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <condition_variable>
#include <format>
#include <fstream>
#include <mutex>
#include <system_error>
#include <tuple>

#include "kernels/core/error.hpp"
#include "server/base/atomic_file.hpp"
#include "server/base/text/encoding.hpp"

namespace gheart {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

struct LockHolder {
  std::string host;
  long process_id = 0;
  fs::file_time_type heartbeat_time;
};

/// Reopening the file makes a network file system refresh its cached modification time.
LockHolder read_lock_holder(const fs::path& path) {
  LockHolder holder;
  std::ifstream(path) >> holder.host >> holder.process_id;
  std::error_code ignored_error;
  holder.heartbeat_time = fs::last_write_time(path, ignored_error);
  return holder;
}

/// A lock file is empty, or holds a host name and a process id. A power failure may leave zero bytes in it.
bool has_lock_format(const fs::path& path) {
  std::ifstream file(path);
  if (file.peek() <= 0) return true;
  LockHolder holder;
  std::string remainder;
  return file >> holder.host >> holder.process_id && !(file >> remainder);
}

struct flock make_whole_file_lock() {
  struct flock lock{};
  lock.l_type = F_WRLCK;
  return lock;
}

std::string get_host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

bool is_remote_holder_alive(const fs::path& path, const LockHolder& holder,
                            std::chrono::milliseconds stale_timeout) {
  // Far larger than the clock skew within a cluster.
  constexpr auto kMaxHeartbeatAge = 5min;
  if (holder.host.empty() || holder.host == get_host_name()) return false;
  if (fs::file_time_type::clock::now() - holder.heartbeat_time > kMaxHeartbeatAge) return false;
  for (auto waited = 0ms; waited < stale_timeout; waited += 100ms) {
    std::this_thread::sleep_for(100ms);
    if (read_lock_holder(path).heartbeat_time != holder.heartbeat_time) return true;
  }
  return false;
}

}  // namespace

DirectoryLock::DirectoryLock(const fs::path& directory, std::chrono::milliseconds stale_timeout) {
  const fs::path path = directory / "lock";
  file_descriptor_ = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
  if (file_descriptor_ < 0) throw_write_error(path);
  try {
    // A file system without lock support fails with another errno; the heartbeat then decides.
    const struct flock lock = make_whole_file_lock();
    const bool is_locked_by_other =
        fcntl(file_descriptor_, F_OFD_SETLK, &lock) != 0 && (errno == EAGAIN || errno == EACCES);
    const LockHolder holder = read_lock_holder(path);
    if (is_locked_by_other || is_remote_holder_alive(path, holder, stale_timeout))
      throw InputError(std::format("another process is writing to this directory (process {} on {})",
                                   holder.process_id, holder.host));
    if (!has_lock_format(path))
      throw InputError(
          "the output directory has its own 'lock', which would be overwritten: specify another directory");
    const std::string line = std::format("{} {}\n", get_host_name(), getpid());
    if (ftruncate(file_descriptor_, 0) != 0 ||
        write(file_descriptor_, line.data(), line.size()) != std::ssize(line))
      throw_write_error(path);
    fsync(file_descriptor_);
  } catch (...) {
    close(file_descriptor_);
    throw;
  }
  heartbeat_thread_ = std::jthread([descriptor = file_descriptor_](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any stop_condition;
    while (!stop_condition.wait_for(lock, stop, 2s, [&] { return stop.stop_requested(); }))
      futimens(descriptor, nullptr);
  });
}

bool DirectoryLock::is_held(const fs::path& directory) {
  const fs::path path = directory / "lock";
  const LockHolder holder = read_lock_holder(path);
  if (holder.host.empty()) return false;
  if (holder.host != get_host_name())
    return fs::file_time_type::clock::now() - holder.heartbeat_time < kStaleLockTimeout;
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  struct flock query = make_whole_file_lock();
  const bool query_succeeded = fcntl(descriptor, F_OFD_GETLK, &query) == 0;
  close(descriptor);
  return query_succeeded && query.l_type != F_UNLCK;
}

bool DirectoryLock::is_held_by_this_process(const fs::path& directory) {
  const LockHolder holder = read_lock_holder(directory / "lock");
  return holder.process_id == getpid() && holder.host == get_host_name();
}

DirectoryLock::~DirectoryLock() {
  heartbeat_thread_.request_stop();
  heartbeat_thread_.join();
  // The file is not removed, since two processes could then lock different inodes under the same name.
  std::ignore = ftruncate(file_descriptor_, 0);
  close(file_descriptor_);
}

std::unique_ptr<LockedDirectory> LockedDirectory::try_lock(const fs::path& path) {
  create_private_directory(path);
  const int descriptor = open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  if (descriptor < 0)
    throw std::system_error(errno, std::generic_category(), "cannot open a directory under --data-dir");
  auto directory = std::make_unique<LockedDirectory>(path, descriptor);
  // Some cluster file systems do not support flock on directories; there, the run's own lock file protects
  // it.
  const bool is_locked_elsewhere = flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  return is_locked_elsewhere ? nullptr : std::move(directory);
}

LockedDirectory::~LockedDirectory() {
  std::error_code ignored;
  if (is_temporary_) fs::remove_all(path_, ignored);
  close(descriptor_);
}

void create_private_directory(const fs::path& path) {
  if (fs::create_directories(path)) fs::permissions(path, fs::perms::owner_all);
}

std::unique_ptr<LockedDirectory> create_temporary_directory(const fs::path& parent) {
  std::unique_ptr<LockedDirectory> directory;
  while (!directory) directory = LockedDirectory::try_lock(parent / generate_random_hex(6));
  directory->set_temporary(true);
  return directory;
}

}  // namespace gheart
