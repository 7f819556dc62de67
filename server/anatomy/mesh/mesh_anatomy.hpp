#pragma once

#include <memory>
#include <optional>

#include "server/anatomy/direction_field.hpp"
#include "server/anatomy/segmentation/roles.hpp"
#include "server/anatomy/solid/solid.hpp"
#include "server/io/mesh/mesh.hpp"

namespace gheart::anatomy {

// The material of a mesh element is its PartId.
static_assert(std::is_same_v<MaterialId, io::PartId> && kMaxMaterials == io::kPartIdCount);

/// Returns one structure for each part, with no volume.
inline std::vector<Structure> list_structures(const io::Mesh& mesh) {
  std::vector<Structure> structures;
  structures.reserve(mesh.parts.size());
  for (const io::MeshPart& part : mesh.parts) structures.push_back({part.number, part.name});
  return structures;
}

/// Returns a closed surface for each mapped part: the boundary faces of its tetrahedra, or its triangles with
/// holes filled. Ventricles that are closed only as a union are merged into one material.
std::vector<io::Triangle> build_closed_surfaces(io::Mesh& mesh, Materials& materials,
                                                std::vector<std::string>& warnings);

/// Returns the volume that each part encloses, at a resolution sufficient for `spacing_mm`. The winding order
/// of triangles and tetrahedra is ignored.
std::unique_ptr<Solid> make_mesh_solid(io::Mesh& mesh, Materials& materials, double spacing_mm,
                                       std::vector<std::string>& warnings);

/// Returns the volume of each part separately, ignoring overlaps.
std::vector<double> compute_part_volumes_ml(io::Mesh& mesh, std::vector<std::string>& warnings);

/// Samples the fibres of the tetrahedra on a grid; nullopt if they have none.
std::optional<DirectionField> rasterise_mesh_fibres(const io::Mesh& mesh, const Materials& materials,
                                                    double spacing_mm, std::vector<std::string>& warnings);

}  // namespace gheart::anatomy
