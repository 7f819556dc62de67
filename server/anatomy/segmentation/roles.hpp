#pragma once

#include <string>
#include <vector>

#include "server/anatomy/solid/material.hpp"

namespace gheart::v1 {
class Anatomy;
}  // namespace gheart::v1

namespace gheart::anatomy {

/// A label of an image, a mask, or a part of a mesh.
struct Structure {
  int number = 0;
  /// May be empty. It may derive from a file name, so only `gheart info` displays it.
  std::string name;
  double volume_ml = 0;
};

/// The key of a role under [anatomy.labels]; empty for the background and unmapped labels.
std::string_view get_role_key(Role role);

/// Infers each structure's role from its name.
std::vector<Role> infer_roles_from_names(const std::vector<Structure>& structures);

struct RoleAssignment {
  /// The background, followed by one material per structure, in order.
  Materials materials;
  bool is_role_assumed = false;
  std::vector<std::string> warnings;
};

/// Assigns each structure a role from `anatomy.labels` and `anatomy.preset`, or else from its name. A sole
/// unrecognised structure is assumed to be the ventricles. Label numbers alone never imply a preset.
RoleAssignment assign_roles(const std::vector<Structure>& structures, const v1::Anatomy& anatomy);

}  // namespace gheart::anatomy
