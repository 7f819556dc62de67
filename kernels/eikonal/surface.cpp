#include "kernels/eikonal/surface.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace gheart::eikonal {
namespace {

/// Recursively bisects `vertices` along their longest extent, so that each group of 32 is spatially compact.
void sort_into_patches(std::span<std::int32_t> vertices, const std::vector<Vector3>& points) {
  if (vertices.size() <= kPatchPoints) return;
  Vector3 extents{};
  for (int axis = 0; axis < 3; ++axis) {
    const auto [low, high] =
        std::ranges::minmax(vertices, {}, [&](std::int32_t vertex) { return points[vertex][axis]; });
    extents[axis] = points[high][axis] - points[low][axis];
  }
  const auto axis = std::ranges::max_element(extents) - extents.begin();
  const std::ptrdiff_t split_index = (std::ssize(vertices) / kPatchPoints + 1) / 2 * kPatchPoints;
  std::ranges::nth_element(vertices, vertices.begin() + split_index, {},
                           [&](std::int32_t vertex) { return points[vertex][axis]; });
  sort_into_patches(vertices.first(split_index), points);
  sort_into_patches(vertices.subspan(split_index), points);
}

std::int32_t validate_and_count_patches(const Surface& surface) {
  validate_surface(surface);
  return static_cast<std::int32_t>((surface.points_mm.size() + kPatchPoints - 1) / kPatchPoints);
}

}  // namespace

SurfaceEikonal::SurfaceEikonal(const Surface& surface, Device device, int thread_count)
    : slot_by_vertex_(surface.points_mm.size()),
      patch_count_(validate_and_count_patches(surface)),
      solver_(patch_count_, device, thread_count) {
  std::vector<std::int32_t> vertices(slot_by_vertex_.size());
  std::ranges::iota(vertices, 0);
  sort_into_patches(vertices, surface.points_mm);
  for (std::int32_t slot = 0; slot < std::ssize(vertices); ++slot) slot_by_vertex_[vertices[slot]] = slot;

  const std::vector<std::vector<Wedge>> wedges_by_vertex = find_wedges(surface, thread_count);
  std::vector<Wedge> wedges;
  std::vector<std::int32_t> wedge_starts{0};
  std::vector<std::map<std::int32_t, std::uint32_t>> dependent_lanes(patch_count_);
  double edge_time_sum_ms = 0;
  for (std::int32_t slot = 0; slot < std::ssize(vertices); ++slot) {
    for (Wedge wedge : wedges_by_vertex[vertices[slot]]) {
      for (std::int32_t* end_point : {&wedge.from, &wedge.to}) {
        *end_point = slot_by_vertex_[*end_point];
        if (*end_point / kPatchPoints != slot / kPatchPoints)
          dependent_lanes[*end_point / kPatchPoints][slot / kPatchPoints] |= 1U << *end_point % kPatchPoints;
      }
      wedges.push_back(wedge);
      edge_time_sum_ms += std::sqrt(wedge.aa);
    }
    wedge_starts.push_back(static_cast<std::int32_t>(wedges.size()));
  }
  wedge_starts.resize(patch_count_ * kPatchPoints + 1, wedge_starts.back());

  std::vector<DependentPatch> dependents;
  std::vector<std::int32_t> dependent_starts{0};
  for (const auto& patch_dependents : dependent_lanes) {
    for (const auto& [patch, lanes] : patch_dependents) dependents.push_back({patch, lanes});
    dependent_starts.push_back(static_cast<std::int32_t>(dependents.size()));
  }
  constexpr double kWindowInEdges = 2;
  window_ms_ = static_cast<float>(kWindowInEdges * edge_time_sum_ms / static_cast<double>(wedges.size() + 1));
  wedge_starts_ = {solver_.get_context(), wedge_starts};
  dependent_starts_ = {solver_.get_context(), dependent_starts};
  wedges_ = {solver_.get_context(), wedges};
  dependents_ = {solver_.get_context(), dependents};
}

std::vector<float> SurfaceEikonal::solve_arrival_times(std::span<const std::int32_t> source_vertices) {
  std::vector<float> slot_times_ms(std::int64_t{patch_count_} * kPatchPoints, kInfiniteTime);
  for (const std::int32_t vertex : source_vertices) slot_times_ms[slot_by_vertex_.at(vertex)] = 0;
  // The focus is slightly earlier than the sources, because two vertices may have the same position.
  constexpr float kFocusOffsetInWindows = 1e-4F;
  solver_.solve_arrival_times(
      SurfacePatches{wedge_starts_.data(), dependent_starts_.data(), wedges_.data(), dependents_.data()},
      slot_times_ms, -kFocusOffsetInWindows * window_ms_ - 1e-20F, window_ms_);
  std::vector<float> times_ms(slot_by_vertex_.size());
  std::ranges::transform(slot_by_vertex_, times_ms.begin(),
                         [&](std::int32_t slot) { return slot_times_ms[slot]; });
  return times_ms;
}

}  // namespace gheart::eikonal
