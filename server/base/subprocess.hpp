#pragma once

#include <sys/types.h>

#include <cstdint>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

namespace gheart {

/// A child process. It is spawned without a shell, and inherits no descriptor besides the standard streams.
class Subprocess {
 public:
  enum class Streams {
    kDiscarded,      ///< Standard input, output and error are /dev/null.
    kWritableInput,  ///< `write_input` feeds standard input; standard output and error are inherited.
  };

  /// `command[0]` is searched in PATH unless it contains a slash. Throws std::system_error if the program
  /// cannot be started.
  Subprocess(std::vector<std::string> command, Streams streams);
  ~Subprocess() { wait_for_exit(); }
  Subprocess(const Subprocess&) = delete;
  Subprocess& operator=(const Subprocess&) = delete;

  /// Returns false if the child has closed its standard input.
  [[nodiscard]] bool write_input(std::span<const std::uint8_t> bytes) const;

  /// Closes the child's standard input, and returns whether the child exits with status 0. A stop request
  /// kills it.
  bool wait_for_exit(const std::stop_token& stop_token = {});

 private:
  /// 0 once the child has been reaped.
  pid_t process_id_ = 0;
  int input_descriptor_ = -1;
  int wait_status_ = -1;
};

}  // namespace gheart
