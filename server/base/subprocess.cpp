#include "server/base/subprocess.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>
#include <utility>

namespace gheart {

Subprocess::Subprocess(std::vector<std::string> command, Streams streams) {
  std::vector<char*> arguments(command.size() + 1);
  for (std::size_t i = 0; i < command.size(); ++i) arguments[i] = command[i].data();
  const bool has_input = streams == Streams::kWritableInput;
  // Unlike a pipe, a socket can report a closed reader without raising SIGPIPE.
  std::array<int, 2> sockets{-1, -1};
  if (has_input && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets.data()) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot create the input of a child process");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (has_input) {
    posix_spawn_file_actions_adddup2(&actions, sockets[1], STDIN_FILENO);
  } else {
    for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
      posix_spawn_file_actions_addopen(&actions, descriptor, "/dev/null", O_RDWR, 0);
  }
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  const int error = posix_spawnp(&process_id_, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (has_input) close(sockets[1]);
  input_descriptor_ = sockets[0];
  if (error == 0) return;
  if (has_input) close(input_descriptor_);
  throw std::system_error(error, std::generic_category(), "cannot start a child process");
}

bool Subprocess::write_input(std::span<const std::uint8_t> bytes) const {
  while (!bytes.empty()) {
    const ssize_t sent_size = send(input_descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent_size < 0 && errno != EINTR) return false;
    if (sent_size > 0) bytes = bytes.subspan(sent_size);
  }
  return true;
}

bool Subprocess::wait_for_exit(const std::stop_token& stop_token) {
  if (input_descriptor_ >= 0) close(std::exchange(input_descriptor_, -1));
  if (const pid_t child = std::exchange(process_id_, 0); child != 0) {
    {
      // WNOWAIT leaves the child unreaped, so its process id cannot be reused while the callback is
      // registered.
      const std::stop_callback kill_on_stop(stop_token, [child] { kill(child, SIGKILL); });
      siginfo_t info{};
      while (waitid(P_PID, static_cast<id_t>(child), &info, WEXITED | WNOWAIT) < 0 && errno == EINTR)
        continue;
    }
    waitpid(child, &wait_status_, 0);
  }
  return wait_status_ == 0;
}

}  // namespace gheart
