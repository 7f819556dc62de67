#include "kernels/monodomain/fast_layer.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/core/memoization_cache.hpp"
#include "kernels/monodomain/monodomain.hpp"
#include "kernels/tissue/box.hpp"
#include "kernels/tissue/links.hpp"

namespace gheart {
namespace {

using LayerPoint = std::array<double, 3>;

/// A wall sample around the source of a front.
struct WallPatch {
  LayerPoint size_mm;
  /// Maps a grid position to its distance from the source along the surface, its depth and its phase.
  std::function<LayerPoint(const LayerPoint&)> get_radius_depth_phase;
  std::array<float, 3> normal;
};

/// A front reaches its steady velocity within a few multiples of this length.
double get_settling_length_mm(const FastLayer& layer) { return 5 * std::sqrt(layer.diffusivity); }

/// A radial slice through the source. Its phase is proportional to the radius, which models the axisymmetric
/// disc.
WallPatch make_slice_patch(const FastLayer& layer, double spacing_mm) {
  const double radius_mm = 6 * get_settling_length_mm(layer);
  const auto to_patch_coordinates = [=](const LayerPoint& position) {
    return LayerPoint{position[0], position[1],
                      std::max(position[0] - spacing_mm / 2, spacing_mm / 4) / radius_mm};
  };
  return {{radius_mm, layer.thickness_mm + 1.5, 0}, to_patch_coordinates, {0, 1, 0}};
}

/// A quarter of the disc, oblique to the grid like most of a heart wall.
WallPatch make_oblique_patch(const FastLayer& layer, double spacing_mm) {
  constexpr LayerPoint kFirstTangent{6 / 7.0, 2 / 7.0, -3 / 7.0}, kSecondTangent{-3 / 7.0, 6 / 7.0, -2 / 7.0},
      kNormal{2 / 7.0, 3 / 7.0, 6 / 7.0};
  const double radius_mm = 6 * get_settling_length_mm(layer),
               depth_mm = layer.thickness_mm + std::max(1.5, 3 * spacing_mm);
  const LayerPoint centre{radius_mm / 2, spacing_mm, 0.6 * radius_mm};
  const auto to_patch_coordinates = [=](const LayerPoint& position) {
    const LayerPoint offset{position[0] - centre[0], position[1] - centre[1], position[2] - centre[2]};
    const double first = dot3(offset, kFirstTangent), second = dot3(offset, kSecondTangent),
                 depth = dot3(offset, kNormal);
    const double radius = std::hypot(first, second);
    double phase = 1;
    for (const double inside_mm : {first, second, depth, depth_mm - depth, radius_mm - radius})
      phase *= std::clamp(inside_mm / spacing_mm + 0.5, 0.0, 1.0);
    return LayerPoint{radius, std::max(depth, 0.0), phase > 0.1 ? phase : 0};
  };
  const double side_mm = radius_mm + depth_mm + 2 * spacing_mm;
  return {{1.4 * side_mm, side_mm, 0.7 * side_mm + depth_mm},
          to_patch_coordinates,
          {2 / 7.0F, 3 / 7.0F, 6 / 7.0F}};
}

/// Returns the velocity along the surface in m/s, or NaN if propagation fails.
double measure_front_velocity(const Membrane& membrane, const FastLayer& layer, double gain,
                              const WallPatch& patch, double spacing_mm) {
  Tissue tissue = make_box_tissue(
      patch.size_mm, spacing_mm, {membrane}, [&](const LayerPoint& position, TissueCell& cell) {
        const auto [radius, depth, phase] = patch.get_radius_depth_phase(position);
        const double layer_fraction =
            1.0 * compute_fast_layer_level(layer.thickness_mm, depth, spacing_mm) / kFastLayerLevelCount;
        const auto mix_diffusivity = [&](double wall_diffusivity) {
          return static_cast<float>(std::lerp(wall_diffusivity, gain * layer.diffusivity, layer_fraction));
        };
        cell.phase *= static_cast<float>(phase);
        cell.fibre = patch.normal;
        cell.diffusivity_mm2_per_ms = {mix_diffusivity(layer.wall_transmural_diffusivity),
                                       mix_diffusivity(layer.wall_tangential_diffusivity),
                                       mix_diffusivity(layer.wall_tangential_diffusivity)};
        return phase > 0;
      });
  tissue.prioritise_axial_velocities = true;
  const auto select_annulus = [&](double inner_radius, double outer_radius, double depth_mm) {
    return select_slots(*tissue.grid, [&](const LayerPoint& position) {
      const auto [radius, depth, phase] = patch.get_radius_depth_phase(position);
      return radius >= inner_radius * get_settling_length_mm(layer) &&
             radius <= outer_radius * get_settling_length_mm(layer) && depth <= depth_mm;
    });
  };
  MonodomainSolver solver(tissue, {.device = Device::kCpu, .thread_count = 1});
  solver.add_stimulus({.slots = select_annulus(0, 1, INFINITY), .duration_ms = 2, .amplitude_a_per_f = 50});
  const std::vector<std::int64_t> sample_slots = select_annulus(2, 5, spacing_mm / 2);
  constexpr double kTimeoutMs = 100;
  double velocity = NAN;
  while (std::isnan(velocity) && solver.get_time_ms() < kTimeoutMs) {
    solver.advance_to(solver.get_time_ms() + 1);
    // The velocity is the reciprocal of the least-squares slope of activation time against radius.
    const std::vector<CellSample> cells = solver.sample_cells(sample_slots);
    double r = 0, t = 0, rr = 0, rt = 0;
    for (std::size_t i = 0; i < sample_slots.size(); ++i) {
      const double radius = patch.get_radius_depth_phase(tissue.grid->get_position_mm(sample_slots[i]))[0];
      r += radius, t += cells[i].activation_ms, rr += radius * radius, rt += radius * cells[i].activation_ms;
    }
    const auto count = static_cast<double>(sample_slots.size());
    velocity = (count * rr - r * r) / (count * rt - r * t);
  }
  return velocity;
}

/// Spatial extent of the layer's upstroke. With a spacing below half of it, the velocity error is about 1%.
double get_upstroke_length_mm(const FastLayer& layer) { return std::sqrt(layer.diffusivity); }

double compute_resolved_velocity(const Membrane& membrane, const FastLayer& layer) {
  static MemoizationCache<std::pair<Membrane, FastLayer>, double> cache(64);
  const double fine_mm = get_upstroke_length_mm(layer) / 4;
  return cache.get_or_compute({membrane, layer}, [&] {
    return measure_front_velocity(membrane, layer, 1, make_slice_patch(layer, fine_mm), fine_mm);
  });
}

double measure_correction(const Membrane& membrane, const FastLayer& layer, double spacing_mm) {
  if (spacing_mm < 0.45 * get_upstroke_length_mm(layer) ||
      layer.diffusivity <= layer.wall_tangential_diffusivity)
    return 1;
  const double target_velocity = compute_resolved_velocity(membrane, layer);
  constexpr double kMaxGain = 2;
  double gain = 1;
  for (int iteration = 0; iteration < 2; ++iteration) {
    const double ratio =
        target_velocity /
        measure_front_velocity(membrane, layer, gain, make_oblique_patch(layer, spacing_mm), spacing_mm);
    if (ratio > 0) gain = std::clamp(gain * ratio * ratio, 1.0, kMaxGain);
  }
  // Rounded so that CPUs with different SIMD widths get the same result.
  return std::round(gain * 50) / 50;
}

}  // namespace

int compute_fast_layer_level(double thickness_mm, double depth_mm, double spacing_mm) {
  const double layer_fraction = std::clamp((thickness_mm - depth_mm) / spacing_mm + 0.5, 0.0, 1.0);
  return static_cast<int>(std::lround(layer_fraction * kFastLayerLevelCount));
}

double compute_fast_layer_correction(const Membrane& membrane, const FastLayer& layer, double spacing_mm) {
  static MemoizationCache<std::tuple<Membrane, FastLayer, double>, double> cache(64);
  return cache.get_or_compute({membrane, layer, spacing_mm},
                              [&] { return measure_correction(membrane, layer, spacing_mm); });
}

double compute_loaded_layer_diffusivity(const Membrane& membrane, const FastLayer& layer) {
  const double velocity = layer.diffusivity > layer.wall_tangential_diffusivity
                              ? compute_resolved_velocity(membrane, layer)
                              : NAN;
  return velocity > 0 ? std::min(compute_diffusivity_for_velocity(membrane, velocity), layer.diffusivity)
                      : layer.diffusivity;
}

}  // namespace gheart
