#pragma once

#include <filesystem>
#include <vector>

#include "server/io/input_file.hpp"

namespace gheart::io {

enum class Format {
  kNifti,
  kNrrd,
  kMetaImage,
  kTiff,
  kDicom,
  kVtkImage,
  kVti,
  kDicomDirectory,
  kTiffDirectory,
  kMaskDirectory,
  // All remaining enumerators are mesh formats; `is_mesh` relies on this order.
  kStl,
  kObj,
  kPly,
  kVtp,
  kVtu,
  kVtkMesh,
  kGltf,
  kCarp,
  kMeshDirectory,
};

constexpr bool is_mesh(Format format) { return format >= Format::kStl; }

/// Detects the format of a file from its signature or else its extension, or of a directory from its files.
/// Every read starts here: throws InputError if `path` is missing, empty, not a regular file or outside
/// `options.root_directory`.
Format detect_format(const std::filesystem::path& path, const ReadOptions& options);

/// Lists the files that match the directory's format, in natural order (2 before 10).
std::vector<std::filesystem::path> list_directory_files(const std::filesystem::path& directory,
                                                        const ReadOptions& options);

/// Lists every file that reading `path` would open, including `path` itself.
std::vector<std::filesystem::path> list_referenced_files(const std::filesystem::path& path,
                                                         const ReadOptions& options);

}  // namespace gheart::io
