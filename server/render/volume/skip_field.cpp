#include "server/render/volume/skip_field.hpp"

#include <algorithm>
#include <array>

namespace gheart::render {
namespace {

/// Sets each cell that has a set cell at offset 0 or +/-`radius` along one axis. The axis has `axis_length`
/// elements, `stride` cells apart; indices are clamped at its ends.
void dilate_axis(const std::vector<std::uint8_t>& input, std::vector<std::uint8_t>& output,
                 std::int64_t stride, std::int64_t axis_length, int radius) {
  const std::int64_t length = stride * axis_length;
  const std::int64_t shift = stride * std::min<std::int64_t>(radius, axis_length - 1);
  for (std::size_t first = 0; first < input.size(); first += length) {
    const std::uint8_t* __restrict source = &input[first];
    std::uint8_t* __restrict target = &output[first];
    for (std::int64_t i = 0; i < length - shift; ++i) target[i] = source[i] | source[i + shift];
    for (std::int64_t offset = length - shift; offset < length; offset += stride)
      for (std::int64_t i = 0; i < stride; ++i)
        target[offset + i] = source[offset + i] | source[length - stride + i];
    for (std::int64_t i = shift; i < length; ++i) target[i] |= source[i - shift];
    for (std::int64_t offset = 0; offset < shift; offset += stride)
      for (std::int64_t i = 0; i < stride; ++i) target[offset + i] |= source[i];
  }
}

}  // namespace

Visibility compute_visibility(const TransferFunction& transfer_function, bool include_tissue) {
  Visibility visible;
  for (int level = 0; level < 256; ++level) {
    const double low = transfer_function.denormalise_value(level / 256.0);
    const double high = transfer_function.denormalise_value((level + 1) / 256.0);
    bool is_visible =
        transfer_function.opacity.evaluate(low) > 0 || transfer_function.opacity.evaluate(high) > 0;
    for (const glm::dvec2 point : transfer_function.opacity.points)
      is_visible |= point.y > 0 && point.x >= low && point.x <= high;
    // The interior of an isosurface is visible where it is clipped.
    if (transfer_function.mode == RenderMode::kIsosurface)
      is_visible = transfer_function.has_opacity() && high >= transfer_function.iso_value;
    visible[level] = is_visible || (include_tissue && high >= kTissueEdge);
  }
  return visible;
}

std::vector<std::uint8_t> compute_skip_distances(const CellRanges& ranges, const Visibility& visibility) {
  std::array<std::uint16_t, 256> next_visible{};
  for (int level = 255, next = 256; level >= 0; --level)
    next_visible[level] = next = visibility[level] ? level : next;
  const std::size_t cell_count = ranges.low.size();
  std::vector<std::uint8_t> reached(cell_count);
  for (std::size_t i = 0; i < cell_count; ++i)
    reached[i] = next_visible[ranges.low[i]] <= ranges.high[i] ? 255 : 0;

  const glm::ivec3 dims = ranges.cells.dims;
  std::vector<std::uint8_t> distances(cell_count);
  std::vector<std::uint8_t> scratch(cell_count);
  const auto add_where_unreached = [&](std::uint8_t amount) {
    std::uint8_t* __restrict distance = distances.data();
    const std::uint8_t* reached_data = reached.data();
    for (std::size_t i = 0; i < cell_count; ++i) distance[i] += ~reached_data[i] & amount;
  };
  add_where_unreached(1);
  // Three taps per axis leave no gaps while growth <= 2 x the current radius + 1.
  for (const int growth : {1, 1, 2, 3, 6, 12}) {
    dilate_axis(reached, scratch, 1, dims.x, growth);
    dilate_axis(scratch, reached, dims.x, dims.y, growth);
    dilate_axis(reached, scratch, std::int64_t{dims.x} * dims.y, dims.z, growth);
    reached.swap(scratch);
    add_where_unreached(growth);
  }
  return distances;
}

Hull compute_hull(const CellRanges& ranges, const std::vector<std::uint8_t>& distances) {
  constexpr int kSide = 3;
  const io::ImageGeometry& cells = ranges.cells;
  const io::ImageGeometry blocks{(cells.dims + kSide - 1) / kSide,
                                 cells.get_position_mm(glm::dvec3(kSide - 1) / 2.0),
                                 cells.steps_mm * static_cast<double>(kSide)};
  std::vector<std::uint8_t> occupied(blocks.get_voxel_count());
  const std::uint8_t* distance = distances.data();
  for (int z = 0; z < cells.dims.z; ++z) {
    for (int y = 0; y < cells.dims.y; ++y) {
      std::uint8_t* row = &occupied[blocks.get_linear_index(glm::ivec3(0, y, z) / kSide)];
      for (int x = 0; x < cells.dims.x; ++x) row[x / kSide] |= *distance++ == 0;
    }
  }
  Hull hull;
  for (const glm::dvec3 diagonal : {glm::dvec3(1, 1, 1), {-1, 1, 1}, {1, -1, 1}, {1, 1, -1}})
    hull.radius_mm =
        std::max(hull.radius_mm, static_cast<float>(glm::length(blocks.steps_mm * diagonal) / 2));
  for (std::int64_t index = 0; index < blocks.get_voxel_count(); ++index) {
    if (occupied[index] == 0) continue;
    const glm::ivec3 block = blocks.get_voxel_coordinates(index);
    bool is_boundary = false;
    for (int face = 0; face < 6; ++face) {
      glm::ivec3 neighbour = block;
      neighbour[face / 2] += face % 2 * 2 - 1;
      is_boundary |= !blocks.contains(neighbour) || occupied[blocks.get_linear_index(neighbour)] == 0;
    }
    if (is_boundary) hull.centres_mm.emplace_back(blocks.get_position_mm(block));
  }
  return hull;
}

}  // namespace gheart::render
