#include "server/recording/format/manifest.hpp"

#include <google/protobuf/util/json_util.h>

#include <format>

#include "kernels/core/error.hpp"
#include "server/base/text/proto_json.hpp"
#include "server/base/version.hpp"
#include "server/recording/format/block_file.hpp"
#include "server/recording/format/records.hpp"

namespace gheart::recording {
namespace {

constexpr std::string_view kChecksumKey = R"("checksum": ")";
constexpr std::string_view kBlankChecksum = "00000000";

/// Returns `json` with its checksum field filled in.
std::string insert_checksum(std::string json) {
  const std::size_t key_offset = json.find(kChecksumKey);
  if (key_offset == std::string::npos) return {};
  const std::size_t digits_offset = key_offset + kChecksumKey.size();
  json.replace(digits_offset, kBlankChecksum.size(), kBlankChecksum);
  return json.replace(digits_offset, kBlankChecksum.size(), std::format("{:08x}", compute_crc32(json)));
}

v1::RunManifest read_backup_manifest(const RunPaths& paths) {
  auto manifest = BlockReader(paths.get_backup_manifest_path()).read_message<v1::RunManifest>("message");
  if (const FrameRange stored_frames = paths.scan_frames(); !stored_frames.empty()) {
    manifest.set_first_frame(stored_frames.first);
    manifest.set_end_frame(stored_frames.end);
  }
  return manifest;
}

}  // namespace

void write_manifest(const RunPaths& paths, v1::RunManifest manifest, bool write_backup) {
  manifest.set_checksum(std::string(kBlankChecksum));
  manifest.set_format_version(kFormatVersion);
  manifest.set_version(get_program_version());
  // run.json is written last: a new state asserts that the other files are complete, and a finished run is
  // never repaired.
  if (write_backup) {
    write_message(paths.get_backup_manifest_path(), manifest.SerializeAsString());
    flush_to_disk(paths.get_data_directory());
  }
  write_file(paths.get_manifest_path(), insert_checksum(to_json(manifest)), AtomicFile::Flush::kImmediate);
  if (write_backup) flush_to_disk(paths.root);
}

v1::RunManifest read_main_manifest(const RunPaths& paths) {
  const std::string json = read_file(paths.get_manifest_path());
  if (json.empty() || insert_checksum(json) != json)
    throw CorruptFileError("run.json is corrupt: its checksum does not match");
  google::protobuf::util::JsonParseOptions options;
  options.ignore_unknown_fields = true;
  v1::RunManifest manifest;
  const bool parsed = google::protobuf::util::JsonStringToMessage(json, &manifest, options).ok();
  if (!parsed || manifest.format_version() > kFormatVersion)
    throw InputError(std::format("a newer G-Heart wrote this run; version {} reads formats up to {}",
                                 get_program_version(), kFormatVersion));
  return manifest;
}

v1::RunManifest read_manifest(const RunPaths& paths) {
  if (!is_run_directory(paths.root)) throw InputError("the directory holds no run: it has no run.json");
  v1::RunManifest manifest;
  try {
    manifest = read_main_manifest(paths);
  } catch (const CorruptFileError& error) {
    if (!std::filesystem::exists(paths.get_backup_manifest_path())) throw InputError(error.what());
    manifest = read_backup_manifest(paths);
  }
  FrameRange frames = get_manifest_frame_range(manifest);
  if (manifest.quota_bytes() > 0) {
    while (!frames.empty() && !std::filesystem::exists(paths.get_frame_path(frames.first))) ++frames.first;
    // All frames listed in the manifest were dropped after it was written.
    if (const FrameRange stored_frames = frames.empty() ? paths.scan_frames() : FrameRange{};
        !stored_frames.empty())
      frames = stored_frames;
    manifest.set_dropped_frames(manifest.dropped_frames() + frames.first - manifest.first_frame());
  }
  while (std::filesystem::exists(paths.get_frame_path(frames.end))) ++frames.end;
  manifest.set_first_frame(frames.first);
  manifest.set_end_frame(frames.end);
  return manifest;
}

FrameRange get_manifest_frame_range(const v1::RunManifest& manifest) {
  return {manifest.first_frame(), manifest.end_frame(), manifest.frame_interval_ms()};
}

}  // namespace gheart::recording
