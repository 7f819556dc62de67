#include "server/cli/parser_crashes.hpp"

#include <unistd.h>

#include <array>
#include <csignal>
#include <string_view>
#include <tuple>

#include "server/io/third_party_parser_scope.hpp"

namespace gheart::cli {
namespace {

std::array<struct sigaction, NSIG> previous_handlers;
int parser_crash_exit_status = 0;

void handle_crash_signal(int signal) {
  if (io::ThirdPartyParserScope::is_active()) {
    constexpr std::string_view kMessage =
        "gheart: the file is corrupt: the parser library for its format crashed\n";
    std::ignore = write(STDERR_FILENO, kMessage.data(), kMessage.size());
    _exit(parser_crash_exit_status);
  }
  sigaction(signal, &previous_handlers[signal], nullptr);
  raise(signal);
}

}  // namespace

void install_parser_crash_handler(int exit_status) {
  parser_crash_exit_status = exit_status;
  struct sigaction action{};
  action.sa_handler = handle_crash_signal;
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGABRT})
    sigaction(signal, &action, &previous_handlers[signal]);
}

}  // namespace gheart::cli
