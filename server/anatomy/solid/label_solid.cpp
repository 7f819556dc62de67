#include "server/anatomy/solid/label_solid.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace gheart::anatomy {
namespace {

/// Returns the fraction of the neighbourhood of `voxel` that has its class, weighted by a 5-tap binomial
/// kernel.
float compute_same_class_fraction(const io::Volume<std::uint8_t>& classes, glm::ivec3 voxel) {
  constexpr std::array<int, 5> kKernel{1, 4, 6, 4, 1};
  const std::uint8_t centre_class = classes[voxel];
  const glm::ivec3 low = glm::max(voxel - 2, 0);
  const glm::ivec3 high = glm::min(voxel + 2, classes.geometry.dims - 1);
  int other_class_weight = 0;
  for (int z = low.z; z <= high.z; ++z)
    for (int y = low.y; y <= high.y; ++y) {
      const std::uint8_t* row = &classes[glm::ivec3(0, y, z)];
      int row_weight = 0;
      for (int x = low.x; x <= high.x; ++x)
        row_weight += row[x] != centre_class ? kKernel[x - voxel.x + 2] : 0;
      other_class_weight += row_weight * kKernel[y - voxel.y + 2] * kKernel[z - voxel.z + 2];
    }
  return 1 - float(other_class_weight) / 4096;
}

/// Returns the minimum over the axes of the run length of the voxel's class, capped at 4 voxels.
int compute_same_class_extent(const io::Volume<std::uint8_t>& classes, glm::ivec3 voxel) {
  int min_extent = 4;
  for (int axis = 0; axis < 6; axis += 2) {
    int extent = 1;
    for (const glm::ivec3 step : {io::kFaceSteps[axis], io::kFaceSteps[axis + 1]})
      for (glm::ivec3 neighbour = voxel + step;
           extent < 4 && classes.get_value_or(neighbour, 0) == classes[voxel]; neighbour += step)
        ++extent;
    min_extent = std::min(min_extent, extent);
  }
  return min_extent;
}

}  // namespace

LabelSolid::LabelSolid(LabelVolume labels, io::Volume<std::uint8_t> weights)
    : labels_(std::move(labels)),
      weights_(std::move(weights)),
      world_to_voxel_(glm::inverse(labels_.geometry.steps_mm)),
      abs_world_to_voxel_(glm::abs(world_to_voxel_[0]), glm::abs(world_to_voxel_[1]),
                          glm::abs(world_to_voxel_[2])) {
  const io::ImageGeometry& geometry = labels_.geometry;
  for (int corner = 0; corner < 8; ++corner)
    corner_offsets_[corner] = geometry.get_linear_index(io::get_cube_corner(corner));
  const glm::dvec3 spacing = geometry.get_spacing_mm();
  resolution_mm_ = std::min({spacing.x, spacing.y, spacing.z});
  io::for_each_voxel(geometry, [&](glm::ivec3 voxel, std::int64_t i) {
    if (labels_[i] != 0 && (labels_[i - 1] != labels_[i] || labels_[i + 1] != labels_[i]))
      bounds_[labels_[i]].include_point(geometry.get_position_mm(voxel));
  });
  const glm::dmat3& steps = geometry.steps_mm;
  const glm::dvec3 voxel_extent = glm::abs(steps[0]) + glm::abs(steps[1]) + glm::abs(steps[2]);
  for (Box& box : bounds_) box = {box.low - voxel_extent, box.high + voxel_extent};
}

MaterialId LabelSolid::sample_material(glm::dvec3 position_mm) const {
  const glm::dvec3 voxel_position = world_to_voxel_ * (position_mm - labels_.geometry.origin_mm);
  const glm::ivec3 last_voxel = labels_.geometry.dims - 1;
  if (!(voxel_position.x >= 0 && voxel_position.y >= 0 && voxel_position.z >= 0 &&
        voxel_position.x < last_voxel.x && voxel_position.y < last_voxel.y &&
        voxel_position.z < last_voxel.z))
    return 0;
  const glm::ivec3 voxel(voxel_position);
  const std::int64_t first_index = labels_.geometry.get_linear_index(voxel);
  std::array<MaterialId, 8> ids{};
  std::uint64_t packed = 0;
#pragma GCC unroll 8
  for (int k = 0; k < 8; ++k) packed = packed << 8 | (ids[k] = labels_[first_index + corner_offsets_[k]]);
  if (packed == ids[0] * 0x0101010101010101ULL) return ids[0];

  std::array<float, 8> votes = io::compute_trilinear_weights(voxel_position - glm::dvec3(voxel));
  float total_vote = 0;
#pragma GCC unroll 8
  for (int k = 0; k < 8; ++k) total_vote += votes[k] *= float(weights_[first_index + corner_offsets_[k]]);
  const auto sum_votes = [&](MaterialId id) {
    float sum = 0;
#pragma GCC unroll 8
    for (int k = 0; k < 8; ++k) sum += votes[k] * float(ids[k] == id);
    return sum;
  };
  // The background is compared with the sum of all labels, so that no groove forms where two labels meet.
  const float background = sum_votes(0);
  total_vote -= background;
  if (background > total_vote) return 0;
  MaterialId best_material = 0;
  float max_vote = -1;
  for (const MaterialId id : ids) {
    if (id == 0 || id == best_material) continue;
    const float sum = sum_votes(id);
    if (2 * sum > total_vote) return id;
    if (sum > max_vote) {
      max_vote = sum;
      best_material = id;
    }
  }
  return best_material;
}

