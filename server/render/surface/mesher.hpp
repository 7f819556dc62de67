#pragma once

#include "gheart/v1/view.pb.h"
#include "kernels/meshing/extractor.hpp"
#include "server/render/scene/cache.hpp"
#include "server/render/scene/scene.hpp"

/// Extracts triangle meshes from channels. Does not require GL.
namespace gheart::render {

/// Gaussian sigma that removes voxel staircase artefacts but preserves a wall one voxel thick.
inline constexpr double kWallSmoothingVoxels = 0.6;

/// The isovalue gives no triangles. The message states the range of the channel's values.
struct EmptySurfaceError : InputError {
  using InputError::InputError;
};

struct MeshOptions {
  Device device = Device::kAuto;
  int thread_count = 0;
  std::uint32_t max_triangle_count = meshing::Threshold().max_triangle_count;
};

/// Returns the mesh of the resolved surface `settings`, in LPS. The mesh of an overlay channel is restricted
/// to the tissue. `cache` retains the data that is independent of the isovalue.
meshing::Mesh extract_surface_mesh(const Scene& scene, const v1::Surface& settings, Cache& cache,
                                   const MeshOptions& options = {});

}  // namespace gheart::render
