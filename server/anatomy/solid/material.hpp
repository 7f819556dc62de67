#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

namespace gheart::anatomy {

/// The anatomical meaning of a label, in ascending order of precedence. The numeric values are stored in
/// files.
enum class Role : std::uint8_t {
  kBackground,
  kUnmapped,  ///< An input structure that is neither displayed nor simulated.
  kContext,
  kRvBlood,
  kLvBlood,
  kRaWall,
  kLaWall,
  kTissue,
  kVentricles,
  kRvWall,
  kLvWall,
  kBorderZone,
  kScar,
};

constexpr bool is_wall(Role role) { return role >= Role::kRaWall; }
constexpr bool is_atrial(Role role) { return role == Role::kRaWall || role == Role::kLaWall; }
constexpr bool is_ventricular_muscle(Role role) { return role >= Role::kVentricles && role <= Role::kLvWall; }
/// Includes scar and border zone.
constexpr bool is_ventricular_wall(Role role) { return role >= Role::kVentricles; }

constexpr bool is_blood(Role role) { return role == Role::kLvBlood || role == Role::kRvBlood; }

/// Where masks or meshes overlap, the higher precedence wins. `prefers_blood` is for muscle that is given as
/// a filled outline, from which the blood must be subtracted.
constexpr int get_precedence(Role role, bool prefers_blood) {
  return int(role) + (prefers_blood && is_blood(role) ? 100 : 0);
}
/// Muscle is treated as a filled outline if less than this fraction of the blood lies outside it.
inline constexpr double kMinUncoveredBloodFraction = 0.1;

/// One label of the input.
struct Material {
  Role role = Role::kBackground;
  std::int32_t label = 0;
};

/// An index into a list of materials, whose first entry is the background.
using MaterialId = std::uint8_t;
using Materials = std::vector<Material>;
inline constexpr std::size_t kMaxMaterials = 256;

/// A membership flag for each MaterialId.
using MaterialSet = std::array<bool, kMaxMaterials>;

inline MaterialSet select_all_materials() {
  MaterialSet set;
  set.fill(true);
  set[0] = false;
  return set;
}

inline MaterialSet select_single_material(std::size_t id) {
  MaterialSet set{};
  set[id] = true;
  return set;
}

template <class Predicate>
MaterialSet select_materials(const Materials& materials, Predicate predicate) {
  MaterialSet set{};
  for (std::size_t id = 0; id < materials.size(); ++id) set[id] = predicate(materials[id].role);
  return set;
}

template <class Predicate>
bool has_material(const Materials& materials, Predicate predicate) {
  return std::any_of(materials.begin(), materials.end(), [&](Material m) { return predicate(m.role); });
}

inline bool has_role(const Materials& materials, Role role) {
  return has_material(materials, [role](Role other) { return other == role; });
}

}  // namespace gheart::anatomy
