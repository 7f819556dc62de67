#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "kernels/meshing/mesh.hpp"
#include "server/export/fields.hpp"
#include "server/io/image/geometry.hpp"

namespace gheart::exporting {

/// Writes an image with point data, which is NaN outside the tissue.
void write_vti(const std::filesystem::path& path, const BrickGrid& grid, const std::vector<SlotField>& fields,
               const io::ImageGeometry& geometry);

/// Writes triangles with normals. `fields` are indexed by vertex.
void write_vtp(const std::filesystem::path& path, const meshing::Mesh& mesh,
               const std::vector<SlotField>& fields);

/// Writes unstructured grids with one hexahedron per tissue cell and the fields as cell data. The geometry is
/// built once.
class VtuWriter {
 public:
  explicit VtuWriter(const BrickGrid& grid);
  ~VtuWriter();
  void write(const std::filesystem::path& path, const std::vector<SlotField>& fields) const;

 private:
  struct Mesh;
  const BrickGrid& grid_;
  std::unique_ptr<Mesh> mesh_;
};

}  // namespace gheart::exporting
