#pragma once

#include <memory>

#include "gheart/v1/view.pb.h"
#include "server/render/scene/scene.hpp"

namespace gheart::scenes {

/// Reads the triangles of `view.meshes[index]` and computes smooth normals. Throws InputError naming that
/// key.
std::shared_ptr<const render::Shape> read_mesh_shape(const v1::MeshFile& settings, int index);

}  // namespace gheart::scenes
