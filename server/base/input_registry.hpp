#pragma once

#include <cstddef>
#include <filesystem>
#include <vector>

// The paths that this process reads or that its settings name. The functions that open settings, images,
// meshes and runs register them, and recording::require_replaceable protects them. Thread-safe.
namespace gheart {

/// Registration is off until a program enables it. Disabling it keeps the paths registered so far.
void set_input_registration(bool enabled);

/// Whether registration was ever enabled.
bool is_input_registry_active();

/// `path` is a file, a directory of slices or masks, or a run directory. It need not exist.
void register_input(const std::filesystem::path& path);
bool is_registered_input(const std::filesystem::path& path);

/// Returns the absolute paths in order of registration, starting at `first_index`.
std::vector<std::filesystem::path> get_registered_inputs(std::size_t first_index);

}  // namespace gheart
