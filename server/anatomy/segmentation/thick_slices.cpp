// Shape-based interpolation (Raya and Udupa 1990) of a stack of thick slices. The outline and the cavities
// are interpolated, and the wall is their difference, so the wall stays closed however steeply it tapers.

#include <algorithm>
#include <cmath>

#include "server/anatomy/segmentation/segmentation.hpp"
#include "server/anatomy/segmentation/stack.hpp"

namespace gheart::anatomy {
namespace {

using DistanceSlice = io::Volume<float>;
constexpr float kMaxSliceDistanceMm = 1e4F;

SliceStack split_stack(const LabelVolume& labels, int axis) {
  const glm::ivec3 axis_order((axis + 1) % 3, (axis + 2) % 3, axis);
  const io::ImageGeometry& source_geometry = labels.geometry;
  SliceStack stack{
      {{source_geometry.dims[axis_order.x], source_geometry.dims[axis_order.y], source_geometry.dims[axis]},
       source_geometry.origin_mm,
       {source_geometry.steps_mm[axis_order.x], source_geometry.steps_mm[axis_order.y],
        source_geometry.steps_mm[axis]}}};
  io::ImageGeometry slice_geometry = stack.geometry;
  slice_geometry.dims.z = 1;
  stack.slices.assign(source_geometry.dims[axis], LabelVolume(slice_geometry));
  io::for_each_voxel(source_geometry, [&](glm::ivec3 voxel, std::int64_t i) {
    stack.slices[voxel[axis]][glm::ivec3(voxel[axis_order.x], voxel[axis_order.y], 0)] = labels[i];
  });
  return stack;
}

/// Assigns `hole_material` to unlabelled blood: background that is enclosed, or lies within a ring of wall
/// that is open on one side, as at the outflow tract.
void mark_holes(LabelVolume& slice, const MaterialSet& wall, MaterialId hole_material) {
  const io::ConnectedComponents background =
      io::find_connected_components(io::make_mask(slice, [](int id) { return id == 0; }));
  io::Volume<std::uint8_t> enclosing_line_counts(slice.geometry);
  for (const glm::ivec3 step : {glm::ivec3(1, 0, 0), {0, 1, 0}, {1, 1, 0}, {-1, 1, 0}}) {
    // Whether a ray from each pixel hits the wall along -step and along +step.
    io::Mask wall_behind(slice.geometry);
    io::Mask wall_ahead(slice.geometry);
    io::for_each_voxel(slice.geometry, [&](glm::ivec3 pixel, std::int64_t i) {
      const glm::ivec3 mirrored = slice.geometry.dims - 1 - pixel;
      wall_behind[i] = wall[slice[i]] ? 1 : wall_behind.get_value_or(pixel - step, 0);
      wall_ahead[mirrored] = wall[slice[mirrored]] ? 1 : wall_ahead.get_value_or(mirrored + step, 0);
    });
    for (std::int64_t i = 0; i < slice.size(); ++i)
      enclosing_line_counts[i] += wall_behind[i] & wall_ahead[i];
  }
  for (std::int64_t i = 0; i < slice.size(); ++i)
    if (slice[i] == 0 && (background.component_ids[i] > 0 || enclosing_line_counts[i] >= 2))
      slice[i] = hole_material;
}

/// A set of materials across the stack, as a signed distance field per slice.
class SliceRegion {
 public:
  /// `has_flat_end(k, j, pixel)` returns whether the region, present in slice k and absent from its neighbour
  /// j, ends in a flat cut between them. Otherwise it ends in a dome of the same volume. `pixel` is the
  /// region's deepest pixel in slice k.
  template <class FlatEndPredicate>
  SliceRegion(const SliceStack& stack, const MaterialSet& members, FlatEndPredicate has_flat_end) {
    for (const LabelVolume& slice : stack.slices) {
      DistanceSlice distance = io::compute_signed_distance_mm(
          io::make_mask(slice, [&](int id) { return members[id]; }), kMaxSliceDistanceMm);
      const auto deepest = std::ranges::min_element(distance.values);
      const int k = static_cast<int>(levels_.size());
      const std::int64_t pixel = deepest - distance.values.begin();
      const float depth = -*deepest;
      levels_.push_back(
          {std::move(distance),
           depth,
           {depth > 0 && has_flat_end(k, k - 1, pixel), depth > 0 && has_flat_end(k, k + 1, pixel)}});
    }
  }

  /// Whether the region is present in both slice k and slice k + 1.
  bool spans_interval(int k) const { return levels_[k].depth > 0 && levels_[k + 1].depth > 0; }

