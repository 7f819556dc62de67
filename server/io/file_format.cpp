#include "server/io/file_format.hpp"

#include <algorithm>
#include <cstring>
#include <format>
#include <map>
#include <optional>

#include "server/base/errors.hpp"
#include "server/base/text/strings.hpp"
#include "server/io/readers.hpp"

namespace gheart::io {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxFilesInDirectory = 20000;
constexpr std::size_t kDicomSignatureEnd = 132;

std::optional<Format> recognise_file_format(const fs::path& path) {
  const std::string prefix = read_bytes(path, 2048);
  const std::string_view text = strip_byte_order_mark(prefix);
  const auto contains_marker = [&](std::string_view marker) {
    return text.find(marker) != std::string::npos;
  };
  if (text.starts_with("NRRD")) return Format::kNrrd;
  if (text.starts_with("glTF")) return Format::kGltf;
  if (text.starts_with("# vtk DataFile"))
    return to_lower_case(text).find("dataset structured_points") != std::string::npos ? Format::kVtkImage
                                                                                      : Format::kVtkMesh;
  if (contains_marker("<VTKFile")) {
    if (contains_marker("<ImageData")) return Format::kVti;
    if (contains_marker("<PolyData")) return Format::kVtp;
    if (contains_marker("<UnstructuredGrid")) return Format::kVtu;
  }
  if (prefix.size() > kDicomSignatureEnd && prefix.compare(128, 4, "DICM") == 0) return Format::kDicom;
  static const std::map<std::string_view, Format> kFormatsByExtension{
      {".nii", Format::kNifti},   {".nii.gz", Format::kNifti},  {".nrrd", Format::kNrrd},
      {".nhdr", Format::kNrrd},   {".mha", Format::kMetaImage}, {".mhd", Format::kMetaImage},
      {".tif", Format::kTiff},    {".tiff", Format::kTiff},     {".dcm", Format::kDicom},
      {".vti", Format::kVti},     {".stl", Format::kStl},       {".obj", Format::kObj},
      {".ply", Format::kPly},     {".vtp", Format::kVtp},       {".vtu", Format::kVtu},
      {".vtk", Format::kVtkMesh}, {".glb", Format::kGltf},      {".gltf", Format::kGltf},
      {".pts", Format::kCarp},    {".elem", Format::kCarp},     {".lon", Format::kCarp}};
  for (const auto& [extension, format] : kFormatsByExtension)
    if (has_extension(path, extension)) return format;
  return std::nullopt;
}

Format to_directory_format(Format file_format) {
  if (file_format == Format::kDicom) return Format::kDicomDirectory;
  if (file_format == Format::kTiff) return Format::kTiffDirectory;
  return is_mesh(file_format) ? Format::kMeshDirectory : Format::kMaskDirectory;
}

/// Returns the directory format that corresponds to the most frequent file format, and the matching files.
std::pair<Format, std::vector<fs::path>> scan_directory(const fs::path& directory,
                                                        const ReadOptions& options) {
  validate_inside_root(directory, options, "the directory");
  std::map<Format, std::vector<fs::path>> files_by_format;
  std::error_code error;
  std::size_t entry_count = 0;
  bool has_truncated_slice = false;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory, error)) {
    if (++entry_count > kMaxFilesInDirectory)
      throw InputError(std::format("the directory contains more than {} files", kMaxFilesInDirectory));
    const fs::path& path = entry.path();
    if (path.filename().string().starts_with('.') || path.filename() == "DICOMDIR") continue;
    validate_inside_root(path, options, "the target of a link in the directory");
    if (std::error_code ignored_error; !entry.is_regular_file(ignored_error)) continue;
    const std::optional<Format> format = recognise_file_format(path);
    // Slice files are numbered. One that is truncated before its DICOM signature has no recognisable format.
    has_truncated_slice =
        has_truncated_slice || (!format && entry.file_size() <= kDicomSignatureEnd &&
                                path.stem().string().find_first_of("0123456789") != std::string::npos);
    if (!format || (format == Format::kCarp && !has_extension(path, ".pts"))) continue;
    files_by_format[to_directory_format(*format)].push_back(path);
  }
  if (error) throw InputError("the directory cannot be read: " + error.message());
  if (files_by_format.empty())
    throw InputError("the directory contains no DICOM or TIFF slices, masks or meshes");
  auto& [format, files] = *std::ranges::max_element(
      files_by_format, [](const auto& a, const auto& b) { return a.second.size() < b.second.size(); });
  if (format == Format::kDicomDirectory && has_truncated_slice)
    throw InputError("a DICOM slice in the directory is empty or truncated");
  std::ranges::sort(
      files, [](const fs::path& a, const fs::path& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
  for (const fs::path& file : files) validate_input_file(file, options, "a file in the directory");
  return {format, files};
}

}  // namespace

Format detect_format(const fs::path& path, const ReadOptions& options) {
  if (std::error_code ignored_error; fs::is_directory(path, ignored_error))
    return scan_directory(path, options).first;
  validate_input_file(path, options, "the file");
  if (read_bytes(path, 24) == "version https://git-lfs.")
    throw InputError("the file is a Git LFS pointer, not the data; fetch it with git lfs pull");
  if (const std::optional<Format> format = recognise_file_format(path)) return *format;
  throw InputError(
      "the file's format is unknown; supported formats are NIfTI, NRRD, MetaImage, DICOM, TIFF, VTK, VTI, "
      "VTP, VTU, STL, OBJ, PLY, glTF and openCARP");
}

std::vector<fs::path> list_directory_files(const fs::path& directory, const ReadOptions& options) {
  return scan_directory(directory, options).second;
}

std::vector<fs::path> list_referenced_files(const fs::path& path, const ReadOptions& options) {
  std::vector<fs::path> files;
  const Format format = detect_format(path, options);
  if (fs::is_directory(path)) {
    for (const fs::path& file : list_directory_files(path, options))
      for (fs::path& referenced_file : list_referenced_files(file, options))
        files.push_back(std::move(referenced_file));
    return files;
  }
  if (format == Format::kCarp) return list_carp_files(path, options);
  if (format == Format::kNrrd || format == Format::kMetaImage)
    files = read_text_header(path, format, options).data_files;
  if (format == Format::kGltf) files = list_gltf_buffer_files(path, options);
  files.insert(files.begin(), path);
  return files;
}

}  // namespace gheart::io
