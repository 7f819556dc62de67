#pragma once

#include <array>
#include <random>

#include "kernels/cells/pacing.hpp"
#include "kernels/monodomain/niederer.hpp"
#include "kernels/tissue/velocity_fit.hpp"

// Experiments and measurements shared by the kernel tests.
namespace gheart::testing {

using niederer::Point;
using NiedererTimes = std::array<double, 9>;

/// Activation times in ms at the slab's eight corners and its centre, extrapolated from the results of an
/// independent node-centred solver at dx = 0.1 and 0.05 mm.
inline constexpr NiedererTimes kConvergedNiedererTimes{1.2, 26.6, 31.6, 41.1, 8.3, 27.9, 32.8, 42.1, 19.5};

NiedererTimes measure_niederer_times(double spacing_mm, const SolverOptions& options);
/// The Niederer activation times with the slab and its fibres rotated to `frame`. Boundary voxels are binary
/// unless `use_volume_fractions` is set.
NiedererTimes measure_rotated_niederer_times(double spacing_mm, const FibreFrame& frame,
                                             bool use_volume_fractions);
double compute_max_difference(const NiedererTimes& a, const NiedererTimes& b);

FibreFrame draw_random_frame(std::mt19937& generator);

/// The velocity in m/s of a plane wave along `axis` of `frame`, with default solver options; 0 on conduction
/// block.
double measure_plane_wave_velocity(const Membrane& membrane, const FibreFrame& frame,
                                   const std::array<float, 3>& diffusivity, int axis, double spacing_mm,
                                   bool prioritise_axial_velocities = false);
/// The velocity in m/s in a cable with the uncorrected fixed-step scheme, and an activation delay of 0.03 ms
/// between neighbouring cells.
double measure_fine_cable_velocity(const Membrane& membrane, double diffusivity);

struct BeatMetrics {
  double rest_mv, peak_mv, apd90_ms;
};
/// The resting potential is sampled at 10 ms, and APD90 is measured from the maximum dV/dt.
BeatMetrics measure_beat(const CellTrace& trace);

/// A TP06 epicardial membrane with the named parameters multiplied by `factors`, pre-paced for ten beats.
Membrane make_scaled_membrane(std::initializer_list<std::pair<const char*, double>> factors,
                              double g_katp = 0);

}  // namespace gheart::testing
