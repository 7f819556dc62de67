#pragma once

#include <glm/vec2.hpp>

#include <cstdint>
#include <functional>
#include <vector>

#include "server/render/view/render_plan.hpp"

namespace gheart::render {

/// Mapping of an overlay channel's values to its dense texture.
///
/// A solver grid maps to a texture of bounded size, in which each cell's value is dilated into empty voxels
/// up to two voxels away. The anatomy's surface, which has its own grid, therefore never samples an undefined
/// value.
struct OverlayLayout {
  explicit OverlayLayout(const Channel& channel);

  io::ImageGeometry geometry;
  /// (voxel index, slot) pairs, sorted by voxel. Empty for a channel without a BrickGrid, which maps one to
  /// one.
  std::vector<glm::uvec2> sources;
};

/// Receives complete rows of one slice, with one 32-bit word per voxel.
using RowSink = std::function<void(glm::ivec3 first, glm::ivec3 size, const std::uint32_t* words)>;

/// Passes the voxels that can have a value to `sink`; all others are 0. A word holds value x mask and mask in
/// 16 bits each or, for labels, colour x mask and mask in 8 bits each.
void encode_overlay(const TransferFunction& transfer_function, const OverlayLayout& layout,
                    const RowSink& sink);

/// As `encode_overlay`, for the extinction of labels, as a fraction of kMaxExtinction in the low 16 bits.
void encode_label_extinction(const TransferFunction& transfer_function, const OverlayLayout& layout,
                             const RowSink& sink);

/// Dilates `is_set` by `ring_count` voxels, calling `visit(voxel, source_voxel)` for each added voxel, ring
/// by ring and nearest first.
void dilate_mask(const io::ImageGeometry& geometry, int ring_count, std::vector<std::uint8_t> is_set,
                 const std::function<void(std::int64_t voxel, std::int64_t source_voxel)>& visit);

}  // namespace gheart::render
