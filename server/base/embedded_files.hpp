#pragma once

#include <optional>
#include <span>
#include <string_view>

// Files compiled into the program. gheart_embed in cmake/Embed.cmake generates each list.
namespace gheart::embedded {

struct File {
  /// The file name, without its directory.
  std::string_view name;
  std::span<const unsigned char> bytes;

  std::string_view get_text() const { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }
};

/// Returns the contents of the file called `name`.
std::optional<std::string_view> find_file(std::span<const File> files, std::string_view name);

}  // namespace gheart::embedded
