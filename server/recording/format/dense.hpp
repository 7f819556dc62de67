#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "kernels/grid/brick_grid.hpp"
#include "server/io/image/geometry.hpp"

/// Converts sparse per-slot fields to dense images.
namespace gheart::recording {

/// Returns the solver's grid, subsampled by the smallest integer stride that gives at most 2^29 voxels.
io::ImageGeometry compute_image_geometry(const BrickGrid& grid);

/// Nearest-neighbour resampling; voxels outside the tissue are NaN. `values` has `component_count` entries
/// per slot.
std::vector<float> resample_to_image(const BrickGrid& grid, std::span<const float> values,
                                     const io::ImageGeometry& geometry, int component_count = 1);

/// Atomically writes the resampled field as .nii, .nii.gz or .nrrd.
void write_field_image(const std::filesystem::path& path, const BrickGrid& grid,
                       std::span<const float> values, const io::ImageGeometry& geometry,
                       int component_count = 1);

}  // namespace gheart::recording
