#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "gheart/v1/scenario.pb.h"
#include "server/simulation/geometry/shape_resolver.hpp"
#include "server/simulation/region_code.hpp"
#include "server/simulation/tissue/membrane_changes.hpp"

namespace gheart::simulation {

/// The influence of one region on a cell.
struct RegionExposure {
  /// Index into `TissueMap::get_regions()`.
  int region_index = 0;
  /// Severity times the ramp.
  float strength = 1;
  /// 0 in the core, and 1 at the border's outer edge.
  float border_position = 0;

  auto operator<=>(const RegionExposure&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// All properties that determine a cell's membrane and conductivity. Graded properties are quantised to limit
/// the number of kinds.
struct CellKind {
  std::string model;
  CellType type = CellType::kEpi;
  /// From the transmural and apex-to-base gradients.
  float g_ks_factor = 1;
  /// Fraction of the voxel that lies in the fast endocardial layer.
  float fast_layer_fraction = 0;
  bool has_fibres = true;
  RegionCode code = kHealthy;
  std::vector<RegionExposure> exposures;

  bool is_insulating() const { return code >= kFibrotic; }
  auto operator<=>(const CellKind&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// The effect of a region at full strength.
struct RegionEffect {
  MembraneEffect membrane;
  std::array<double, 3> conductivity_factor{1, 1, 1};
};

/// The kind of every cell, and the drugs that apply to all cells. Uses 2 bytes per cell, and 2 more with
/// lesions.
class TissueMap {
 public:
  /// Creates the healthy tissue of a resolved scenario, including the scar and border zone labelled in the
  /// anatomy.
  TissueMap(const v1::Scenario& scenario, const anatomy::Model& model);

  void add_region(const v1::Region& region, const std::string& key, ShapeResolver& resolver);
  /// Replaces any earlier dose of the drug with the same name.
  void add_drug(const v1::Drug& drug, const std::string& key);

  const std::vector<CellKind>& get_kinds() const { return kinds_; }
  std::uint16_t get_kind_index(std::int64_t slot) const { return kind_indices_[slot]; }
  const CellKind& get_kind(std::int64_t slot) const { return kinds_[kind_indices_[slot]]; }
  /// False in padding, scar, lesions and fibrotic patches.
  bool is_excitable(std::int64_t slot) const {
    return grid_->is_tissue(slot) && !get_kind(slot).is_insulating();
  }
  std::int64_t get_excitable_cell_count() const { return excitable_cell_count_; }
  /// Links cut by regions, in addition to those cut by the anatomy.
  std::uint16_t get_cut_links(std::int64_t slot) const { return cuts_.empty() ? 0 : cuts_[slot]; }

  /// True if current flows between two cells that are adjacent along `axis`.
  bool is_link_conducting(const anatomy::Model& model, std::int64_t first_slot, std::int64_t second_slot,
                          int axis) const;

  const std::vector<RegionEffect>& get_regions() const { return regions_; }
  /// The changes of `[tissue]` are applied before the regions, and the drugs after them.
  const MembraneEffect& get_common_effect() const { return common_effect_; }
  const std::vector<std::pair<std::string, MembraneEffect>>& get_drugs() const { return drugs_; }

  /// Throws SettingError for changes that no cell model in the tissue supports; returns warnings for those
  /// supported in part.
  std::vector<std::string> validate_effects() const;

 private:
  /// One value per slot; 0 leaves the cell unchanged.
  using CellMarks = std::vector<std::uint16_t>;
  void refine_kinds(const CellMarks& marks, const std::function<void(CellKind&, int mark)>& update_kind,
                    const std::string& key);
  void add_insulating_region(const v1::Region& region, const Slots& core, const std::string& key,
                             const anatomy::Model& model);
  void add_graded_region(const v1::Region& region, const Slots& core, const std::string& key,
                         const anatomy::Model& model);
  /// Converts the marked cells to infarct border zone.
  void add_border_zone(const CellMarks& marks, const std::string& key);

  const BrickGrid* grid_;
  std::vector<CellKind> kinds_;
  std::vector<std::uint16_t> kind_indices_;
  std::vector<std::uint16_t> cuts_;
  std::int64_t excitable_cell_count_ = 0;
  MembraneEffect common_effect_;
  std::vector<RegionEffect> regions_;
  std::vector<std::pair<std::string, MembraneEffect>> drugs_;
};

/// `name` is "endo", "m" or "epi".
CellType parse_cell_type(const std::string& name);

/// Expands one to three values to (fibre, sheet, sheet-normal) by repeating the last.
template <class List>
std::array<double, 3> expand_to_three_axes(const List& values) {
  const int last_index = values.size() - 1;
  return {values[0], values[std::min(1, last_index)], values[last_index]};
}

}  // namespace gheart::simulation
