#pragma once

#include <optional>

#include "server/anatomy/model.hpp"
#include "server/anatomy/ventricles/cavities.hpp"

namespace gheart::anatomy {

/// The geometric quantities at one position in the ventricular wall. All vary smoothly, so they can be
/// interpolated.
struct WallSample {
  /// Signed distances from each surface, negative outside the wall.
  float lv_endo_mm = 0;
  float rv_endo_mm = 0;
  float epi_mm = 0;
  /// Directions through the wall: away from the left cavity, and from the right cavity to the epicardium.
  glm::vec3 left_outward{0};
  glm::vec3 right_outward{0};
  /// Height above the apex, as a fraction of the height of the nearby base.
  float apicobasal = 0;

  void add_weighted(const WallSample& other, float weight) {
    lv_endo_mm += weight * other.lv_endo_mm;
    rv_endo_mm += weight * other.rv_endo_mm;
    epi_mm += weight * other.epi_mm;
    left_outward += weight * other.left_outward;
    right_outward += weight * other.right_outward;
    apicobasal += weight * other.apicobasal;
  }
};

/// The ventricular wall, sampled on a grid of bounded size that is independent of the solver's.
struct WallField {
  /// The voxels that have a sample: the wall, dilated by one voxel.
  io::Mask band;
  std::vector<WallSample> samples;
  /// For every voxel, the index of the nearest sample. `index_samples` derives it from `band`.
  io::Volume<std::int32_t> nearest_sample_indices;
  HeartFrame frame;
  /// Heights above the apex: of the bottom of the left cavity, and of the base.
  double cavity_floor_mm = 0;
  double length_mm = 0;
  /// Whether the ventricles are cut level at the base, or have no opening.
  bool has_flat_base = false;

  void index_samples();
  WallSample interpolate_sample(glm::dvec3 position_mm) const;
  /// Approximate signed distance from the junction of the ventricles, positive in the right ventricular free
  /// wall.
  float compute_junction_distance_mm(const WallSample& sample) const;
  Wall classify_wall(const WallSample& sample) const;
  VentricularCoordinates compute_coordinates(glm::dvec3 position_mm, const WallSample& sample) const;
};

/// Finds the surfaces, axes and coordinates of the ventricles; nullopt if the wall encloses no cavity.
/// `is_oriented` is true if the input's frame may be the patient frame.
std::optional<WallField> analyse_ventricles(const Solid& solid, const Materials& materials, bool is_oriented,
                                            std::vector<std::string>& warnings);

/// Sets `field.band`, and the transmural distances and directions of its samples.
void measure_wall(const Solid& solid, const Materials& materials, const Chambers& chambers, WallField& field);

/// Sets `field.frame`, `cavity_floor_mm` and `length_mm`. Requires the distances from `measure_wall`.
void find_axes(const Chambers& chambers, bool is_oriented, WallField& field,
               std::vector<std::string>& warnings);

/// Sets the apicobasal coordinate of the samples. Requires the frame from `find_axes`.
void compute_apicobasal(const Chambers& chambers, WallField& field);

/// The heart's axes in the standard chest pose, as columns: towards the septum, the anterior wall and the
/// base.
glm::dmat3 get_standard_heart_axes();

}  // namespace gheart::anatomy
