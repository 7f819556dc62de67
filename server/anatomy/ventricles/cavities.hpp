#pragma once

#include <optional>

#include "server/anatomy/solid/solid.hpp"

namespace gheart::anatomy {

enum class SpaceKind : std::uint8_t { kOutside, kWall, kLeftCavity, kRightCavity };

/// The ventricles on a grid of bounded size, whose pitch scales with the heart. The outer two voxel layers
/// are kOutside.
struct Chambers {
  io::Volume<SpaceKind> space;
  /// The fraction of each voxel that is wall, 0 to 255.
  io::Volume<std::uint8_t> wall_fraction;
  bool has_right_cavity = false;

  double get_pitch_mm() const { return space.geometry.steps_mm[0][0]; }
};

/// Finds the cavities of the ventricular wall. Labelled blood is used as is; otherwise a cavity is space that
/// the wall encloses. Returns nullopt if there is no left cavity.
std::optional<Chambers> find_chambers(const Solid& solid, const Materials& materials);

/// A region of space that is connected to other regions only through constrictions.
struct Basin {
  std::vector<std::int32_t> voxels;
  /// The radius of the largest inscribed ball.
  float clearance_mm = 0;
};

/// Splits `region` at its constrictions, by a watershed on the distance from the wall. Basins are returned in
/// descending order of size. `region` must not touch the grid border.
std::vector<Basin> split_into_basins(const io::Mask& region, const io::Volume<float>& clearance_mm);

}  // namespace gheart::anatomy
