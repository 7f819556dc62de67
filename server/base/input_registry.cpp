#include "server/base/input_registry.hpp"

#include <mutex>
#include <string>
#include <unordered_set>

namespace gheart {
namespace {

namespace fs = std::filesystem;

struct InputRegistry {
  std::mutex mutex;
  bool is_enabled = false;
  bool is_active = false;
  std::vector<fs::path> ordered_paths;
  std::unordered_set<std::string> unique_paths;
};

InputRegistry& get_input_registry() {
  static InputRegistry registry;
  return registry;
}

}  // namespace

void set_input_registration(bool enabled) {
  InputRegistry& registry = get_input_registry();
  const std::scoped_lock lock(registry.mutex);
  registry.is_enabled = enabled;
  registry.is_active = registry.is_active || enabled;
}

bool is_input_registry_active() {
  InputRegistry& registry = get_input_registry();
  const std::scoped_lock lock(registry.mutex);
  return registry.is_active;
}

void register_input(const fs::path& path) {
  InputRegistry& registry = get_input_registry();
  const std::scoped_lock lock(registry.mutex);
  if (!registry.is_enabled || path.empty()) return;
  fs::path absolute_path = fs::absolute(path);
  if (registry.unique_paths.insert(absolute_path.string()).second)
    registry.ordered_paths.push_back(std::move(absolute_path));
}

bool is_registered_input(const fs::path& path) {
  InputRegistry& registry = get_input_registry();
  const std::scoped_lock lock(registry.mutex);
  return !path.empty() && registry.unique_paths.contains(fs::absolute(path).string());
}

std::vector<fs::path> get_registered_inputs(std::size_t first_index) {
  InputRegistry& registry = get_input_registry();
  const std::scoped_lock lock(registry.mutex);
  return {registry.ordered_paths.begin() + static_cast<std::ptrdiff_t>(first_index),
          registry.ordered_paths.end()};
}

}  // namespace gheart
