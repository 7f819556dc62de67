#include <memory>
#include <print>

#include "server/anatomy/file_info.hpp"
#include "server/cli/command.hpp"
#include "server/recording/format/run_paths.hpp"
#include "server/recording/reader.hpp"

namespace gheart::cli {
namespace {

std::string describe_path(const std::filesystem::path& path, bool json) {
  if (recording::is_run_directory(path)) {
    const recording::RunReader run(path);
    return json ? recording::describe_run_as_json(run) : recording::describe_run(run);
  }
  const anatomy::FileInfo info = anatomy::describe_file(path);
  return json ? info.json : info.text;
}

void define_info_command(CLI::App& command) {
  const auto path = std::make_shared<std::string>();
  const auto json = std::make_shared<bool>(false);
  command.add_option("FILE", *path, "An image, a directory of slices or masks, a mesh or a run")->required();
  command.add_flag("--json", *json, "Print one JSON object");
  command.callback([path, json] { std::print("{}", describe_path(*path, *json)); });
}

const Command kInfoCommand("info", "Describes an image, a mesh or a run, and lists its labels.",
                           define_info_command);

}  // namespace
}  // namespace gheart::cli
