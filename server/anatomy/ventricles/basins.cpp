#include <algorithm>
#include <cmath>
#include <map>
#include <queue>
#include <tuple>

#include "server/anatomy/ventricles/cavities.hpp"
#include "server/io/image/filters.hpp"

namespace gheart::anatomy {
namespace {

/// Two basins are merged if their contact area divided by the smaller volume^(2/3) exceeds this. The ratio is
/// 2 for the halves of a ball, 0.5 for those of a right ventricle, and 0.1 for ventricles joined by a septal
/// defect.
constexpr double kMinMergeContactRatio = 0.25;

/// Watershed flooding in descending order of clearance. Returns each voxel's basin; `sets` joins basins whose
/// peak is less than one voxel above the saddle between them.
io::Volume<std::int32_t> flood_watershed(const std::vector<std::int32_t>& order,
                                         const io::Volume<float>& clearance_mm, DisjointSets& sets) {
  const auto strides = io::get_face_strides(clearance_mm.geometry);
  const double pitch_mm = clearance_mm.geometry.steps_mm[0][0];
  io::Volume<std::int32_t> basin(clearance_mm.geometry, -1);
  for (std::size_t rank = 0; rank < order.size(); ++rank) {
    const std::int32_t voxel = order[rank];
    // A basin's ID is the rank of its peak in `order`.
    auto basin_id = static_cast<std::int32_t>(rank);
    float max_clearance_mm = -1;
    for (const std::int64_t stride : strides) {
      if (basin[voxel + stride] < 0 || clearance_mm[voxel + stride] <= max_clearance_mm) continue;
      max_clearance_mm = clearance_mm[voxel + stride];
      basin_id = basin[voxel + stride];
    }
    basin[voxel] = basin_id;
    for (const std::int64_t stride : strides) {
      if (basin[voxel + stride] < 0) continue;
      const std::uint32_t lower_peak =
          std::max(sets.find_root(basin_id), sets.find_root(basin[voxel + stride]));
      if (clearance_mm[order[lower_peak]] - clearance_mm[voxel] < pitch_mm)
        sets.merge_sets(basin_id, basin[voxel + stride]);
    }
  }
  return basin;
}

struct BasinNode {
  double voxel_count = 0;
  std::map<std::uint32_t, double> shared_face_counts;
};

/// Merges basins in descending order of contact ratio.
void merge_adjacent_basins(std::map<std::uint32_t, BasinNode> nodes, DisjointSets& sets) {
  const auto compute_contact_ratio = [&](std::uint32_t a, std::uint32_t b) {
    return nodes[a].shared_face_counts[b] /
           std::pow(std::min(nodes[a].voxel_count, nodes[b].voxel_count), 2.0 / 3);
  };
  std::priority_queue<std::tuple<double, std::uint32_t, std::uint32_t>> queue;
  for (const auto& [a, node] : nodes)
    for (const auto& [b, face_count] : node.shared_face_counts)
      queue.emplace(compute_contact_ratio(a, b), a, b);
  while (!queue.empty() && std::get<0>(queue.top()) > kMinMergeContactRatio) {
    const auto [queued_ratio, a, b] = queue.top();
    queue.pop();
    if (sets.find_root(a) != a || sets.find_root(b) != b) continue;
    if (compute_contact_ratio(a, b) < queued_ratio) {
      queue.emplace(compute_contact_ratio(a, b), a, b);
      continue;
    }
    sets.merge_sets(a, b);
    const std::uint32_t surviving_id = std::min(a, b);
    const std::uint32_t merged_id = std::max(a, b);
    nodes[surviving_id].voxel_count += nodes[merged_id].voxel_count;
    for (const auto& [neighbour_id, face_count] : nodes[merged_id].shared_face_counts) {
      nodes[neighbour_id].shared_face_counts.erase(merged_id);
      if (neighbour_id == surviving_id) continue;
      nodes[neighbour_id].shared_face_counts[surviving_id] =
          nodes[surviving_id].shared_face_counts[neighbour_id] += face_count;
      queue.emplace(compute_contact_ratio(surviving_id, neighbour_id), surviving_id, neighbour_id);
    }
  }
}

}  // namespace

std::vector<Basin> split_into_basins(const io::Mask& region, const io::Volume<float>& clearance_mm) {
  std::vector<std::int32_t> order;
  for (std::int32_t i = 0; i < region.size(); ++i)
    if (region[i] != 0) order.push_back(i);
  std::ranges::stable_sort(order,
                           [&](std::int32_t a, std::int32_t b) { return clearance_mm[a] > clearance_mm[b]; });
  DisjointSets sets(order.size());
  const io::Volume<std::int32_t> basin = flood_watershed(order, clearance_mm, sets);

  std::map<std::uint32_t, BasinNode> nodes;
  const auto strides = io::get_face_strides(region.geometry);
  for (const std::int32_t voxel : order) {
    const std::uint32_t basin_id = sets.find_root(basin[voxel]);
    BasinNode& node = nodes[basin_id];
    ++node.voxel_count;
    for (const std::int64_t stride : strides)
      if (basin[voxel + stride] >= 0 && sets.find_root(basin[voxel + stride]) != basin_id)
        ++node.shared_face_counts[sets.find_root(basin[voxel + stride])];
  }
  merge_adjacent_basins(std::move(nodes), sets);

  std::map<std::uint32_t, Basin> basins_by_peak;
  for (const std::int32_t voxel : order) {
    Basin& target = basins_by_peak[sets.find_root(basin[voxel])];
    target.voxels.push_back(voxel);
    target.clearance_mm = std::max(target.clearance_mm, clearance_mm[voxel]);
  }
  std::vector<Basin> basins;
  basins.reserve(basins_by_peak.size());
  for (auto& [peak, merged_basin] : basins_by_peak) basins.push_back(std::move(merged_basin));
  std::ranges::stable_sort(basins,
                           [](const Basin& a, const Basin& b) { return a.voxels.size() > b.voxels.size(); });
  return basins;
}

}  // namespace gheart::anatomy
