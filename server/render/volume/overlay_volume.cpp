#include "server/render/volume/overlay_volume.hpp"

#include <glm/packing.hpp>

#include <algorithm>
#include <cmath>

#include "server/base/grid_position.hpp"
#include "server/render/volume/blur.hpp"

namespace gheart::render {
namespace {

constexpr double kMaxOverlayVoxels = 16e6;
constexpr int kMaxOverlaySide = 2000;
constexpr int kDilationRingCount = 2;
constexpr std::uint32_t kFullMask = 0xffff0000;

template <class Encode>
void encode_slices(const Channel& channel, const OverlayLayout& layout, Encode encode_value,
                   const RowSink& sink) {
  const glm::ivec3 dims = layout.geometry.dims;
  const auto width = static_cast<std::uint32_t>(dims.x);
  const std::uint32_t area = width * dims.y;
  const float* values = channel.values->data();
  std::vector<std::uint32_t> words(area);
  for (int z = 0; !channel.grid && z < dims.z; ++z) {
    std::transform(values, values + area, words.begin(), encode_value);
    values += area;
    sink({0, 0, z}, {dims.x, dims.y, 1}, words.data());
  }
  // Encoding all slots before the gather can be vectorised; encoding during the gather cannot.
  thread_local std::vector<std::uint32_t> slot_words;
  const bool should_pre_encode = channel.grid && channel.values->size() < 2 * layout.sources.size();
  slot_words.resize(should_pre_encode ? channel.values->size() : 0);
  const std::uint32_t* encoded = slot_words.data();
  std::transform(values, values + slot_words.size(), slot_words.data(), encode_value);
  for (auto first = layout.sources.begin(); first != layout.sources.end();) {
    const std::uint32_t z = first->x / area;
    const auto end = std::partition_point(first, layout.sources.end(),
                                          [&](glm::uvec2 source) { return source.x / area == z; });
    const std::uint32_t row = first->x / width;
    const std::uint32_t row_count = std::prev(end)->x / width - row + 1;
    std::fill_n(words.begin(), row_count * width, 0);
    const std::uint32_t offset = row * width;
    for (; should_pre_encode && first != end; ++first) words[first->x - offset] = encoded[first->y];
    for (; first != end; ++first) words[first->x - offset] = encode_value(values[first->y]);
    sink({0, row % dims.y, z}, {dims.x, row_count, 1}, words.data());
  }
}

/// Calls `encode_label(label)` once for each named label.
template <class Encoder>
void encode_labels(const TransferFunction& transfer_function, const OverlayLayout& layout,
                   Encoder encode_label, const RowSink& sink) {
  const std::vector<std::string>& names = transfer_function.channel->categories;
  std::vector<std::uint32_t> words(names.size());
  for (std::size_t i = 0; i < names.size(); ++i)
    words[i] = names[i].empty() ? 0 : encode_label(static_cast<double>(i));
  const auto label_count = static_cast<float>(words.size());
  encode_slices(
      *transfer_function.channel, layout,
      [&](float label) {
        return label >= 0 && label < label_count ? words[static_cast<std::size_t>(label)] : 0;
      },
      sink);
}

}  // namespace

void dilate_mask(const io::ImageGeometry& geometry, int ring_count, std::vector<std::uint8_t> is_set,
                 const std::function<void(std::int64_t voxel, std::int64_t source_voxel)>& visit) {
  std::vector<glm::ivec3> offsets;
  offsets.reserve(27);
  for (int i = 0; i < 27; ++i) offsets.emplace_back(i % 3 - 1, i / 3 % 3 - 1, i / 9 - 1);
  std::ranges::stable_sort(offsets, {}, [](glm::ivec3 offset) {
    return offset.x * offset.x + offset.y * offset.y + offset.z * offset.z;
  });
  const auto is_unset = [&](glm::ivec3 voxel) {
    return geometry.contains(voxel) && is_set[geometry.get_linear_index(voxel)] == 0;
  };
  std::vector<glm::ivec3> frontier;
  std::int64_t index = 0;
  for (int z = 0; z < geometry.dims.z; ++z)
    for (int y = 0; y < geometry.dims.y; ++y)
      for (int x = 0; x < geometry.dims.x; ++x)
        if (is_set[index++] != 0 && std::any_of(&offsets[1], &offsets[7], [&](glm::ivec3 offset) {
              return is_unset(glm::ivec3(x, y, z) + offset);
            }))
          frontier.emplace_back(x, y, z);
  for (int ring = 0; ring < ring_count; ++ring) {
    std::vector<glm::ivec3> next_frontier;
    for (const glm::ivec3 offset : offsets) {
      for (const glm::ivec3 source_voxel : frontier) {
        if (!is_unset(source_voxel + offset)) continue;
        is_set[geometry.get_linear_index(source_voxel + offset)] = 1;
        visit(geometry.get_linear_index(source_voxel + offset), geometry.get_linear_index(source_voxel));
        next_frontier.push_back(source_voxel + offset);
      }
    }
    frontier = std::move(next_frontier);
  }
}

OverlayLayout::OverlayLayout(const Channel& channel) : geometry(channel.geometry) {
  if (!channel.grid) return;
  const BrickGrid& grid = *channel.grid;
  const glm::ivec3 grid_dims(grid.get_dims()[0], grid.get_dims()[1], grid.get_dims()[2]);
  constexpr int kMargin = kDilationRingCount + 1;
  int stride = 0;
  do {
    ++stride;
    geometry.dims = (grid_dims + stride - 1) / stride + 2 * kMargin;
  } while (static_cast<double>(geometry.get_voxel_count()) > kMaxOverlayVoxels ||
           std::max({geometry.dims.x, geometry.dims.y, geometry.dims.z}) > kMaxOverlaySide);
  // A voxel takes the cell nearest to its centre, which is at this offset within its block.
  const int middle = (stride - 1) / 2;
  geometry.steps_mm = glm::dmat3(stride * grid.get_spacing_mm());
  geometry.origin_mm = get_grid_origin(grid) + grid.get_spacing_mm() * (middle - kMargin * stride);

  std::vector<std::uint32_t> slots(geometry.get_voxel_count());
  std::vector<std::uint8_t> proximities(geometry.get_voxel_count());
  for (std::int64_t slot = 0; slot < grid.get_slot_count(); ++slot) {
    if (!grid.is_tissue(slot)) continue;
    const Index3 grid_point = grid.get_point(slot);
    const glm::ivec3 point(grid_point[0], grid_point[1], grid_point[2]);
    const glm::ivec3 offset = glm::abs(point % stride - middle);
    const std::int64_t voxel = geometry.get_linear_index(point / stride + kMargin);
    const int proximity = std::max(255 - offset.x - offset.y - offset.z, 1);
    if (proximity <= proximities[voxel]) continue;
    proximities[voxel] = proximity;
    slots[voxel] = slot;
  }
  dilate_mask(geometry, kDilationRingCount, proximities, [&](std::int64_t voxel, std::int64_t source_voxel) {
    slots[voxel] = slots[source_voxel];
    proximities[voxel] = 1;
  });
  for (std::size_t voxel = 0; voxel < slots.size(); ++voxel)
    if (proximities[voxel] != 0) sources.emplace_back(voxel, slots[voxel]);
}

void encode_overlay(const TransferFunction& transfer_function, const OverlayLayout& layout,
                    const RowSink& sink) {
  if (transfer_function.is_labels())
    return encode_labels(
        transfer_function, layout,
        [&](double label) { return glm::packUnorm4x8(glm::vec4(transfer_function.get_colour(label), 1)); },
        sink);
  const float scale = 65535 / (transfer_function.channel->max - transfer_function.channel->min);
  const float shift = 0.5F - transfer_function.channel->min * scale;
  const auto encode_value = [=](float value) {
    const auto level = static_cast<std::int32_t>(std::min(65535.0F, std::max(0.0F, value * scale + shift)));
    return (kFullMask | level) & -static_cast<std::uint32_t>(!std::isnan(value));
  };
  if (transfer_function.smoothing_mm == 0)
    return encode_slices(*transfer_function.channel, layout, encode_value, sink);

  const io::ImageGeometry& geometry = layout.geometry;
  std::vector<std::uint32_t> words(geometry.get_voxel_count());
  encode_slices(*transfer_function.channel, layout, encode_value,
                [&](glm::ivec3 first, glm::ivec3 size, const std::uint32_t* rows) {
                  std::copy_n(rows, size.x * size.y, &words[geometry.get_linear_index(first)]);
                });
  std::vector<float> values(words.size());
  std::vector<float> mask(words.size());
  for (std::size_t i = 0; i < words.size(); ++i) {
    values[i] = static_cast<float>(words[i] & 0xffff);
    mask[i] = static_cast<float>(words[i] >> 31);
  }
  apply_masked_blur(values, std::move(mask), geometry.dims,
                    compute_smoothing_sigma(transfer_function.smoothing_mm, geometry.get_spacing_mm()));
  for (std::size_t i = 0; i < words.size(); ++i)
    if (words[i] != 0) words[i] = kFullMask | static_cast<std::uint32_t>(std::min(values[i], 65535.0F));
  for (int z = 0; z < geometry.dims.z; ++z)
    sink({0, 0, z}, {geometry.dims.x, geometry.dims.y, 1}, &words[geometry.get_linear_index({0, 0, z})]);
}

void encode_label_extinction(const TransferFunction& transfer_function, const OverlayLayout& layout,
                             const RowSink& sink) {
  const auto encode_label = [&](double label) {
    return glm::packUnorm2x16({to_extinction(transfer_function.opacity.evaluate(label)) / kMaxExtinction, 0});
  };
  encode_labels(transfer_function, layout, encode_label, sink);
}

}  // namespace gheart::render
