#pragma once

#include "server/io/readers.hpp"

namespace gheart::io {

/// Reads one file through ITK. ITK's errors become InputErrors that omit its message, which contains the
/// path.
class ItkFile {
 public:
  /// Reads the header. A non-empty `contents` is parsed in place of the file's contents.
  ItkFile(const std::filesystem::path& path, Format format, const std::string& contents = "");
  ~ItkFile();

  /// The image without its samples.
  const Image& get_header() const { return header_; }
  /// Returns the header field `key` as text, or an empty string if it is absent.
  std::string get_metadata(const std::string& key) const;
  Image read_image_data();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
  Image header_;
};

/// Stacks equally sized slices along z. If their sample types differ, the result is float32.
Image stack_slices(const std::vector<std::filesystem::path>& files, Format format);

}  // namespace gheart::io
