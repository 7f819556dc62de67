#include "server/anatomy/segmentation/roles.hpp"

#include <algorithm>
#include <cmath>
#include <format>
#include <map>
#include <set>

#include "gheart/v1/anatomy.pb.h"
#include "server/base/errors.hpp"
#include "server/base/join.hpp"
#include "server/base/text/strings.hpp"

namespace gheart::anatomy {
namespace {

/// The lower-case tokens of a name such as "VH_F_left_ventricle" or "LeftVentricle".
class NameTokens {
 public:
  explicit NameTokens(std::string_view name) {
    std::string spaced_name;
    for (std::size_t k = 0; k < name.size(); ++k) {
      const auto character = static_cast<unsigned char>(name[k]);
      if (k > 0 && std::isupper(character) && std::islower(static_cast<unsigned char>(name[k - 1])))
        spaced_name += ' ';
      spaced_name += std::isalpha(character) ? static_cast<char>(std::tolower(character)) : ' ';
    }
    for (const std::string_view token : split_tokens(spaced_name)) tokens_.emplace(token);
  }
  /// Whether the name contains any token of the space-separated `candidate_list`.
  bool contains_any(std::string_view candidate_list) const {
    const std::vector<std::string_view> candidates = split_tokens(candidate_list);
    return std::ranges::any_of(candidates, [&](auto token) { return tokens_.contains(token); });
  }
  bool denotes_muscle() const {
    return contains_any("myocardium myocardial myo wall lvm lvmyo rvmyo epi epicardium");
  }

