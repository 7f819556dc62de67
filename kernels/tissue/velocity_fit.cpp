#include "kernels/tissue/velocity_fit.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "kernels/tissue/nonnegative_fit.hpp"

namespace gheart {
namespace {

Vector3 scale_vector3(const Vector3& vector, double factor) {
  return {vector[0] * factor, vector[1] * factor, vector[2] * factor};
}

enum class FibreAlignment { kAlong, kAcross, kOblique };

/// A wave direction in the fibre frame, before scaling by the tensor.
struct ProbeDirection {
  Vector3 direction;
  FibreAlignment alignment = FibreAlignment::kOblique;
};

/// Returns the directions along and across the fibres, in which users specify velocities, and a Fibonacci
/// lattice on the hemisphere.
const std::vector<ProbeDirection>& get_probe_directions() {
  static const std::vector<ProbeDirection> probes = [] {
    constexpr int kAcrossCount = 12, kLatticePointCount = 64;
    std::vector<ProbeDirection> directions{{{1, 0, 0}, FibreAlignment::kAlong}};
    for (int i = 0; i < kAcrossCount; ++i)
      directions.push_back(
          {{0, std::cos(i * std::numbers::pi / kAcrossCount), std::sin(i * std::numbers::pi / kAcrossCount)},
           FibreAlignment::kAcross});
    for (int i = 0; i < kLatticePointCount; ++i) {
      const double along = (i + 0.5) / kLatticePointCount, across = std::sqrt(1 - along * along),
                   azimuth = i * std::numbers::pi * (3 - std::sqrt(5.0));
      directions.push_back({{along, across * std::cos(azimuth), across * std::sin(azimuth)}});
    }
    return directions;
  }();
  return probes;
}

using LinkValues = std::array<double, kLinkCount>;
/// The link weights, followed by the weights of the rays along the frame's axes.
using Unknowns = NonnegativeFit::Row;

LinkValues compute_ray_links(const Vector3& direction) {
  const RayStencil ray(direction);
  LinkValues links{};
  for (int i = 0; i < 3; ++i) {
    links[get_direction_index(ray.corners[i]) / 2] += ray.outward_weights[i];
    links[ray.get_corner_direction(i) / 2] -= ray.corner_weights[i];
  }
  return links;
}

/// The equation of one plane wave: resistances . unknowns = target.
struct PlaneWaveEquation {
  PlaneWaveEquation(const ProbeDirection& probe, const FibreFrame& frame, const Vector3& weights,
                    const std::array<LinkValues, 3>& rays, const Cable& cable)
      : alignment(probe.alignment) {
    // Travel time of the wave over one spacing along each grid axis.
    Vector3 slowness{};
    for (int axis = 0; axis < 3; ++axis) {
      const double component = probe.direction[axis] / (cable.get_speed_factor() * std::sqrt(weights[axis]));
      for (int i = 0; i < 3; ++i) slowness[i] += component * frame[axis][i];
    }
    // For mild anisotropy the four longest links are omitted, which saves 30% of the weights.
    const auto [min_weight, max_weight] = std::minmax({weights[0], weights[1], weights[2]});
    for (int link = 0; link < (max_weight < 3 * min_weight ? 9 : kLinkCount); ++link) {
      const Cable::LinkResponse response =
          cable.get_link_response(std::abs(dot3(kLinkOffsets[link], slowness)));
      resistances[link] = response.resistance;
      slopes[link] = response.slope;
      for (int axis = 0; axis < 3; ++axis)
        resistances[kLinkCount + axis] += rays[axis][link] * response.resistance;
    }
  }

  /// Updates `target` and `weight` for the next iteration from the current solution `links`.
  void update_target_and_weight(const LinkValues& links, double mixing_loss, double max_transverse_excess) {
    double sum = 0, first_moment = 0, second_moment = 0;
    for (int link = 0; link < kLinkCount; ++link) {
      const double contribution = links[link] * resistances[link];
      sum += contribution;
      first_moment += contribution * slopes[link];
      second_moment += contribution * slopes[link] * slopes[link];
    }
    const double mean = first_moment / sum;
    target = 1 + std::clamp(mixing_loss * (second_moment / sum - mean * mean), 0.0, 0.3);
    // A front from a point source is limited by its slowest directions and gains little from the fastest. A
    // velocity deficit is therefore weighted more than an excess, up to a limit.
    const double velocity_excess = (sum - target) / first_moment;
    const double max_excess = alignment == FibreAlignment::kAlong ? 0.02 : max_transverse_excess;
    is_capped = is_capped || (alignment != FibreAlignment::kOblique && velocity_excess > max_excess);
    if (is_capped) target += max_excess * first_moment;
    weight = is_capped ? 600 : velocity_excess >= 0 ? 1 : alignment == FibreAlignment::kAlong ? 1200 : 30;
  }

