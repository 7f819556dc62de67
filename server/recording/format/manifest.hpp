#pragma once

#include "gheart/v1/run.pb.h"
#include "server/recording/format/run_paths.hpp"

namespace gheart::recording {

/// Writes run.json and, if `write_backup`, the copy that is read when run.json is corrupt.
void write_manifest(const RunPaths& paths, v1::RunManifest manifest, bool write_backup);

/// Reads run.json without the fallback. Throws CorruptFileError.
v1::RunManifest read_main_manifest(const RunPaths& paths);

/// Reads run.json or its backup, and updates the frame range for frames written or dropped since. Throws
/// InputError if the directory is not a run or has a newer format.
v1::RunManifest read_manifest(const RunPaths& paths);

FrameRange get_manifest_frame_range(const v1::RunManifest& manifest);

}  // namespace gheart::recording