int LabelSolid::find_uniform_material(const Box& box_mm) const {
  const glm::dvec3 centre = world_to_voxel_ * (box_mm.get_centre() - labels_.geometry.origin_mm);
  const glm::dvec3 half_extent = abs_world_to_voxel_ * (0.5 * box_mm.size()) - 1e-6;
  const glm::dvec3 last_voxel = labels_.geometry.dims - 1;
  const glm::ivec3 low = glm::clamp(centre - half_extent, glm::dvec3(0), last_voxel);
  const glm::ivec3 high = glm::clamp(centre + half_extent + 1.0, glm::dvec3(0), last_voxel);
  const MaterialId first_material = labels_[low];
  for (int z = low.z; z <= high.z; ++z)
    for (int y = low.y; y <= high.y; ++y) {
      const MaterialId* row = &labels_[glm::ivec3(0, y, z)];
      for (int x = low.x; x <= high.x; ++x)
        if (row[x] != first_material) return kMixed;
    }
  return first_material;
}

io::Volume<std::uint8_t> compute_smoothing_weights(const LabelVolume& labels, const Materials& materials) {
  // All excitable walls are smoothed as one class, regardless of their labels.
  const MaterialSet excitable =
      select_materials(materials, [](Role r) { return is_wall(r) && r != Role::kScar; });
  const auto excitable_class =
      static_cast<MaterialId>(std::ranges::find(excitable, true) - excitable.begin());
  const auto classes = labels.map_values([&](MaterialId id) { return excitable[id] ? excitable_class : id; });
  io::Volume<std::uint8_t> weights(labels.geometry, 255);
  const auto strides = io::get_face_strides(labels.geometry);
  const glm::ivec3 last_voxel = labels.geometry.dims - 1;
  io::for_each_voxel_in_parallel(labels.geometry, [&](glm::ivec3 voxel, std::int64_t i) {
    if (voxel.x == 0 || voxel.y == 0 || voxel.z == 0 || voxel.x == last_voxel.x || voxel.y == last_voxel.y ||
        voxel.z == last_voxel.z)
      return;
    bool is_on_surface = false;
    for (const std::int64_t stride : strides) is_on_surface |= classes[i + stride] != classes[i];
    if (!is_on_surface) {
      weights[i] = 190;
      return;
    }
    // A flat surface gives a weight of 0.375 on both sides. Smoothing would thin a narrow layer, so such a
    // layer gets at least that weight. A one-voxel gap gets weight 1, so that it also covers the corners
    // between its voxels.
    float weight = std::max(2 * compute_same_class_fraction(classes, voxel) - 1, 0.03F);
    const int extent = compute_same_class_extent(classes, voxel);
    const bool is_gap = !excitable[labels[i]];
    const auto is_between_excitable = [&](int axis) {
      return excitable[labels[i + strides[axis]]] && excitable[labels[i - strides[axis]]];
    };
    if (is_gap && (is_between_excitable(0) || is_between_excitable(2) || is_between_excitable(4)))
      weight = 1;
    else if (extent < 4)
      weight = std::max(weight, 0.375F);
    weights[i] = static_cast<std::uint8_t>(std::lround(255 * weight));
  });
  return weights;
}

LabelVolume crop_labels(const LabelVolume& labels, glm::ivec3 margin) {
  VoxelBox bounds = io::compute_voxel_bounds(labels, [](MaterialId label) { return label != 0; });
  if (bounds.empty()) bounds.include_point(glm::ivec3(0));
  const auto [low, high] = bounds;
  LabelVolume result(
      {high - low + 1 + 2 * margin, labels.geometry.get_position_mm(low - margin), labels.geometry.steps_mm});
  for (int z = low.z; z <= high.z; ++z)
    for (int y = low.y; y <= high.y; ++y) {
      const glm::ivec3 row(low.x, y, z);
      std::copy_n(&labels[row], high.x - low.x + 1, &result[row - low + margin]);
    }
  return result;
}

}  // namespace gheart::anatomy
