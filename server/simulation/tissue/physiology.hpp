#pragma once

#include <array>
#include <memory>
#include <vector>

#include "kernels/tissue/tissue.hpp"
#include "server/simulation/tissue/tissue_map.hpp"

namespace gheart::simulation {

/// True if the scenario's ventricles are activated by the sinus rhythm.
bool has_sinus_rhythm(const v1::Scenario& scenario, const anatomy::Model& model);

/// Ratio of conductivity (S/m) to diffusivity (mm^2/ms): the membrane capacitance per volume.
double compute_conductivity_per_diffusivity(const v1::TissueSettings& tissue);

/// Membranes and diffusivities of the cell kinds of a TissueMap.
class Physiology {
 public:
  /// Pre-paces every distinct membrane.
  Physiology(const v1::Scenario& scenario, std::shared_ptr<const anatomy::Model> anatomy_model,
             std::shared_ptr<const TissueMap> tissue_map);

  /// Returns the solver's tissue description, which may outlive this object.
  Tissue make_tissue() const;

  /// Diffusivity tensor of the working muscle, in mm^2/ms. Excludes the fast layer, which represents Purkinje
  /// fibres, whose mass is too small to contribute to an ECG.
  glm::mat3 compute_muscle_diffusivity(std::int64_t slot, const anatomy::Cell& cell) const;
  /// Largest principal diffusivity of the cell at `slot`, including the fast layer.
  double get_max_diffusivity(std::int64_t slot) const;
  /// Largest muscle diffusivity over all cells.
  double compute_max_muscle_diffusivity() const;

  const anatomy::Model& get_model() const { return *model_; }
  const TissueMap& get_map() const { return *map_; }

 private:
  struct KindProperties {
    std::uint16_t membrane_index = 0;
    std::array<float, 3> muscle_diffusivity{};
    std::array<float, 3> diffusivity{};
  };

  std::shared_ptr<const anatomy::Model> model_;
  std::shared_ptr<const TissueMap> map_;
  bool is_specified_by_velocity_;
  std::vector<Membrane> membranes_;
  std::vector<KindProperties> properties_;
};

}  // namespace gheart::simulation
