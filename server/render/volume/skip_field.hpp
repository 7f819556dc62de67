#pragma once

#include <bitset>
#include <cstdint>
#include <vector>

#include "server/render/volume/density_volume.hpp"

namespace gheart::render {

/// The visible levels among the 256 of a density channel.
using Visibility = std::bitset<256>;

/// With `include_tissue`, all tissue is visible regardless of the anatomy's opacity.
Visibility compute_visibility(const TransferFunction& transfer_function, bool include_tissue);

/// Spheres of equal radius that cover the boundary of a density channel's visible material.
struct Hull {
  std::vector<glm::vec3> centres_mm;
  float radius_mm = 0;
};

/// For each macrocell, a lower bound on the Chebyshev distance in macrocells to a visible one.
std::vector<std::uint8_t> compute_skip_distances(const CellRanges& ranges, const Visibility& visibility);

Hull compute_hull(const CellRanges& ranges, const std::vector<std::uint8_t>& distances);

}  // namespace gheart::render
