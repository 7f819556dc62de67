#pragma once

#include <CLI/CLI.hpp>

#include <string>

namespace gheart::cli {

/// Registers a subcommand when defined at namespace scope. `define` adds the options and a callback, which
/// reports failure by throwing.
struct Command {
  Command(const std::string& name, const std::string& summary, void (*define)(CLI::App& command));
};

}  // namespace gheart::cli
