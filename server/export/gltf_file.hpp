#pragma once

#include "server/base/atomic_file.hpp"
#include "server/export/mesh_files.hpp"

namespace gheart::exporting {

/// Writes a single glTF 2.0 file: GLB if `binary`, otherwise JSON with a base64 buffer.
void write_gltf(AtomicFile& file, const AttributedMesh& attributed, bool binary);

}  // namespace gheart::exporting
