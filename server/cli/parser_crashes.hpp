#pragma once

namespace gheart::cli {

/// Installs signal handlers so that a third-party parser crashing on a corrupt file exits with `exit_status`.
void install_parser_crash_handler(int exit_status);

}  // namespace gheart::cli
