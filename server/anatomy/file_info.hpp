#pragma once

#include <filesystem>
#include <string>

#include "server/io/image/image.hpp"

namespace gheart::anatomy {

enum class FileKind {
  kGreyImage,  ///< An intensity image, which can be displayed but has no labels to simulate.
  kLabels,
  kMasks,  ///< A directory with one mask image per structure.
  kSurface,
  kVolumeMesh,
};

/// The output of `gheart info` for an image, a directory of slices or masks, or a mesh.
struct FileInfo {
  FileKind kind = FileKind::kGreyImage;
  /// Whether a model can be built from the file without `anatomy.labels`.
  bool is_unambiguous = false;
  /// Human-readable text. For label data it ends with an [anatomy.labels] template.
  std::string text;
  /// The same properties as one JSON object.
  std::string json;
};

FileInfo describe_file(const std::filesystem::path& path, const io::ReadOptions& options = {});

}  // namespace gheart::anatomy
