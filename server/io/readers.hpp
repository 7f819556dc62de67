#pragma once

#include <map>

#include "server/base/errors.hpp"
#include "server/io/file_format.hpp"
#include "server/io/image/image.hpp"

/// One reader per format. Their paths have already been validated by `detect_format`.
namespace gheart::io {

Image read_nifti(const std::filesystem::path& path);
Image read_nrrd(const std::filesystem::path& path, const ReadOptions& options);
Image read_meta_image(const std::filesystem::path& path, const ReadOptions& options);
Image read_tiff(const std::vector<std::filesystem::path>& files);
Image read_dicom(const std::vector<std::filesystem::path>& files);
Image read_vtk_image(const std::filesystem::path& path, Format format);

/// A NRRD or MetaImage header, parsed before ITK reads it, to validate the files that ITK would open and the
/// length of the data.
struct TextHeader {
  /// Keys are in lower case, without spaces.
  std::map<std::string, std::string> fields;
  /// Empty if the data follow the header. Each has passed `validate_input_file`.
  std::vector<std::filesystem::path> data_files;
  std::int64_t byte_count = 0;
  /// For a NRRD with detached data: the header with whitespace trimmed and the validated data paths
  /// substituted.
  std::string normalised_text;

  std::string get_field(const std::string& key) const { return fields.contains(key) ? fields.at(key) : ""; }
  std::vector<double> parse_numbers(const std::string& key) const;
};
TextHeader read_text_header(const std::filesystem::path& path, Format format, const ReadOptions& options);

/// Given any file of an openCARP mesh, lists its .pts and .elem files, and its .lon file if present.
std::vector<std::filesystem::path> list_carp_files(const std::filesystem::path& path,
                                                   const ReadOptions& options);
std::vector<std::filesystem::path> list_gltf_buffer_files(const std::filesystem::path& path,
                                                          const ReadOptions& options);

/// Throws InputError if a size is below 1 or the image exceeds the sample or byte limit. `sizes` covers every
/// axis.
void validate_declared_size(const std::vector<double>& sizes, int sample_bytes);
void validate_spacing(double spacing);
[[noreturn]] void throw_truncated_file(std::int64_t available_bytes, std::int64_t expected_bytes);

/// Validates the size of `image` and allocates its samples, uninitialised. Returns their size in bytes.
std::int64_t allocate_samples(Image& image);

}  // namespace gheart::io
