#pragma once

#include <filesystem>
#include <stop_token>
#include <string>

#include "gheart/v1/scenario.pb.h"
#include "gheart/v1/service.pb.h"
#include "server/service/options.hpp"

namespace gheart::service {

struct UploadedFiles {
  std::filesystem::path directory;
  /// The only file, or `directory` if there are several.
  std::filesystem::path input;
};

// Uploads are parsed by large libraries that are not hardened against hostile input. A child process
// therefore parses them, with memory and time limits, and opens only files in the upload directory. These
// functions throw if the child rejects the input or crashes.

v1::Uploaded describe_upload(const UploadedFiles& files, const ServiceOptions& options);

/// Writes an image to `image`, serialised.
void convert_upload(const UploadedFiles& files, const std::filesystem::path& image,
                    const ServiceOptions& options);

/// Builds the anatomy of a resolved scenario whose file is an upload, and writes it to `model`, serialised.
void build_upload(const UploadedFiles& files, const v1::Scenario& scenario,
                  const std::filesystem::path& model, const ServiceOptions& options);

/// Writes the uploaded surface with its activation times to `surface`. A stop request kills the child.
void activate_upload(const UploadedFiles& files, const v1::ActivateSurfaceRequest& request,
                     const std::filesystem::path& surface, const ServiceOptions& options,
                     const std::stop_token& stop_token);

/// The child's hidden subcommand and its entry point. `scratch_directory` holds the task and receives the
/// reply.
inline constexpr std::string_view kUploadReaderCommand = "read-upload";
void run_upload_reader(const std::filesystem::path& scratch_directory);

}  // namespace gheart::service
