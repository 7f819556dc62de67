#pragma once

#include <string>

#include "server/anatomy/solid/label_solid.hpp"
#include "server/io/image/filters.hpp"

namespace gheart::anatomy {

/// A label volume as padded slices along z, with an empty slice at each end.
struct SliceStack {
  io::ImageGeometry geometry;
  std::vector<LabelVolume> slices;
};

/// Returns the connected components of the non-wall pixels. Component 0 is the exterior; the wall encloses
/// the others.
inline io::ConnectedComponents find_non_wall_components(const LabelVolume& slice, const MaterialSet& wall) {
  return io::find_connected_components(io::make_mask(slice, [&](int id) { return !wall[id]; }));
}

/// Warns about short-axis slices that respiratory motion has shifted, and realigns them if `should_realign`.
void align_stack(SliceStack& stack, const Materials& materials, bool should_realign,
                 std::vector<std::string>& warnings);

}  // namespace gheart::anatomy
