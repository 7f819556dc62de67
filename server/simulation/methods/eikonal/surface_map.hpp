#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "kernels/solver/solver.hpp"
#include "server/io/mesh/mesh.hpp"

namespace gheart::simulation {

struct SurfaceQuery {
  /// In LPS. The nearest vertices activate at time 0.
  std::vector<glm::dvec3> sources_mm;
  /// Velocities along and across the file's fibres. A single value is isotropic, as is the first value if
  /// there are no fibres. If empty, the default of `tissue.velocity_m_per_s` applies.
  std::vector<double> velocity_m_per_s;
  /// As `anatomy.units`; empty for the default of the file format.
  std::string units;
  Device device = Device::kAuto;
  int thread_count = 0;
};

struct SurfaceMap {
  /// In LPS and millimetres, with its points in the file's order.
  io::Mesh mesh;
  /// Per point; NaN where no wave arrives.
  std::vector<float> activation_ms;
  bool is_anisotropic = false;
};

/// Computes activation times on the triangles of a mesh file. Coincident points are merged. Throws InputError
/// for an invalid mesh, or a source that is far from it.
SurfaceMap compute_surface_activation(const std::filesystem::path& file, const SurfaceQuery& query,
                                      const io::ReadOptions& read_options = {});

}  // namespace gheart::simulation
