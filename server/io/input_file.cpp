#include "server/io/input_file.hpp"

#include <unistd.h>

#include <algorithm>
#include <format>
#include <fstream>

#include "server/base/errors.hpp"
#include "server/base/input_registry.hpp"
#include "server/base/text/strings.hpp"

namespace gheart::io {

namespace fs = std::filesystem;

void validate_inside_root(const fs::path& path, const ReadOptions& options, std::string_view description) {
  if (options.root_directory.empty()) return;
  std::error_code error;
  const fs::path canonical_path = fs::weakly_canonical(fs::absolute(path), error);
  const fs::path relative_path =
      canonical_path.lexically_relative(fs::weakly_canonical(fs::absolute(options.root_directory)));
  if (error || relative_path.empty() || *relative_path.begin() == "..")
    throw InputError(std::format("{} is outside the permitted input directory", description));
}

void validate_input_file(const fs::path& path, const ReadOptions& options, std::string_view description) {
  validate_inside_root(path, options, description);
  register_input(path);
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (status.type() == fs::file_type::not_found)
    throw InputError(std::format("{} does not exist", description));
  if (access(path.c_str(), R_OK) != 0)
    throw InputError(
        std::format("{} cannot be read: {}", description, std::generic_category().message(errno)));
  if (!fs::is_regular_file(status)) throw InputError(std::format("{} is not a regular file", description));
  if (fs::file_size(path) == 0) throw InputError(std::format("{} is empty", description));
}

bool has_extension(const fs::path& path, std::string_view extension) {
  return to_lower_case(path.string()).ends_with(extension);
}

std::string get_stem(const fs::path& path) {
  fs::path name = has_extension(path, ".gz") ? path.stem().stem() : path.stem();
  return (has_extension(name, ".seg") ? name.stem() : name).string();
}

std::string read_bytes(const fs::path& path, std::size_t max_bytes) {
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path, error);
  std::string bytes(error ? 0 : std::min<std::uintmax_t>(size, max_bytes), '\0');
  std::ifstream file(path, std::ios::binary);
  bytes.resize(std::size_t(file.read(bytes.data(), std::streamsize(bytes.size())).gcount()));
  return bytes;
}

}  // namespace gheart::io