  /// Returns the signed distance at `fraction` of the way from slice k to slice k + 1.
  float interpolate_distance(int k, float fraction, std::int64_t pixel) const {
    const Level& below = levels_[k];
    const Level& above = levels_[k + 1];
    if (spans_interval(k)) return glm::mix(below.distance[pixel], above.distance[pixel], fraction);
    const Level& end_level = below.depth > 0 ? below : above;
    const float distance_fraction = below.depth > 0 ? fraction : 1 - fraction;
    if (end_level.depth <= 0) return kMaxSliceDistanceMm;
    if (end_level.is_flat_end[below.depth > 0 ? 1 : 0])
      return distance_fraction < 0.5F ? end_level.distance[pixel] : kMaxSliceDistanceMm;
    const float dome_fraction = distance_fraction / 0.75F;
    return end_level.distance[pixel] +
           end_level.depth *
               (dome_fraction < 1 ? 1 - std::sqrt(1 - dome_fraction * dome_fraction) : 4 * dome_fraction - 3);
  }

 private:
  struct Level {
    DistanceSlice distance;
    float depth;
    std::array<bool, 2> is_flat_end;
  };
  std::vector<Level> levels_;
};

class SliceInterpolator {
 public:
  SliceInterpolator(const SliceStack& stack, const Materials& materials, int upsampling_factor)
      : stack_(stack),
        materials_(materials),
        upsampling_factor_(upsampling_factor),
        wall_(select_materials(materials, is_wall)) {
    io::ImageGeometry fine_geometry = stack.geometry;
    fine_geometry.dims.z = (fine_geometry.dims.z - 1) * upsampling_factor;
    fine_geometry.steps_mm[2] /= upsampling_factor;
    fine_geometry.origin_mm += 0.5 * fine_geometry.steps_mm[2];
    result_ = LabelVolume(fine_geometry);
    for (const LabelVolume& slice : stack.slices)
      for (const MaterialId id : slice.values) ++pixel_counts_[id];
  }

  LabelVolume interpolate() {
    interpolate_wall();
    interpolate_lesions();
    for (MaterialId& id : result_.values)
      if (id == materials_.size()) id = 0;
    return std::move(result_);
  }

 private:
  SliceRegion make_region(const MaterialSet& members) const {
    // A cavity ends in a dome only where the next slice has wall.
    return {stack_, members, [&](int k, int j, std::int64_t pixel) {
              return !wall_[stack_.slices[k][pixel]] && !wall_[stack_.slices[j][pixel]];
            }};
  }

  /// The region of all non-background materials. It ends flat where its last slice has a cavity, as at the
  /// base.
  SliceRegion make_outline(const SliceStack& stack) const {
    return {stack, select_all_materials(), [&](int k, int, std::int64_t) {
              const std::vector<MaterialId>& ids = stack.slices[k].values;
              return std::ranges::any_of(ids, [&](int id) { return id != 0 && !wall_[id]; });
            }};
  }

  template <class Visit>
  void for_each_fine_voxel(Visit visit) {
    const std::int64_t pixel_count = stack_.slices[0].size();
    for (int z = 0; z < result_.geometry.dims.z; ++z)
      for (std::int64_t pixel = 0; pixel < pixel_count; ++pixel)
        visit(result_[z * pixel_count + pixel], z / upsampling_factor_,
              (float(z % upsampling_factor_) + 0.5F) / float(upsampling_factor_), pixel);
  }

  void interpolate_wall() {
    MaterialSet cavity_materials =
        select_materials(materials_, [](Role role) { return role == Role::kLvBlood; });
    cavity_materials[materials_.size()] = true;
    // The body is the wall plus everything that it encloses, excluding structures that only touch it
    // externally.
    SliceStack body_stack = stack_;
    std::vector<io::ConnectedComponents> enclosures;
    for (LabelVolume& slice : body_stack.slices) {
      enclosures.push_back(find_non_wall_components(slice, wall_));
      for (std::int64_t i = 0; i < slice.size(); ++i)
        if (enclosures.back().component_ids[i] == 0 && !cavity_materials[slice[i]]) slice[i] = 0;
    }
    const SliceRegion body = make_outline(body_stack);
    const SliceRegion outline = make_outline(stack_);
    const SliceRegion cavity = make_region(cavity_materials);
    std::vector<std::pair<MaterialId, SliceRegion>> spaces;
    std::vector<std::pair<MaterialId, SliceRegion>> walls;
    for (std::size_t id = 1; id <= materials_.size(); ++id)
      if (pixel_counts_[id] > 0)
        (wall_[id] ? walls : spaces).emplace_back(id, make_region(select_single_material(id)));

    for_each_fine_voxel([&](MaterialId& id, int k, float fraction, std::int64_t pixel) {
      const auto find_nearest_region = [&](const auto& regions, float sample_fraction) {
        std::pair<float, MaterialId> best(2 * kMaxSliceDistanceMm, 0);
        for (const auto& [material, region] : regions)
          best = std::min(best, {region.interpolate_distance(k, sample_fraction, pixel), material});
        return best;
      };
      const auto is_cavity = [&](float sample_fraction) {
        return find_nearest_region(spaces, sample_fraction).first < 0 ||
               cavity.interpolate_distance(k, sample_fraction, pixel) < 0;
      };
      // A wall almost parallel to the slices would be interpolated thinner than a voxel. So force wall
      // wherever an enclosed cavity is one step away and the exterior is one step in the opposite direction.
      const auto closes_cavity = [&](int slice, float step) {
        return body.spans_interval(k) && enclosures[slice].component_ids[pixel] > 0 &&
               body.interpolate_distance(k, std::clamp(fraction - step, 0.0F, 1.0F), pixel) >= 0 &&
               is_cavity(std::clamp(fraction + step, 0.0F, 1.0F));
      };
      const auto space = find_nearest_region(spaces, fraction);
      const float step = 1 / float(upsampling_factor_);
      if ((body.interpolate_distance(k, fraction, pixel) < 0 && !is_cavity(fraction)) ||
          closes_cavity(k, -step) || closes_cavity(k + 1, step))
        id = find_nearest_region(walls, fraction).second;
      else if (is_cavity(fraction) ||
               (outline.interpolate_distance(k, fraction, pixel) < 0 && space.first < kMaxSliceDistanceMm))
        id = space.second;
    });
  }

