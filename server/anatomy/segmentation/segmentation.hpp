#pragma once

#include <optional>

#include "server/anatomy/segmentation/roles.hpp"
#include "server/anatomy/solid/label_solid.hpp"
#include "server/io/image/image.hpp"

namespace gheart::anatomy {

/// The structures of label images or masks. Structures in different layers may overlap.
struct Segmentation {
  std::vector<Structure> structures;
  /// Cropped layers. A voxel is 0, or 1 + the index of its structure.
  std::vector<LabelVolume> layers;
  /// The first image without its samples.
  io::Image header;
};

/// Returns nullopt if the values are not integers or there are more than 255 distinct ones. With `threshold`,
/// any image is binarised into a mask.
std::optional<Segmentation> extract_segmentation(const io::Image& image,
                                                 std::optional<double> threshold = {});

/// Creates one structure per file, named after its stem, with no voxels yet.
Segmentation list_masks(const std::vector<std::filesystem::path>& files);
/// Adds `image` as the mask of structure `structure_index`.
void add_mask(Segmentation& masks, std::size_t structure_index, const io::Image& image,
              std::optional<double> threshold = {});

/// Merges all layers into one padded volume on the axes of the first. Overlaps are resolved by role
/// precedence.
LabelVolume flatten_layers(const Segmentation& segmentation, const Materials& materials);

/// If the slice thickness exceeds twice the in-plane spacing, adds slices by shape-based interpolation, first
/// realigning shifted slices if `should_align`. Otherwise returns `labels` unchanged.
LabelVolume interpolate_thick_slices(LabelVolume labels, const Materials& materials, bool should_align,
                                     std::vector<std::string>& warnings);

/// Adds a wall around the right ventricular blood pool, as a new material, if the pool has none.
void generate_rv_wall(LabelVolume& labels, Materials& materials, double thickness_mm,
                      std::vector<std::string>& warnings);

/// Throws InputError if the left and right blood pool labels appear to be swapped.
void validate_blood_pools(const LabelVolume& labels, const Materials& materials);

}  // namespace gheart::anatomy
