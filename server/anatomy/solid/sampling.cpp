#include "server/anatomy/solid/sampling.hpp"

#include <numeric>

#include "kernels/core/thread_budget.hpp"

namespace gheart::anatomy {
namespace {

struct BlockTraversal {
  const Solid& solid;
  const MaterialSet& selected_materials;
  const io::ImageGeometry& grid;
  glm::ivec3 shape;
  const std::function<void(glm::ivec3, int)>& visit;

  void visit_range(glm::ivec3 first, glm::ivec3 end) const {
    const int uniform_material =
        solid.find_uniform_material(compute_voxel_range_box(grid, first * shape, end * shape));
    if (uniform_material != Solid::kMixed && !selected_materials[uniform_material]) return;
    const glm::ivec3 size = end - first;
    if (uniform_material != Solid::kMixed || size == glm::ivec3(1)) {
      io::for_each_voxel({size},
                         [&](glm::ivec3 offset, std::int64_t) { visit(first + offset, uniform_material); });
      return;
    }
    const int axis = size.x >= size.y && size.x >= size.z ? 0 : size.y >= size.z ? 1 : 2;
    glm::ivec3 lower_end = end;
    glm::ivec3 upper_first = first;
    lower_end[axis] = upper_first[axis] = first[axis] + size[axis] / 2;
    visit_range(first, lower_end);
    visit_range(upper_first, end);
  }
};

}  // namespace

std::vector<glm::dvec3> make_cube_samples(int sample_count) {
  // A rank-1 lattice, with the two multipliers that maximise the minimum distance between its points.
  const auto get_wrapped_distance = [sample_count](int value) {
    return std::min(value % sample_count, sample_count - value % sample_count);
  };
  glm::ivec3 best_generator(1);
  int max_separation = 0;
  for (int a = 1; a <= sample_count / 2; ++a)
    for (int b = a; b <= sample_count / 2; ++b) {
      if (std::gcd(a, sample_count) != 1 || std::gcd(b, sample_count) != 1) continue;
      int min_separation = sample_count * sample_count;
      for (int i = 1; i < sample_count; ++i) {
        const glm::ivec3 offset(get_wrapped_distance(i), get_wrapped_distance(i * a),
                                get_wrapped_distance(i * b));
        min_separation =
            std::min(min_separation, offset.x * offset.x + offset.y * offset.y + offset.z * offset.z);
      }
      if (min_separation > max_separation) {
        max_separation = min_separation;
        best_generator = {1, a, b};
      }
    }
  std::vector<glm::dvec3> points;
  points.reserve(sample_count);
  for (int i = 0; i < sample_count; ++i)
    points.push_back(glm::fract((i + 0.5) / sample_count * glm::dvec3(best_generator)) - 0.5);
  return points;
}

void for_each_block(const Solid& solid, const MaterialSet& selected_materials, const io::ImageGeometry& grid,
                    glm::ivec3 block_shape, const std::function<void(glm::ivec3, int)>& visit) {
  const glm::ivec3 block_counts = (grid.dims + block_shape - 1) / block_shape;
  const BlockTraversal traversal{solid, selected_materials, grid, block_shape, visit};
#pragma omp parallel for num_threads(get_thread_budget()) schedule(dynamic)
  for (int z = 0; z < block_counts.z; z += kBlocksPerLayer)
    traversal.visit_range({0, 0, z},
                          {block_counts.x, block_counts.y, std::min(z + kBlocksPerLayer, block_counts.z)});
}

Raster rasterise(const Solid& solid, const MaterialSet& selected_materials, const io::ImageGeometry& grid,
                 int sample_count) {
  Raster raster{io::Volume<std::uint8_t>(grid), io::Volume<MaterialId>(grid)};
  std::vector<glm::dvec3> offsets = make_cube_samples(sample_count);
  for (glm::dvec3& offset : offsets) offset = grid.steps_mm * offset;
  for_each_block(solid, selected_materials, grid, glm::ivec3(1), [&](glm::ivec3 voxel, int uniform_material) {
    if (uniform_material != Solid::kMixed) {
      raster.fraction[voxel] = 255;
      raster.material[voxel] = static_cast<MaterialId>(uniform_material);
      return;
    }
    const glm::dvec3 centre = grid.get_position_mm(voxel);
    MaterialHistogram histogram;
    int inside_count = 0;
    for (const glm::dvec3& offset : offsets) {
      const MaterialId id = solid.sample_material(centre + offset);
      if (!selected_materials[id]) continue;
      ++inside_count;
      histogram.add_sample(id);
    }
    raster.fraction[voxel] =
        static_cast<std::uint8_t>((255 * inside_count + sample_count / 2) / sample_count);
    raster.material[voxel] = histogram.get_most_frequent();
  });
  return raster;
}

}  // namespace gheart::anatomy