  /// Interpolation shrinks a region that moves between slices. So assign scar and border zone to the wall
  /// voxels in order of signed distance, until each has the volume of its input slices.
  void interpolate_lesions() {
    const auto is_lesion = [&](std::size_t id) {
      return id < materials_.size() && materials_[id].role >= Role::kBorderZone;
    };
    MaterialSet is_assigned{};
    for (std::size_t id = materials_.size() - 1; id > 0; --id) {
      if (!is_lesion(id) || pixel_counts_[id] == 0) continue;
      const SliceRegion region = make_region(select_single_material(id));
      std::vector<std::pair<float, MaterialId*>> candidates;
      for_each_fine_voxel([&](MaterialId& voxel, int k, float fraction, std::int64_t pixel) {
        if (wall_[voxel] && !is_assigned[voxel])
          candidates.emplace_back(region.interpolate_distance(k, fraction, pixel), &voxel);
      });
      std::ranges::sort(candidates);
      auto muscle = static_cast<MaterialId>(id);
      for (std::size_t candidate_id = 1; candidate_id < materials_.size(); ++candidate_id)
        if (wall_[candidate_id] && !is_lesion(candidate_id) &&
            (is_lesion(muscle) || pixel_counts_[candidate_id] > pixel_counts_[muscle]))
          muscle = MaterialId(candidate_id);
      for (std::size_t rank = 0; rank < candidates.size(); ++rank) {
        MaterialId& voxel = *candidates[rank].second;
        voxel = std::int64_t(rank) < pixel_counts_[id] * upsampling_factor_ ? MaterialId(id)
                : voxel == id                                               ? muscle
                                                                            : voxel;
      }
      is_assigned[id] = true;
    }
  }

  const SliceStack& stack_;
  const Materials& materials_;
  int upsampling_factor_;
  MaterialSet wall_;
  std::array<std::int64_t, kMaxMaterials> pixel_counts_{};
  LabelVolume result_;
};

}  // namespace

LabelVolume interpolate_thick_slices(LabelVolume labels, const Materials& materials, bool should_align,
                                     std::vector<std::string>& warnings) {
  const glm::dvec3 spacing = labels.geometry.get_spacing_mm();
  const int axis = spacing.x > spacing.y && spacing.x > spacing.z ? 0 : spacing.y > spacing.z ? 1 : 2;
  const double pixel_mm = std::max(spacing[(axis + 1) % 3], spacing[(axis + 2) % 3]);
  if (spacing[axis] <= 2.01 * pixel_mm || materials.size() == kMaxMaterials) return labels;
  // Padding for realigning slices, and an empty slice at each end.
  glm::ivec3 margin(int(std::min(21 / std::min({spacing.x, spacing.y, spacing.z}), 64.0)) + 2);
  margin[axis] = 1;
  SliceStack stack = split_stack(crop_labels(labels, margin), axis);
  if (stack.slices.size() < 4) return labels;
  // Thin slices are acquired in a single breath-hold, and need no alignment.
  if (spacing[axis] >= 4) align_stack(stack, materials, should_align, warnings);
  for (LabelVolume& slice : stack.slices)
    mark_holes(slice, select_materials(materials, is_wall), static_cast<MaterialId>(materials.size()));
  // An even upsampling factor puts a flat end exactly half a slice beyond the last input slice.
  const int upsampling_factor =
      2 * std::clamp(static_cast<int>(std::lround(0.5 * spacing[axis] / pixel_mm)), 1, 10);
  return crop_labels(SliceInterpolator(stack, materials, upsampling_factor).interpolate(), glm::ivec3(2));
}

}  // namespace gheart::anatomy
