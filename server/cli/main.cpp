
#include <map>
#include <print>

#include "server/base/atomic_file.hpp"
#include "server/base/errors.hpp"
#include "server/base/input_registry.hpp"
#include "server/base/logging.hpp"
#include "server/cli/command.hpp"
#include "server/cli/parser_crashes.hpp"
#include "server/recording/overwrite_guard.hpp"

namespace gheart::cli {
namespace {

struct CommandEntry {
  std::string summary;
  void (*define)(CLI::App&);
};

std::map<std::string, CommandEntry>& get_command_registry() {
  static std::map<std::string, CommandEntry> entries;
  return entries;
}

}  // namespace

Command::Command(const std::string& name, const std::string& summary, void (*define)(CLI::App&)) {
  get_command_registry()[name] = {summary, define};
}

}  // namespace gheart::cli

int main(int argc, char** argv) {
  gheart::cli::install_parser_crash_handler(gheart::kExitBadInput);
  gheart::initialise_logging();
  gheart::set_input_registration(true);
  gheart::set_overwrite_guard(gheart::recording::require_replaceable);
  CLI::App app("Simulates a heart's electrical activity, renders it and streams the images.", "gheart");
  app.set_version_flag("--version", "gheart " GHEART_VERSION);
  app.require_subcommand(1);
  for (const auto& [name, entry] : gheart::cli::get_command_registry())
    entry.define(*app.add_subcommand(name, entry.summary));
  try {
    app.parse(argc, argv);
    return 0;
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : gheart::kExitBadInput;
  } catch (const std::exception& error) {
    std::print(stderr, "gheart: {}\n", error.what());
    return gheart::get_exit_status(error);
  }
}
