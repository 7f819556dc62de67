#include <print>

#include "server/cli/command.hpp"
#include "server/simulation/scenario.hpp"

namespace gheart::cli {
namespace {

const Command kSettingsCommand(
    "settings", "List every setting, or print a scenario with its defaults filled in", [](CLI::App& command) {
      struct Arguments {
        std::string scenario;
        std::vector<std::string> overrides;
      };
      const auto arguments = std::make_shared<Arguments>();
      auto* scenario = command.add_option("scenario", arguments->scenario, "A scenario file");
      command.add_option("--set", arguments->overrides, "Override a setting, as KEY=VALUE")
          ->allow_extra_args(false)
          ->needs(scenario);
      command.callback([arguments] {
        if (arguments->scenario.empty())
          std::print(
              "# Settings\n\nEvery key of a [scenario](scenarios.md). `gheart settings` "
              "prints this page from the "
              "schema.\n{}",
              settings::format_settings_reference(*v1::Scenario::descriptor()));
        else
          std::print("{}",
                     settings::to_toml(simulation::load_scenario(arguments->scenario, arguments->overrides)));
      });
    });

}  // namespace
}  // namespace gheart::cli
