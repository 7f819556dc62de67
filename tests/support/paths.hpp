#pragma once

#include <filesystem>

namespace gheart::testing {

/// The root directory of the checkout.
std::filesystem::path get_source_directory();

/// The `gheart` executable: the environment variable GHEART, or the executable of this build.
std::filesystem::path get_gheart_executable();

/// The root of the external test data: GHEART_TEST_DATA, or its default. It may not exist.
std::filesystem::path get_test_data_directory();

/// A path under the test data directory, for cases in the suites "data" and "full_data". Throws if it does
/// not exist.
std::filesystem::path require_test_data(const std::filesystem::path& relative_path);

/// A new, empty directory that the destructor removes recursively.
class TemporaryDirectory {
 public:
  TemporaryDirectory();
  ~TemporaryDirectory();
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;

  const std::filesystem::path& get_path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

}  // namespace gheart::testing
