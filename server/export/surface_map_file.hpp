#pragma once

#include <filesystem>

#include "server/simulation/methods/eikonal/surface_map.hpp"

namespace gheart::exporting {

/// Throws InputError unless `path` has a mesh format that can store a vertex attribute.
void validate_surface_map_path(const std::filesystem::path& path);

/// Writes the surface with the vertex attribute "activation_ms".
void write_surface_map(const std::filesystem::path& path, const simulation::SurfaceMap& map);

}  // namespace gheart::exporting
