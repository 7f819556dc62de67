#include "kernels/tissue/couplings.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace gheart {
namespace {

constexpr int kSlopeSteps = 28, kTwistSteps = 32;

Vector3 normalise_vector3(const Vector3& vector) {
  const double length = std::sqrt(dot3(vector, vector));
  return {vector[0] / length, vector[1] / length, vector[2] / length};
}

/// Returns the frame of a quantised orientation: the fibre's two slopes relative to x, and the sheet's twist
/// about the fibre.
FibreFrame make_fibre_frame(const Index3& orientation) {
  const Vector3 fibre = normalise_vector3({kSlopeSteps, 1.0 * orientation[0], 1.0 * orientation[1]});
  const Vector3 first_axis = normalise_vector3(cross3({0, 0, 1}, fibre)),
                second_axis = cross3(fibre, first_axis);
  const double twist = orientation[2] * std::numbers::pi / kTwistSteps;
  Vector3 sheet{};
  for (int i = 0; i < 3; ++i) sheet[i] = std::cos(twist) * first_axis[i] + std::sin(twist) * second_axis[i];
  return {fibre, sheet, cross3(fibre, sheet)};
}

/// The reflections and axis permutation that make a vector's components non-negative and decreasing.
class SymmetrySector {
 public:
  explicit SymmetrySector(const std::array<float, 3>& vector) {
    for (const int i : {0, 1, 0}) {
      if (std::abs(vector[axes_[i]]) < std::abs(vector[axes_[i + 1]])) std::swap(axes_[i], axes_[i + 1]);
    }
    // A vector and its negation get opposite signs on all axes, under which the links are invariant.
    const int leading_sign = vector[axes_[0]] < 0 ? -1 : 1;
    for (int i = 0; i < 3; ++i)
      signs_[i] = vector[axes_[i]] == 0 ? leading_sign : vector[axes_[i]] < 0 ? -1 : 1;
  }

  Vector3 to_sector(const std::array<float, 3>& vector) const {
    return {1.0 * signs_[0] * vector[axes_[0]], 1.0 * signs_[1] * vector[axes_[1]],
            1.0 * signs_[2] * vector[axes_[2]]};
  }
  template <class Triple>
  Triple from_sector(const Triple& vector) const {
    Triple result{};
    for (int i = 0; i < 3; ++i) result[axes_[i]] = signs_[i] * vector[i];
    return result;
  }

 private:
  Index3 axes_{0, 1, 2}, signs_{};
};

Vector3 compute_axis_weights(const std::array<float, 3>& diffusivity, double spacing_mm) {
  const double area = spacing_mm * spacing_mm;
  return {diffusivity[0] / area, diffusivity[1] / area, diffusivity[2] / area};
}

}  // namespace

CouplingCache::CouplingCache(const Tissue& tissue, double corrected_dt_ms, int threads)
    : spacing_mm_(tissue.grid->get_spacing_mm()),
      prioritise_axial_velocities_(tissue.prioritise_axial_velocities) {
  if (corrected_dt_ms > 0) cables_ = get_cables(tissue.membranes, corrected_dt_ms, threads);
}

Coupling CouplingCache::get_coupling(const TissueCell& cell) {
  const std::array<float, 3>& diffusivity = cell.diffusivity_mm2_per_ms;
  const bool is_orthotropic = diffusivity[1] != diffusivity[2],
             is_isotropic = !is_orthotropic && diffusivity[0] == diffusivity[1];
  if (cables_.empty()) {
    const Vector3 fibre{cell.fibre[0], cell.fibre[1], cell.fibre[2]},
        sheet{cell.sheet[0], cell.sheet[1], cell.sheet[2]};
    return make_uncorrected_coupling({fibre, sheet, cross3(fibre, sheet)},
                                     compute_axis_weights(diffusivity, spacing_mm_));
  }
  const std::array<float, 3> direction = is_isotropic ? std::array<float, 3>{1, 0, 0} : cell.fibre;
  const SymmetrySector sector(direction);
  const Vector3 fibre = sector.to_sector(direction);
  const auto round_to_int = [](double value) { return static_cast<int>(std::lrint(value)); };
  Index3 orientation{round_to_int(kSlopeSteps * fibre[1] / fibre[0]),
                     round_to_int(kSlopeSteps * fibre[2] / fibre[0]), 0};
  if (is_orthotropic) {
    const FibreFrame untwisted = make_fibre_frame(orientation);
    const Vector3 sheet = sector.to_sector(cell.sheet);
    orientation[2] = (round_to_int(std::atan2(dot3(sheet, untwisted[2]), dot3(sheet, untwisted[1])) *
                                   kTwistSteps / std::numbers::pi) +
                      kTwistSteps) %
                     kTwistSteps;
  }
  const Coupling& fit = get_or_fit_coupling({cables_[cell.membrane].get(), diffusivity, orientation});
  Coupling coupling;
  for (int link = 0; link < kLinkCount; ++link)
    coupling.links[get_direction_index(sector.from_sector(kLinkOffsets[link])) / 2] = fit.links[link];
  for (int axis = 0; axis < 3; ++axis) coupling.rays[axis] = sector.from_sector(fit.rays[axis]);
  return coupling;
}

const Coupling& CouplingCache::get_or_fit_coupling(const Key& key) {
  const auto& [cable, diffusivity, orientation] = key;
  Shard& shard =
      shards_[static_cast<std::size_t>(orientation[0] + 32 * orientation[1] + 37 * orientation[2]) %
              shards_.size()];
  const std::scoped_lock lock(shard.mutex);
  auto entry = shard.fits.find(key);
  if (entry == shard.fits.end())
    entry = shard.fits
                .emplace(key, fit_coupling(make_fibre_frame(orientation),
                                           compute_axis_weights(diffusivity, spacing_mm_), *cable,
                                           prioritise_axial_velocities_))
                .first;
  return entry->second;
}

}  // namespace gheart
