#include "server/base/embedded_files.hpp"

#include <algorithm>

namespace gheart::embedded {

std::optional<std::string_view> find_file(std::span<const File> files, std::string_view name) {
  const auto file = std::ranges::find(files, name, &File::name);
  return file == files.end() ? std::nullopt : std::optional(file->get_text());
}

}  // namespace gheart::embedded
