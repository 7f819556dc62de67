#include "server/anatomy/segmentation/segmentation.hpp"

#include <cmath>
#include <format>
#include <map>
#include <set>

#include "server/base/errors.hpp"
#include "server/io/input_file.hpp"

namespace gheart::anatomy {
namespace {

struct ValueLayer {
  LabelVolume codes;
  /// The code of each non-zero value, and the voxel count of each code.
  std::map<int, MaterialId> codes_by_value;
  std::array<std::int64_t, kMaxMaterials> voxel_counts{};
};

/// Calls `visit(voxel, code)` for each non-zero voxel of a region, assigning codes to new values. Returns
/// false at the first value that is not a valid label.
template <class Visit>
bool scan_labels(const io::Image& image, int component_index, std::optional<double> threshold,
                 glm::ivec3 first_voxel, glm::ivec3 size, std::map<int, MaterialId>& codes_by_value,
                 Visit visit) {
  std::vector<double> row(size.x);
  double previous_value = std::nan("");
  MaterialId code = 0;
  for (int z = 0; z < size.z; ++z)
    for (int y = 0; y < size.y; ++y) {
      const std::int64_t row_start = image.geometry.get_linear_index(first_voxel + glm::ivec3(0, y, z));
      const bool skips_zeros = image.component_count == 1 && threshold.value_or(1) > 0;
      const auto [begin_index, end_index] =
          skips_zeros ? image.trim_zero_samples(row_start, size.x) : std::pair(row_start, row_start + size.x);
      image.read_values(begin_index * image.component_count + component_index, image.component_count,
                        {row.data() + (begin_index - row_start), row.data() + (end_index - row_start)});
      for (int x = static_cast<int>(begin_index - row_start); x < end_index - row_start; ++x) {
        if (row[x] != previous_value) {
          previous_value = row[x];
          const double value = std::isnan(previous_value) ? 0
                               : threshold                ? double(previous_value >= *threshold)
                                                          : previous_value;
          // Integers stored with a slope and intercept, as NIfTI tools write them, have rounding errors.
          if (!(std::abs(value - std::round(value)) < 0.02 && std::abs(value) < 2e9)) return false;
          const auto label = static_cast<int>(std::round(value));
          code = label == 0 ? 0 : codes_by_value.emplace(label, codes_by_value.size() + 1).first->second;
          if (codes_by_value.size() == kMaxMaterials) return false;
        }
        if (code != 0) visit(glm::ivec3(x, y, z), code);
      }
    }
  return true;
}

/// Scans twice (bounds, then codes), so that a small heart in a large image needs no full-size copy.
std::optional<ValueLayer> read_layer(const io::Image& image, int component_index,
                                     std::optional<double> threshold) {
  ValueLayer layer;
  VoxelBox bounds;
  if (!scan_labels(image, component_index, threshold, glm::ivec3(0), image.geometry.dims,
                   layer.codes_by_value, [&](glm::ivec3 voxel, MaterialId code) {
                     bounds.include_point(voxel);
                     ++layer.voxel_counts[code];
                   }))
    return std::nullopt;
  if (bounds.empty()) bounds.include_point(image.geometry.dims - 1);
  layer.codes =
      LabelVolume({bounds.size() + 1, image.geometry.get_position_mm(bounds.low), image.geometry.steps_mm});
  scan_labels(image, component_index, threshold, bounds.low, layer.codes.geometry.dims, layer.codes_by_value,
              [&](glm::ivec3 voxel, MaterialId code) { layer.codes[voxel] = code; });
  return layer;
}

io::Image discard_samples(io::Image image) {
  image.samples.reset();
  return image;
}

}  // namespace

std::optional<Segmentation> extract_segmentation(const io::Image& image, std::optional<double> threshold) {
  if (image.component_count > 1 && image.segments.empty()) return std::nullopt;
  struct LayerStructure {
    Structure structure;
    int component_index;
    MaterialId code;
  };
  std::vector<LayerStructure> layer_structures;
  Segmentation segmentation{{}, {}, discard_samples(image)};
  std::set<int> used_numbers;
  for (int component_index = 0; component_index < image.component_count; ++component_index) {
    std::optional<ValueLayer> layer = read_layer(image, component_index, threshold);
    if (!layer) return std::nullopt;
    for (const auto& [value, code] : layer->codes_by_value) {
      Structure structure{value, "",
                          double(layer->voxel_counts[code]) * image.geometry.get_voxel_volume_ml()};
      for (const io::Segment& segment : image.segments)
        if (segment.component_index == component_index && segment.value == value)
          structure.name = segment.name;
      // Different layers may reuse a value.
      if (used_numbers.contains(value)) structure.number = *used_numbers.rbegin() + 1;
      used_numbers.insert(structure.number);
      layer_structures.push_back({structure, component_index, code});
    }
    segmentation.layers.push_back(std::move(layer->codes));
  }
  if (layer_structures.size() >= kMaxMaterials) return std::nullopt;
  std::vector<std::array<MaterialId, kMaxMaterials>> code_maps(image.component_count);
  for (const LayerStructure& entry : layer_structures) {
    segmentation.structures.push_back(entry.structure);
    code_maps[entry.component_index][entry.code] = static_cast<MaterialId>(segmentation.structures.size());
  }
  for (int component_index = 0; component_index < image.component_count; ++component_index)
    for (MaterialId& code : segmentation.layers[component_index].values)
      code = code_maps[component_index][code];
  return segmentation;
}

Segmentation list_masks(const std::vector<std::filesystem::path>& files) {
  if (files.size() >= kMaxMaterials)
    throw InputError(std::format("there are {} masks, and the limit is {}", files.size(), kMaxMaterials - 1));
  Segmentation masks;
  for (const std::filesystem::path& file : files)
    masks.structures.push_back({int(masks.structures.size()) + 1, io::get_stem(file)});
  return masks;
}

void add_mask(Segmentation& masks, std::size_t structure_index, const io::Image& image,
              std::optional<double> threshold) {
  std::optional<Segmentation> mask = extract_segmentation(image, threshold);
  if (!mask || mask->structures.size() > 1 || mask->layers.size() > 1)
    throw InputError("has more than one non-zero value, so it is not a binary mask");
  if (masks.header.format.empty()) masks.header = mask->header;
  if (mask->structures.empty()) return;
  masks.structures[structure_index].volume_ml = mask->structures[0].volume_ml;
  masks.layers.push_back(mask->layers[0].map_values(
      [&](int mask_value) { return MaterialId(mask_value != 0 ? structure_index + 1 : 0); }));
}

LabelVolume flatten_layers(const Segmentation& segmentation, const Materials& materials) {
  // Excluded structures matter only near the heart, where they keep a generated wall out of the valves.
  const io::ImageGeometry& axes = segmentation.layers.at(0).geometry;
  const auto compute_layer_bounds = [&](const LabelVolume& layer, auto is_included) {
    const VoxelBox layer_bounds = io::compute_voxel_bounds(
        layer, [&](MaterialId id) { return id != 0 && is_included(materials[id].role); });
    Box box;
    for (int corner = 0; corner < 8 && !layer_bounds.empty(); ++corner)
      box.include_point(axes.to_voxel_space(layer.geometry.get_position_mm(
          layer_bounds.low + layer_bounds.size() * io::get_cube_corner(corner))));
    return box;
  };
  Box heart_bounds;
  Box total_bounds;
  for (const LabelVolume& layer : segmentation.layers)
    for (Box* box : {&heart_bounds, &total_bounds}) {
      const Box layer_bounds = compute_layer_bounds(
          layer, [&](Role role) { return box == &total_bounds || role > Role::kContext; });
      if (layer_bounds.empty()) continue;
      box->include_point(layer_bounds.low);
      box->include_point(layer_bounds.high);
    }
  const glm::dvec3 low =
      glm::round(glm::max(total_bounds.low, heart_bounds.low - 0.5 * heart_bounds.size())) - 2.0;
  const glm::dvec3 size =
      glm::round(glm::min(total_bounds.high, heart_bounds.high + 0.5 * heart_bounds.size())) + 3.0 - low;
  if (!(size.x * size.y * size.z < 2e9))
    throw InputError("the masks are too far apart: their common grid would exceed 2e9 voxels");
  LabelVolume flattened({size, axes.get_position_mm(low), axes.steps_mm});
  const io::ImageGeometry interior{flattened.geometry.dims - 4};
  const auto merge_layers = [&](bool prefers_blood) {
    for (const LabelVolume& layer : segmentation.layers) {
      const glm::dmat3 to_layer_axes = glm::inverse(layer.geometry.steps_mm) * axes.steps_mm;
      const glm::dvec3 shift = layer.geometry.to_voxel_space(flattened.geometry.origin_mm) + 1.5;
      io::for_each_voxel_in_parallel(interior, [&](glm::ivec3 voxel, std::int64_t) {
        const MaterialId id =
            layer.get_value_or(glm::ivec3(to_layer_axes * glm::dvec3(voxel + 2) + shift) - 1, 0);
        MaterialId& target = flattened[voxel + 2];
        if (get_precedence(materials[id].role, prefers_blood) >
            get_precedence(materials[target].role, prefers_blood))
          target = id;
      });
    }
  };
  merge_layers(false);
  for (std::size_t id = 1; id < materials.size(); ++id) {
    if (!is_blood(materials[id].role)) continue;
    const double uncovered_ml =
        double(std::count(flattened.values.begin(), flattened.values.end(), id)) * axes.get_voxel_volume_ml();
    if (uncovered_ml < kMinUncoveredBloodFraction * segmentation.structures[id - 1].volume_ml)
      merge_layers(true);
  }
  return flattened;
}

}  // namespace gheart::anatomy
