#pragma once

#include <cstdlib>
#include <string>

namespace gheart::testing {

/// Runs a command line that the test itself composed, and returns its wait status.
inline int run_shell_command(const std::string& command_line) {
  return std::system(command_line.c_str());  // NOLINT(bugprone-command-processor): tests use redirections.
}

}  // namespace gheart::testing
