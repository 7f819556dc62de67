#include "tests/kernels/measurements.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/monodomain/monodomain.hpp"
#include "kernels/tissue/box.hpp"
#include "tests/support/max_error.hpp"

namespace gheart::testing {
namespace {

constexpr std::array<Point, 9> kNiedererPoints{{{0, 0, 0},
                                                {0, 7, 0},
                                                {20, 0, 0},
                                                {20, 7, 0},
                                                {0, 0, 3},
                                                {0, 7, 3},
                                                {20, 0, 3},
                                                {20, 7, 3},
                                                {10, 3.5, 1.5}}};

Point subtract_points(const Point& a, const Point& b) { return {a[0] - b[0], a[1] - b[1], a[2] - b[2]}; }
Point to_frame_coordinates(const FibreFrame& frame, const Point& position) {
  return {dot3(frame[0], position), dot3(frame[1], position), dot3(frame[2], position)};
}

void align_fibres(TissueCell& cell, const FibreFrame& frame) {
  std::copy(frame[0].begin(), frame[0].end(), cell.fibre.begin());
  std::copy(frame[1].begin(), frame[1].end(), cell.sheet.begin());
}

/// Advances until every cell in `slots` has activated, or until `max_time_ms`.
std::vector<CellSample> advance_until_activated(Solver& solver, const std::vector<std::int64_t>& slots,
                                                double max_time_ms) {
  for (;;) {
    solver.advance_to(solver.get_time_ms() + 1);
    std::vector<CellSample> cells = solver.sample_cells(slots);
    if (solver.get_time_ms() >= max_time_ms ||
        std::ranges::all_of(cells, [](const CellSample& cell) { return cell.activation_ms >= 0; }))
      return cells;
  }
}

template <class Transform>
NiedererTimes measure_slab_times(const Tissue& tissue, const SolverOptions& options,
                                 const Transform& to_slab_coordinates) {
  const BrickGrid& grid = *tissue.grid;
  MonodomainSolver solver(tissue, options);
  Stimulus stimulus = niederer::make_corner_stimulus(grid);
  stimulus.slots = select_slots(grid, [&](const Point& position) {
    const Point local = to_slab_coordinates(position);
    return std::max({local[0], local[1], local[2]}) < 1.5 + 1e-6;
  });
  solver.add_stimulus(stimulus);
  const std::vector<std::int64_t> tissue_slots = select_slots(grid, [](const Point&) { return true; });
  std::vector<std::int64_t> nearest_slots;
  for (const Point& point : kNiedererPoints) {
    const auto compute_distance = [&](std::int64_t slot) {
      const Point offset = subtract_points(to_slab_coordinates(grid.get_position_mm(slot)), point);
      return dot3(offset, offset);
    };
    nearest_slots.push_back(*std::min_element(tissue_slots.begin(), tissue_slots.end(), [&](auto a, auto b) {
      return compute_distance(a) < compute_distance(b);
    }));
  }
  const std::vector<CellSample> cells = advance_until_activated(solver, nearest_slots, 200);
  NiedererTimes times{};
  std::transform(cells.begin(), cells.end(), times.begin(),
                 [](const CellSample& cell) { return cell.activation_ms; });
  return times;
}

/// The reciprocal of the least-squares slope of activation time against distance.
template <class Distance>
double fit_velocity(Solver& solver, const BrickGrid& grid, const std::vector<std::int64_t>& slots,
                    const Distance& compute_distance, double max_time_ms) {
  const std::vector<CellSample> cells = advance_until_activated(solver, slots, max_time_ms);
  double sx = 0, st = 0, sxx = 0, sxt = 0;
  for (std::size_t i = 0; i < slots.size(); ++i) {
    const double x = compute_distance(grid.get_position_mm(slots[i])), t = cells[i].activation_ms;
    sx += x, st += t, sxx += x * x, sxt += x * t;
  }
  const auto count = static_cast<double>(slots.size());
  return std::isnan(st) ? 0 : (count * sxx - sx * sx) / (count * sxt - sx * st);
}

}  // namespace

NiedererTimes measure_niederer_times(double spacing_mm, const SolverOptions& options) {
  return measure_slab_times(niederer::make_slab(spacing_mm), options,
                            [](const Point& position) { return position; });
}

NiedererTimes measure_rotated_niederer_times(double spacing_mm, const FibreFrame& frame,
                                             bool use_volume_fractions) {
  Point corner{1, 1, 1}, size{2, 2, 2};
  for (int i = 0; i < 9; ++i) {
    const double edge = niederer::kSizeMm[i / 3] * frame[i / 3][i % 3];
    corner[i % 3] -= std::min(edge, 0.0);
    size[i % 3] += std::abs(edge);
  }
  const auto to_local_coordinates = [=](const Point& position) {
    return to_frame_coordinates(frame, subtract_points(position, corner));
  };
  const Tissue tissue = make_box_tissue(
      size, spacing_mm, {get_cell_model("tp06").make_default_membrane(CellType::kEpi)},
      [=](const Point& position, TissueCell& cell) {
        const Point local = to_local_coordinates(position);
        for (int axis = 0; axis < 3; ++axis) {
          const double depth = std::min(local[axis], niederer::kSizeMm[axis] - local[axis]) / spacing_mm;
          cell.phase *= use_volume_fractions ? static_cast<float>(std::clamp(depth + 0.5, 0.0, 1.0))
                        : depth >= 0         ? 1.0F
                                             : 0.0F;
        }
        align_fibres(cell, frame);
        cell.diffusivity_mm2_per_ms = niederer::kDiffusivity;
        return cell.phase > 0.1;
      });
  return measure_slab_times(tissue, {}, to_local_coordinates);
}

double compute_max_difference(const NiedererTimes& a, const NiedererTimes& b) {
  double max_difference = 0;
  for (int i = 0; i < 9; ++i) update_max_error(max_difference, a[i] - b[i]);
  return max_difference;
}

FibreFrame draw_random_frame(std::mt19937& generator) {
  const auto normalise_vector = [](Point vector) {
    const double length = std::sqrt(dot3(vector, vector));
    return Point{vector[0] / length, vector[1] / length, vector[2] / length};
  };
  const auto draw_unit_vector = [&] {
    for (;;) {
      Point vector{};
      for (double& component : vector) component = static_cast<double>(generator()) / 0x1p31 - 1;
      if (dot3(vector, vector) < 1) return normalise_vector(vector);
    }
  };
  const Point fibre = draw_unit_vector(), sheet = normalise_vector(cross3(fibre, draw_unit_vector()));
  return {fibre, sheet, cross3(fibre, sheet)};
}

double measure_plane_wave_velocity(const Membrane& membrane, const FibreFrame& frame,
                                   const std::array<float, 3>& diffusivity, int axis, double spacing_mm,
                                   bool prioritise_axial_velocities) {
  // A cylinder along the propagation direction, long enough for a steady wave and wide enough that boundary
  // effects on its axis are negligible.
  const double length_scale_mm = std::max(4 * spacing_mm, 5 * std::sqrt(double{diffusivity[axis]})),
               length_mm = 5 * length_scale_mm;
  const double radius_mm = std::max(7 * spacing_mm, 1.2 * length_scale_mm),
               half_extent_mm = length_mm / 2 + radius_mm;
  const auto to_local_coordinates = [=](const Point& position) {
    const Point local = to_frame_coordinates(
        frame, subtract_points(position, {half_extent_mm, half_extent_mm, half_extent_mm}));
    return std::array{local[axis] + length_mm / 2, std::hypot(local[(axis + 1) % 3], local[(axis + 2) % 3])};
  };
  Tissue tissue = make_box_tissue(
      {2 * half_extent_mm, 2 * half_extent_mm, 2 * half_extent_mm}, spacing_mm, {membrane},
      [=](const Point& position, TissueCell& cell) {
        const auto [axial_mm, radial_mm] = to_local_coordinates(position);
        align_fibres(cell, frame);
        cell.diffusivity_mm2_per_ms = diffusivity;
        cell.phase = static_cast<float>(std::min(1.0, (radius_mm - radial_mm) / spacing_mm + 0.5));
        return axial_mm >= 0 && axial_mm <= length_mm && cell.phase > 0.1;
      });
  tissue.prioritise_axial_velocities = prioritise_axial_velocities;
  MonodomainSolver solver(tissue, {});
  solver.add_stimulus({select_slots(*tissue.grid,
                                    [&](const Point& position) {
                                      return to_local_coordinates(position)[0] < 0.7 * length_scale_mm;
                                    }),
                       0, 2, 50});
  const auto sampled_slots = select_slots(*tissue.grid, [&](const Point& position) {
    const auto [axial_mm, radial_mm] = to_local_coordinates(position);
    return axial_mm > 2 * length_scale_mm && axial_mm < 4.2 * length_scale_mm && radial_mm < radius_mm / 3;
  });
  return fit_velocity(
      solver, *tissue.grid, sampled_slots,
      [&](const Point& position) { return to_local_coordinates(position)[0]; }, 60 * length_mm + 50);
}

double measure_fine_cable_velocity(const Membrane& membrane, double diffusivity) {
  const double scale_mm = std::sqrt(diffusivity);
  const Tissue tissue = make_box_tissue({20 * scale_mm, 0, 0}, 0.06 * scale_mm, {membrane},
                                        [=](const Point&, TissueCell& cell) {
                                          cell.diffusivity_mm2_per_ms.fill(static_cast<float>(diffusivity));
                                          return true;
                                        });
  MonodomainSolver solver(tissue,
                          {.dt_ms = 0.001, .multirate = false, .correct_velocity = false, .thread_count = 1});
  solver.add_stimulus(
      {select_slots(*tissue.grid, [&](const Point& position) { return position[0] < 3 * scale_mm; }), 0, 2,
       50});
  const auto sampled_slots = select_slots(*tissue.grid, [&](const Point& position) {
    return position[0] > 10 * scale_mm && position[0] < 16 * scale_mm;
  });
  return fit_velocity(
      solver, *tissue.grid, sampled_slots, [](const Point& position) { return position[0]; }, 100);
}

BeatMetrics measure_beat(const CellTrace& trace) {
  const std::vector<double>& v = trace.voltage_mv;
  BeatMetrics beat{v[std::lround(10 / trace.dt_ms)], *std::ranges::max_element(v), 0};
  std::size_t upstroke_index = 1;
  for (std::size_t i = 1; i < v.size(); ++i) {
    if (v[i] - v[i - 1] > v[upstroke_index] - v[upstroke_index - 1]) upstroke_index = i;
  }
  const double threshold_mv = beat.rest_mv + 0.1 * (beat.peak_mv - beat.rest_mv);
  for (std::size_t i = 1; i < v.size(); ++i) {
    if (v[i - 1] > threshold_mv && v[i] <= threshold_mv)
      beat.apd90_ms =
          (static_cast<double>(i - upstroke_index) + 0.5 - (threshold_mv - v[i]) / (v[i - 1] - v[i])) *
          trace.dt_ms;
  }
  return beat;
}

Membrane make_scaled_membrane(std::initializer_list<std::pair<const char*, double>> factors, double g_katp) {
  Membrane cell = get_cell_model("tp06").make_default_membrane(CellType::kEpi);
  for (const auto& [name, factor] : factors) *cell.find_parameter(name) *= factor;
  *cell.find_parameter("g_katp") = g_katp;
  prepace_membranes({&cell, 1}, {.beat_count = 10});
  return cell;
}

}  // namespace gheart::testing
