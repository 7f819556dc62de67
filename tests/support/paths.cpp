#include "tests/support/paths.hpp"

#include <cstdlib>
#include <stdexcept>
#include <string>
#include <system_error>

namespace gheart::testing {

namespace fs = std::filesystem;

fs::path get_source_directory() { return GHEART_SOURCE_DIR; }

fs::path get_gheart_executable() {
  const char* path = std::getenv("GHEART");
  return path != nullptr ? path : GHEART_BINARY;
}

fs::path get_test_data_directory() {
  const char* directory = std::getenv("GHEART_TEST_DATA");
  return directory != nullptr ? fs::path(directory) : get_source_directory() / "../shared/data";
}

fs::path require_test_data(const fs::path& relative_path) {
  fs::path path = get_test_data_directory() / relative_path;
  if (!fs::exists(path))
    throw std::runtime_error(relative_path.string() + " is missing from GHEART_TEST_DATA");
  return path;
}

TemporaryDirectory::TemporaryDirectory() {
  std::string pattern = fs::temp_directory_path() / "gheart-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::system_error(errno, std::generic_category(), pattern);
  path_ = pattern;
}

TemporaryDirectory::~TemporaryDirectory() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace gheart::testing