  Unknowns resistances{};
  LinkValues slopes{};
  FibreAlignment alignment;
  double weight = 1, target = 1;
  bool is_capped = false;
};

Unknowns fit_plane_waves(const std::vector<PlaneWaveEquation>& waves) {
  NonnegativeFit fit;
  Unknowns column_norms_squared{};
  for (const PlaneWaveEquation& wave : waves) {
    fit.add_equation(wave.resistances, wave.target, wave.weight);
    for (std::size_t i = 0; i < column_norms_squared.size(); ++i)
      column_norms_squared[i] += wave.resistances[i] * wave.resistances[i];
  }
  // Regularisation: among equally good fits, short links are preferred.
  for (int i = 0; i < NonnegativeFit::kUnknownCount; ++i)
    fit.add_penalty(i, 1e-12 + column_norms_squared[i] * (i < 3 ? 0.001 : i < 9 ? 0.004 : 0.01));
  Unknowns solution = fit.solve();
  // Rescales the solution, so that regularisation affects the stencil's shape but not its magnitude.
  double numerator = 0, denominator = 0;
  for (const PlaneWaveEquation& wave : waves) {
    const double sum = std::inner_product(solution.begin(), solution.end(), wave.resistances.begin(), 0.0);
    numerator += wave.weight * sum * wave.target;
    denominator += wave.weight * sum * sum;
  }
  for (double& value : solution) value *= numerator / denominator;
  return solution;
}

}  // namespace

Coupling make_uncorrected_coupling(const FibreFrame& frame, const Vector3& weights) {
  const double min_weight = *std::ranges::min_element(weights);
  Coupling coupling{{min_weight, min_weight, min_weight}};
  for (int axis = 0; axis < 3; ++axis)
    coupling.rays[axis] = scale_vector3(frame[axis], std::sqrt(weights[axis] - min_weight));
  return coupling;
}

Coupling fit_coupling(const FibreFrame& frame, const Vector3& weights, const Cable& cable,
                      bool prioritise_axial_velocities) {
  const auto [min_weight, max_weight] = std::minmax({weights[0], weights[1], weights[2]});
  if (!cable.is_conducting() || min_weight <= 0) return make_uncorrected_coupling(frame, weights);
  // Links without rays suffice for mild anisotropy, and give a monotone stencil that is cheap to build.
  std::array<LinkValues, 3> rays{};
  for (int axis = 0; axis < 3; ++axis) {
    if (max_weight > 4 * min_weight && weights[axis] > min_weight)
      rays[axis] = compute_ray_links(frame[axis]);
  }
  std::vector<PlaneWaveEquation> waves;
  for (const ProbeDirection& probe : get_probe_directions())
    waves.emplace_back(probe, frame, weights, rays, cable);

  // No 27-point stencil fits strong oblique anisotropy in all directions. Unless
  // `prioritise_axial_velocities` is set, some excess velocity across the fibres is allowed: a tenth of the
  // logarithm of the correction in that direction.
  const double lag_across_ms = 1 / (cable.get_speed_factor() * std::sqrt(min_weight));
  const double max_transverse_excess =
      std::clamp(-0.1 * std::log(min_weight * cable.get_link_response(lag_across_ms).resistance), 0.04,
                 prioritise_axial_velocities ? 0.04 : 0.14);

  Unknowns solution{};
  for (int iteration = 0; iteration < 6; ++iteration) {
    solution = fit_plane_waves(waves);
    LinkValues net_weights{};
    for (int link = 0; link < kLinkCount; ++link) {
      net_weights[link] = solution[link] + solution[kLinkCount] * rays[0][link] +
                          solution[kLinkCount + 1] * rays[1][link] + solution[kLinkCount + 2] * rays[2][link];
    }
    for (PlaneWaveEquation& wave : waves)
      wave.update_target_and_weight(net_weights, cable.get_mixing_loss(), max_transverse_excess);
  }
  Coupling coupling;
  std::copy_n(solution.begin(), kLinkCount, coupling.links.begin());
  for (int axis = 0; axis < 3; ++axis)
    coupling.rays[axis] = scale_vector3(frame[axis], std::sqrt(std::max(0.0, solution[kLinkCount + axis])));
  return coupling;
}

}  // namespace gheart
