#pragma once

#include <glm/vec3.hpp>

#include <vector>

namespace gheart::render {

/// Blurs a dense field (x varies fastest) in place, with clamp-to-edge boundaries.
void apply_gaussian_blur(std::vector<float>& field, glm::ivec3 dims, glm::dvec3 sigma_voxels);

/// Normalised convolution: blurs `field` over the voxels whose `mask` is 1. Elsewhere both inputs must be 0,
/// and the result is unspecified.
void apply_masked_blur(std::vector<float>& field, std::vector<float> mask, glm::ivec3 dims,
                       glm::dvec3 sigma_voxels);

/// Converts a `smoothing_mm` setting to voxels, with an upper limit that bounds the cost of the blur.
glm::dvec3 compute_smoothing_sigma(double smoothing_mm, glm::dvec3 spacing_mm);

}  // namespace gheart::render
