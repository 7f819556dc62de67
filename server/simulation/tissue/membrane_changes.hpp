#pragma once

#include <string>
#include <vector>

#include "gheart/v1/interventions.pb.h"
#include "kernels/cells/cell_model.hpp"

namespace gheart::simulation {

/// A change to one parameter, applied to any cell model that has it.
struct ParameterChange {
  std::string parameter;
  double value = 1;
  /// True if `value` is a scale factor; false if it is the new value.
  bool is_factor = true;
  /// Fraction of a region's border width over which the change decays to zero.
  double border_fraction = 1;
};

/// The parameter changes caused by a setting, disease or drug.
struct MembraneEffect {
  /// Key of the originating setting, for error messages.
  std::string key;
  std::vector<ParameterChange> changes;
};

/// Throws SettingError if `restitution_slope` matches no parameter set.
void validate_membrane_changes(const v1::MembraneChanges& changes, const std::string& key);

/// Returns `changes` applied on top of the preset of `region_kind`, if that has one.
MembraneEffect make_membrane_effect(const v1::MembraneChanges& changes, const std::string& key,
                                    const std::string& region_kind = "");

/// Throws SettingError for a drug that has no IC50.
MembraneEffect make_drug_effect(const v1::Drug& drug, const std::string& key);

/// Applies the fraction `strength` of `effect` at `border_position`, from 0 (core) to 1 (outer edge of the
/// border). Parameters that the model lacks are ignored.
void apply_effect(const MembraneEffect& effect, Membrane& membrane, double strength = 1,
                  double border_position = 0);

/// Throws SettingError if `models` have none of the effect's parameters. Returns a warning that lists the
/// missing ones, or an empty string.
std::string validate_effect(const MembraneEffect& effect, const std::vector<const CellModel*>& models);

}  // namespace gheart::simulation