 private:
  std::set<std::string, std::less<>> tokens_;
};

/// If `chambers_are_blood`, an unqualified "left ventricle" denotes the blood pool, as when another structure
/// is named "myocardium".
Role infer_role(const NameTokens& name, bool chambers_are_blood) {
  if (name.contains_any("border borderzone bz") ||
      (name.contains_any("grey gray") && name.contains_any("zone")))
    return Role::kBorderZone;
  if (name.contains_any("scar infarct infarction mvo reflow")) return Role::kScar;
  if (name.contains_any("valve aorta cava coronary") ||
      (name.contains_any("pulmonary") && name.contains_any("artery vein veins trunk")))
    return Role::kContext;
  // When these are separate parts, they are often modelled detached from the wall, inside the cavity.
  if (name.contains_any("papillary trabeculae")) return Role::kContext;
  const bool is_left = name.contains_any("left lv la lvm lvmyo");
  const bool is_right = name.contains_any("right rv ra rvmyo");
  const bool is_blood_pool = name.contains_any("blood bloodpool pool cavity lumen endo endocardium") ||
                             (chambers_are_blood && !name.denotes_muscle());
  if (name.contains_any("atrium atrial la ra"))
    return is_blood_pool ? Role::kContext
           : is_left     ? Role::kLaWall
           : is_right    ? Role::kRaWall
                         : Role::kUnmapped;
  if (name.contains_any("septum")) return Role::kLvWall;
  const bool is_ventricle = name.contains_any("ventricle ventricles ventricular biventricular lv rv");
  if (!is_ventricle && !name.contains_any("myocardium myo lvm lvmyo rvmyo")) return Role::kUnmapped;

  if (is_left == is_right) return is_blood_pool ? Role::kUnmapped : Role::kVentricles;
  if (is_blood_pool) return is_left ? Role::kLvBlood : Role::kRvBlood;
  return is_left ? Role::kLvWall : Role::kRvWall;
}

const std::map<int, Role>& get_label_preset(const std::string& name) {
  using enum Role;
  static const std::map<std::string, std::map<int, Role>> kPresets{
      {"mmwhs",
       {{205, kLvWall},
        {420, kContext},
        {421, kContext},
        {500, kLvBlood},
        {550, kContext},
        {600, kRvBlood},
        {820, kContext},
        {850, kContext}}},
      {"acdc", {{1, kRvBlood}, {2, kLvWall}, {3, kLvBlood}}},
      {"mnms", {{1, kLvBlood}, {2, kLvWall}, {3, kRvBlood}}},
      {"emidec", {{1, kLvBlood}, {2, kLvWall}, {3, kScar}, {4, kScar}}},
      {"myops", {{200, kLvWall}, {500, kLvBlood}, {600, kRvBlood}, {1220, kBorderZone}, {2221, kScar}}},
      {"totalsegmentator",
       {{1, kLvWall},
        {2, kContext},
        {3, kLvBlood},
        {4, kContext},
        {5, kRvBlood},
        {6, kContext},
        {7, kContext}}}};
  if (!kPresets.contains(name)) throw InputError("anatomy.preset: unknown label scheme");
  return kPresets.at(name);
}

std::string format_label_numbers(const std::vector<Structure>& structures) {
  std::vector<int> numbers;
  numbers.reserve(structures.size());
  for (const Structure& structure : structures) numbers.push_back(structure.number);
  return std::format("{}", join(numbers, ", "));
}

/// Applies [anatomy.labels], and returns whether it has any entry.
bool apply_labels(const std::vector<Structure>& structures, const v1::Labels& labels,
                  std::vector<Role>& roles) {
  const bool has_names = std::ranges::any_of(structures, [](const auto& s) { return !s.name.empty(); });
  std::map<std::size_t, Role> explicit_roles;
  for (int role_index = int(Role::kContext); role_index <= int(Role::kScar); ++role_index) {
    const auto role = static_cast<Role>(role_index);
    const auto* field = v1::Labels::descriptor()->FindFieldByName(std::string(get_role_key(role)));
    for (int k = 0; k < v1::Labels::GetReflection()->FieldSize(labels, field); ++k) {
      const std::string entry = v1::Labels::GetReflection()->GetRepeatedString(labels, field, k);
      const std::optional<double> number = parse_number<double>(trim_whitespace(entry));
      bool is_matched = false;
      for (std::size_t s = 0; s < structures.size(); ++s) {
        if (number
                ? *number != structures[s].number
                : entry.empty() || to_lower_case(trim_whitespace(entry)) != to_lower_case(structures[s].name))
          continue;
        is_matched = true;
        if (explicit_roles.emplace(s, role).first->second != role)
          throw InputError(std::format("anatomy.labels.{}: label {} is also assigned to {}",
                                       get_role_key(role), structures[s].number,
                                       get_role_key(explicit_roles[s])));
        roles[s] = role;
      }
      if (!is_matched)
        throw InputError(std::format(
            "anatomy.labels.{}: no structure in the file has {}; the labels present are {}{}",
            get_role_key(role),
            number ? std::format("label {}", *number) : std::format("the name in entry {}", k + 1),
            format_label_numbers(structures), has_names ? ", and `gheart info` lists their names" : ""));
    }
  }
  return !explicit_roles.empty();
}

}  // namespace

std::string_view get_role_key(Role role) {
  constexpr std::array<std::string_view, 13> kRoleKeys{
      "",       "",           "context", "rv_blood", "lv_blood",    "ra_wall", "la_wall",
      "tissue", "ventricles", "rv_wall", "lv_wall",  "border_zone", "scar"};
  return kRoleKeys.at(static_cast<std::size_t>(role));
}

std::vector<Role> infer_roles_from_names(const std::vector<Structure>& structures) {
  const bool chambers_are_blood = std::ranges::any_of(structures, [](const Structure& structure) {
    const NameTokens name(structure.name);
    return name.denotes_muscle() && is_ventricular_muscle(infer_role(name, false));
  });
  std::vector<Role> roles;
  roles.reserve(structures.size());
  for (const Structure& structure : structures)
    roles.push_back(infer_role(NameTokens(structure.name), chambers_are_blood));
  return roles;
}

RoleAssignment assign_roles(const std::vector<Structure>& structures, const v1::Anatomy& anatomy) {
  if (structures.empty()) throw InputError("anatomy.file: every voxel is 0, so the image has no labels");
  if (structures.size() >= kMaxMaterials)
    throw InputError(
        std::format("anatomy.file: has {} parts, and the limit is {}", structures.size(), kMaxMaterials - 1));
  std::vector<Role> roles(structures.size(), Role::kUnmapped);
  const std::vector<Role> inferred_roles = infer_roles_from_names(structures);
  const bool names_identify_wall = std::ranges::any_of(inferred_roles, is_wall);
  if (anatomy.has_preset()) {
    // Masks and named parts are numbered only by their order, so their names take precedence over the preset.
    const std::map<int, Role>& preset = get_label_preset(anatomy.preset());
    for (std::size_t s = 0; s < structures.size(); ++s)
      if (names_identify_wall || preset.contains(structures[s].number))
        roles[s] = names_identify_wall ? inferred_roles[s] : preset.at(structures[s].number);
  }
  RoleAssignment assignment{{Material{}}};
  if (!apply_labels(structures, anatomy.labels(), roles) && !anatomy.has_preset()) {
    roles = inferred_roles;
    assignment.is_role_assumed = structures.size() == 1 && roles[0] == Role::kUnmapped;
    if (assignment.is_role_assumed) roles[0] = Role::kVentricles;
    if (!assignment.is_role_assumed && !names_identify_wall)
      throw InputError(std::format(
          "anatomy.file: has the labels {}, and data sets differ on what such numbers mean; assign them "
          "under [anatomy.labels], or set anatomy.preset (`gheart info` prints a template)",
          format_label_numbers(structures)));
  }
  if (std::ranges::none_of(roles, is_wall))
    throw InputError(std::format("anatomy.{}: none of the file's labels ({}) is mapped to muscle",
                                 anatomy.has_preset() ? "preset" : "labels",
                                 format_label_numbers(structures)));
  std::vector<Structure> unmapped;
  for (std::size_t s = 0; s < structures.size(); ++s) {
    assignment.materials.push_back({roles[s], structures[s].number});
    if (roles[s] == Role::kUnmapped) unmapped.push_back(structures[s]);
  }
  if (!unmapped.empty())
    assignment.warnings.push_back(
        std::format("Labels that are unmapped and therefore ignored: {}.", format_label_numbers(unmapped)));
  return assignment;
}

}  // namespace gheart::anatomy
