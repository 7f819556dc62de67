// Preloaded into a program, this kills it at one numbered moment, KILL_AT_CHANGE. The moments are those just
// before and just after each call that makes a directory, renames a file or removes one.
#include <dlfcn.h>
#include <sys/stat.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>

namespace {

void pass_moment() {
  static std::atomic<int> remaining_kill_points = std::stoi(std::getenv("KILL_AT_CHANGE"));
  if (--remaining_kill_points == 0) std::raise(SIGKILL);
}

template <class... Arguments>
int between_moments(const char* name, Arguments... arguments) {
  pass_moment();
  const int result = reinterpret_cast<int (*)(Arguments...)>(dlsym(RTLD_NEXT, name))(arguments...);
  pass_moment();
  return result;
}

}  // namespace

int mkdir(const char* path, mode_t mode) noexcept { return between_moments("mkdir", path, mode); }
int rename(const char* from, const char* to) noexcept { return between_moments("rename", from, to); }
int remove(const char* path) noexcept { return between_moments("remove", path); }
