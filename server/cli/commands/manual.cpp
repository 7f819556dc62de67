// Generates the man page and shell completions from the CLI11 command definitions.

#include <format>
#include <map>
#include <print>
#include <regex>

#include "server/base/join.hpp"
#include "server/cli/command.hpp"

namespace gheart::cli {
namespace {

std::vector<const CLI::App*> get_visible_commands(const CLI::App& app) {
  return app.get_subcommands([](const CLI::App* command) { return !command->get_group().empty(); });
}

std::vector<const CLI::Option*> get_visible_options(const CLI::App& command, bool positional) {
  return command.get_options([&](const CLI::Option* option) {
    return !option->get_group().empty() && option->nonpositional() != positional;
  });
}

/// Returns the short and long names, such as "-o" and "--output".
std::vector<std::string> get_option_names(const CLI::Option& option) {
  std::vector<std::string> names;
  for (const std::string& name : option.get_snames()) names.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) names.push_back("--" + name);
  return names;
}

bool takes_value(const CLI::Option& option) { return option.get_items_expected_max() > 0; }

/// Returns the values that CLI::IsMember allows, separated by spaces.
std::string get_option_choices(const CLI::Option& option) {
  std::smatch match;
  const std::string type = option.get_type_name();
  return std::regex_search(type, match, std::regex(R"(\{(.*)\})"))
             ? std::regex_replace(match.str(1), std::regex(","), " ")
             : "";
}

std::string get_value_name(const CLI::Option& option) {
  const std::string type = option.get_type_name(), choices = get_option_choices(option);
  return choices.empty() ? type.substr(0, type.find(':')) : std::regex_replace(choices, std::regex(" "), "|");
}

bool takes_file(const CLI::Option& option) {
  return takes_value(option) && (get_value_name(option) == "TEXT" || get_value_name(option) == "FILE" ||
                                 get_value_name(option) == "DIR" || get_value_name(option) == "RUN");
}

/// Prefixes a backslash to each of `characters`, which is the body of a regex character class.
std::string escape_characters(const std::string& text, const std::string& characters) {
  return std::regex_replace(text, std::regex("[" + characters + "]"), R"(\$&)");
}

std::string escape_roff(const std::string& text) { return R"(\&)" + escape_characters(text, R"(\\-)"); }

void print_manual(const CLI::App& app) {
  std::print(".TH GHEART 1 \"\" \"G-Heart " GHEART_VERSION
             "\"\n.SH NAME\ngheart \\- simulate, draw and stream a heart\n"
             ".SH SYNOPSIS\n.B gheart\n.I COMMAND\n.RI [ OPTIONS ]\n.br\n.B gheart \\-\\-version\n"
             ".SH DESCRIPTION\n{}\nLengths are in mm and times in ms.\n.SH COMMANDS\n",
             escape_roff(app.get_description()));
  for (const CLI::App* command : get_visible_commands(app)) {
    std::print(".SS gheart {}", command->get_name());
    for (const CLI::Option* positional_option : get_visible_options(*command, true))
      std::print(" {}", positional_option->get_required() ? positional_option->get_name()
                                                          : "[" + positional_option->get_name() + "]");
    std::print("\n{}\n", escape_roff(command->get_description()));
    if (!command->get_footer().empty()) std::print(".PP\n{}\n", escape_roff(command->get_footer()));
    for (const CLI::Option* positional_option : get_visible_options(*command, true))
      std::print(".TP\n.I {}\n{}\n", positional_option->get_name(),
                 escape_roff(positional_option->get_description()));
    for (const CLI::Option* option : get_visible_options(*command, false)) {
      if (option == command->get_help_ptr()) continue;
      const std::string default_value = option->get_default_str();
      std::print(".TP\n\\fB{}\\fR \\fI{}\\fR\n{}{}\n",
                 escape_roff(std::format("{}", join(get_option_names(*option), ", "))),
                 takes_value(*option) ? escape_roff(get_value_name(*option)) : "",
                 escape_roff(option->get_description()),
                 option->get_required()  ? " (required)"
                 : default_value.empty() ? ""
                                         : escape_roff(" (default: " + default_value + ")"));
    }
  }
  std::print(
      ".SH EXIT STATUS\n0 when done, 2 for bad input or usage, and 1 when failed or interrupted.\n"
      ".SH SEE ALSO\n.BR gheart-viewer (1),\nand the manual in\n.IR /usr/share/doc/gheart .\n");
}

/// bash falls back to file name completion where this script yields no match.
void print_bash_completion(const CLI::App& app) {
  std::print(
      "_gheart() {{\n  local words=\n  case $COMP_CWORD:${{COMP_WORDS[1]}}:$3:$2 in\n    1:*) words='--help "
      "--version");
  for (const CLI::App* command : get_visible_commands(app)) std::print(" {}", command->get_name());
  std::print("' ;;\n");
  for (const CLI::App* command : get_visible_commands(app)) {
    std::string option_names;
    for (const CLI::Option* option : get_visible_options(*command, false)) {
      for (const std::string& name : get_option_names(*option)) {
        option_names += " " + name;
        if (!get_option_choices(*option).empty())
          std::print("    *:{}:{}:*) words='{}' ;;\n", command->get_name(), name,
                     get_option_choices(*option));
      }
    }
    std::print("    *:{}:*:-*) words='{}' ;;\n", command->get_name(), option_names.substr(1));
  }
  std::print(
      "  esac\n  mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$2\")\n}}\ncomplete -o default -F "
      "_gheart gheart\n");
}

void print_zsh_completion(const CLI::App& app) {
  const auto quote_text = [](const std::string& text) {
    return std::regex_replace(escape_characters(text, R"(\\\[\]:`$)"), std::regex("'"), R"('\'')");
  };
  std::print("#compdef gheart\nif ((CURRENT == 2)); then\n  _values command");
  for (const CLI::App* command : get_visible_commands(app))
    std::print(" \\\n    '{}[{}]'", command->get_name(), quote_text(command->get_description()));
  std::print("\n  return\nfi\nshift words\n((CURRENT--))\ncase $words[1] in\n");
  for (const CLI::App* command : get_visible_commands(app)) {
    std::print("  {}) _arguments '*:file:_files'", command->get_name());
    for (const CLI::Option* option : get_visible_options(*command, false)) {
      const std::string choices = get_option_choices(*option);
      const std::string value = !choices.empty()       ? ":value:(" + choices + ")"
                                : takes_file(*option)  ? ":file:_files"
                                : takes_value(*option) ? ":value: "
                                                       : "";
      for (const std::string& name : get_option_names(*option))
        std::print(" \\\n    '*{}[{}]{}'", name, quote_text(option->get_description()), value);
    }
    std::print(" ;;\n");
  }
  std::print("esac\n");
}

void print_fish_completion(const CLI::App& app) {
  for (const CLI::App* command : get_visible_commands(app)) {
    std::print("complete -c gheart -n __fish_use_subcommand -f -a {} -d '{}'\n", command->get_name(),
               escape_characters(command->get_description(), R"(\\')"));
    for (const CLI::Option* option : get_visible_options(*command, false)) {
      std::print("complete -c gheart -n '__fish_seen_subcommand_from {}'", command->get_name());
      for (const std::string& name : option->get_snames()) std::print(" -s {}", name);
      for (const std::string& name : option->get_lnames()) std::print(" -l {}", name);
      if (takes_value(*option))
        std::print(" {} -a '{}'", takes_file(*option) ? "-r" : "-x", get_option_choices(*option));
      std::print(" -d '{}'\n", escape_characters(option->get_description(), R"(\\')"));
    }
  }
}

const Command kManualCommand("manual", "Print the man page, to be read with `man -l -`",
                             [](CLI::App& command) {
                               command.callback([&command] { print_manual(*command.get_parent()); });
                             });

const Command kCompletionCommand("completion", "Print a shell completion script", [](CLI::App& command) {
  static const std::map<std::string, void (*)(const CLI::App&)> kShells{
      {"bash", print_bash_completion}, {"zsh", print_zsh_completion}, {"fish", print_fish_completion}};
  const auto shell = std::make_shared<std::string>();
  command.add_option("SHELL", *shell, "bash, zsh or fish")->required()->check(CLI::IsMember(kShells));
  command.callback([shell, &command] { kShells.at (*shell)(*command.get_parent()); });
});

}  // namespace
}  // namespace gheart::cli
