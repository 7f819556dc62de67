#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace gheart::io {

/// Restrictions on the files that a reader may open.
struct ReadOptions {
  /// If set, every opened file must be inside this directory, including those reached through a header or a
  /// symbolic link.
  std::filesystem::path root_directory;
};

/// Throws InputError if `path` resolves to a location outside `options.root_directory`.
void validate_inside_root(const std::filesystem::path& path, const ReadOptions& options,
                          std::string_view description);

/// Throws InputError unless `path` is a readable, non-empty regular file inside `options.root_directory`.
/// `description` identifies the file in the message.
void validate_input_file(const std::filesystem::path& path, const ReadOptions& options,
                         std::string_view description);

/// Returns the file name without its (possibly compound) extension, such as .seg.nrrd or .nii.gz.
std::string get_stem(const std::filesystem::path& path);
bool has_extension(const std::filesystem::path& path, std::string_view extension);

std::string read_bytes(const std::filesystem::path& path, std::size_t max_bytes = std::string::npos);

}  // namespace gheart::io
