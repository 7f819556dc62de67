#pragma once

#include "kernels/solver/solver.hpp"

// The slab benchmark of Niederer et al. 2011 (doi:10.1098/rsta.2011.0139).
namespace gheart::niederer {

using Point = std::array<double, 3>;

inline constexpr Point kSizeMm{20, 7, 3};
/// From conductivities of 0.1334 and 0.0176 S/m, a surface-to-volume ratio of 140 /mm and 1 uF/cm^2.
inline constexpr std::array<float, 3> kDiffusivity{0.1334F / 1.4F, 0.0176F / 1.4F, 0.0176F / 1.4F};

/// Creates a slab of the benchmark tissue. The fibres rotate about z by `twist_degrees` between the two z
/// faces.
Tissue make_slab(double spacing_mm, const Point& size_mm = kSizeMm, double twist_degrees = 0,
                 std::string_view model = "tp06");

/// Creates the benchmark stimulus in the 1.5 mm cube at the origin.
Stimulus make_corner_stimulus(const BrickGrid& grid);

}  // namespace gheart::niederer
