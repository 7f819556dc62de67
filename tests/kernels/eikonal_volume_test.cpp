#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <utility>

#include "kernels/eikonal/self_check.hpp"
#include "kernels/eikonal/volume.hpp"
#include "kernels/tissue/box.hpp"
#include "kernels/tissue/links.hpp"
#include "tests/kernels/devices.hpp"
#include "tests/support/max_error.hpp"

namespace gheart::testing {
namespace {

using eikonal::kInfiniteTime;
using RegionPredicate = std::function<bool(const Vector3&)>;

/// The tissue's diffusivities are interpreted as squared velocities.
std::vector<float> compute_arrival_times(const Tissue& tissue, const RegionPredicate& source,
                                         Device device = Device::kCpu, int thread_count = 1) {
  eikonal::VolumeEikonal solver(tissue, std::array{1.0}, device, thread_count);
  const std::vector<std::int64_t> slots = select_slots(*tissue.grid, source);
  std::vector<float> times_ms(tissue.grid->get_slot_count(), kInfiniteTime);
  for (const std::int64_t slot : slots) times_ms[slot] = 0;
  solver.solve_arrival_times(times_ms, -solver.estimate_head_start_ms(slots));
  return times_ms;
}

double compute_norm(const Vector3& vector) { return std::sqrt(dot3(vector, vector)); }
Vector3 subtract_vectors(const Vector3& left, const Vector3& right) {
  return {left[0] - right[0], left[1] - right[1], left[2] - right[2]};
}
RegionPredicate make_ball_region(const Vector3& centre, double radius) {
  return [=](const Vector3& position) {
    return compute_norm(subtract_vectors(position, centre)) <= radius + 1e-9;
  };
}

Vector3 draw_random_direction(std::mt19937& generator) {
  std::normal_distribution<double> normal;
  const Vector3 vector{normal(generator), normal(generator), normal(generator)};
  return {vector[0] / compute_norm(vector), vector[1] / compute_norm(vector),
          vector[2] / compute_norm(vector)};
}

Tissue make_uniform_tissue(const Vector3& size_mm, double spacing_mm, const Vector3& fibre,
                           float velocity_ratio) {
  return make_box_tissue(size_mm, spacing_mm, {Membrane{}}, [=](const Vector3& /*at*/, TissueCell& cell) {
    std::ranges::copy(fibre, cell.fibre.begin());
    cell.diffusivity_mm2_per_ms = {velocity_ratio * velocity_ratio, 1, 1};
    return true;
  });
}

/// The maximum relative error over the cells where `compute_exact_ms` is not NaN.
double compute_max_relative_error(const BrickGrid& grid, const std::vector<float>& times_ms,
                                  const std::function<double(const Vector3&)>& compute_exact_ms) {
  double max_error = 0;
  int compared_count = 0;
  for (std::int64_t slot = 0; slot < grid.get_slot_count(); ++slot) {
    const double exact_ms = grid.is_tissue(slot) ? compute_exact_ms(grid.get_position_mm(slot)) : NAN;
    if (std::isnan(exact_ms)) continue;
    ++compared_count;
    update_max_error(max_error, times_ms[slot] / exact_ms - 1);
  }
  REQUIRE(compared_count > 10);
  return max_error;
}

double compute_ellipsoid_error(const Vector3& fibre, float velocity_ratio, double radius) {
  const Vector3 centre{26, 26, 26};
  const Tissue tissue = make_uniform_tissue({52, 52, 52}, 1, fibre, velocity_ratio);
  std::vector<Vector3> sources;
  for (const std::int64_t slot : select_slots(*tissue.grid, make_ball_region(centre, radius)))
    sources.push_back(tissue.grid->get_position_mm(slot));
  return compute_max_relative_error(
      *tissue.grid, compute_arrival_times(tissue, make_ball_region(centre, radius)),
      [&](const Vector3& position) {
        const double source_distance = compute_norm(subtract_vectors(position, centre)) - radius;
        if (source_distance < 20 || (radius > 0 && source_distance > 23)) return double{NAN};
        double min_squared_time = INFINITY;
        for (const Vector3& source : sources) {
          const Vector3 displacement = subtract_vectors(position, source);
          min_squared_time = std::min(min_squared_time, dot3(displacement, displacement) -
                                                            std::pow(dot3(displacement, fibre), 2) *
                                                                (1 - 1 / (velocity_ratio * velocity_ratio)));
        }
        return std::sqrt(min_squared_time);
      });
}

/// Patches of scar and of random fibre directions and velocities, with some links cut.
Tissue make_heterogeneous_tissue(unsigned seed, const Vector3& size_mm) {
  return make_box_tissue(size_mm, 1, {Membrane{}}, [=](const Vector3& position, TissueCell& cell) {
    std::minstd_rand generator(seed +
                               7919 * static_cast<unsigned>(int(position[0] / 5) + 31 * int(position[1] / 3) +
                                                            977 * int(position[2] / 4)));
    generator.discard(2);
    const float angle = std::uniform_real_distribution<float>(0, 6.3F)(generator), speed = 1 + angle / 4;
    cell.fibre = {0.8F * std::cos(angle), 0.8F * std::sin(angle), 0.6F};
    cell.diffusivity_mm2_per_ms = {5 * speed, speed, speed};
    if (position[0] > 4 && generator() % 5 == 0) cell.diffusivity_mm2_per_ms = {};
    if (generator() % 7 == 0) cell.cut_links = static_cast<std::uint16_t>(generator() & 0x1fff);
    return true;
  });
}

TEST_CASE("eikonal times match the ellipsoidal solution at any fibre angle") {
  std::mt19937 generator(10);
  for (const float velocity_ratio : {1.0F, 1.625F, 2.75F, 4.0F}) {
    for (int trial = 0; trial < (velocity_ratio == 1 ? 1 : 3); ++trial) {
      const Vector3 fibre = draw_random_direction(generator);
      const double point_source_error = compute_ellipsoid_error(fibre, velocity_ratio, 0);
      const double ball_source_error = compute_ellipsoid_error(fibre, velocity_ratio, 2);
      MESSAGE("velocities ", velocity_ratio, " to 1: ", 100 * point_source_error, "% from a point, ",
              100 * ball_source_error, "% from a ball");
      CHECK(point_source_error < 0.01);
      // With stronger anisotropy a small ball acts as a disc source, whose front is neither planar nor
      // spherical.
      CHECK(ball_source_error < (velocity_ratio < 3 ? 0.03 : 0.05));
    }
  }
}

TEST_CASE("eikonal times converge in a linear velocity gradient") {
  // With a velocity of 1 + g z the rays are circles, and T = acosh(1 + g^2 r^2 / (2 v v0)) / g.
  constexpr double kGradient = 0.1;
  const Vector3 source{0, 0, 0};
  std::vector<double> errors;
  for (const double spacing_mm : {1.0, 0.5, 0.25}) {
    const Tissue tissue = make_box_tissue(
        {16, 10, 12}, spacing_mm, {Membrane{}}, [](const Vector3& position, TissueCell& cell) {
          cell.diffusivity_mm2_per_ms.fill(static_cast<float>(std::pow(1 + kGradient * position[2], 2)));
          return true;
        });
    errors.push_back(compute_max_relative_error(
        *tissue.grid, compute_arrival_times(tissue, make_ball_region(source, 0)),
        [&](const Vector3& position) {
          const double curvature_term =
              kGradient * kGradient * dot3(position, position) / (2 * (1 + kGradient * position[2]));
          return compute_norm(position) < 10 || position[2] > 9 ? NAN
                                                                : std::acosh(1 + curvature_term) / kGradient;
        }));
    MESSAGE(spacing_mm, " mm: ", 100 * errors.back(), "%");
  }
  CHECK(errors[1] < 0.6 * errors[0]);
  CHECK(errors[2] < 0.6 * errors[1]);
  CHECK(errors[2] < 0.015);
}

TEST_CASE("an eikonal plane wave in a sheet with oblique fibres has the analytical velocity") {
  const Vector3 fibre{std::cos(0.5), std::sin(0.5), 0};
  const Tissue tissue = make_uniform_tissue({30, 160, 0}, 1, fibre, 2.75F);
  const double speed = std::sqrt(1 + (2.75 * 2.75 - 1) * fibre[0] * fibre[0]);
  CHECK(compute_max_relative_error(
            *tissue.grid,
            compute_arrival_times(tissue, [](const Vector3& position) { return position[0] == 0; }),
            [&](const Vector3& position) {
              return position[0] >= 20 && position[1] > 60 ? position[0] / speed : NAN;
            }) < 0.01);
}

TEST_CASE("an eikonal front propagates around scar, and is blocked by cut links") {
  const auto make_barrier_tissue = [](double top_mm, bool use_cut_links) {
    return make_box_tissue({60, 60, 0}, 1, {Membrane{}}, [=](const Vector3& position, TissueCell& cell) {
      const bool is_barrier = position[0] == 30 && position[1] < top_mm;
      cell.diffusivity_mm2_per_ms.fill(is_barrier && !use_cut_links ? 0 : 1);
      for (int link = 0; link < kLinkCount && use_cut_links && position[1] < top_mm; ++link)
        if ((position[0] < 30.5) != (position[0] + kLinkOffsets[link][0] < 30.5))
          cell.cut_links |= 1U << link;
      return true;
    });
  };
  for (const bool use_cut_links : {false, true}) {
    const Tissue partial_barrier = make_barrier_tissue(40, use_cut_links),
                 full_barrier = make_barrier_tissue(99, use_cut_links);
    const Vector3 source{10, 10, 0}, corner{30, 40, 0};
    CHECK(compute_max_relative_error(*partial_barrier.grid,
                                     compute_arrival_times(partial_barrier, make_ball_region(source, 0)),
                                     [&](const Vector3& position) {
                                       return position[0] > 32 && position[1] < 30
                                                  ? compute_norm(subtract_vectors(corner, source)) +
                                                        compute_norm(subtract_vectors(position, corner))
                                                  : NAN;
                                     }) < 0.03);
    const std::vector<float> times_ms = compute_arrival_times(full_barrier, make_ball_region(source, 0));
    CHECK(std::ranges::count_if(times_ms, [](float ms) { return ms < kInfiniteTime; }) ==
          (use_cut_links ? 31 : 30) * 61);
  }
}

TEST_CASE("eikonal times are bounded by the grid's shortest paths, and finite in the same cells") {
  for (unsigned seed = 1; seed <= 5; ++seed) {
    const Tissue tissue = make_heterogeneous_tissue(seed, {17, 12, 9});
    const BrickGrid& grid = *tissue.grid;
    std::vector<TissueCell> cells(grid.get_slot_count());
    for (std::int64_t brick = 0; brick < grid.get_brick_count(); ++brick)
      tissue.fill_brick_cells(brick,
                              std::span<TissueCell, kBrickCells>(&cells[brick * kBrickCells], kBrickCells));
    std::vector<double> shortest_path_ms(grid.get_slot_count(), INFINITY);
    shortest_path_ms[0] = 0;
    for (bool changed = true; std::exchange(changed, false);) {
      for (const std::int64_t slot : select_slots(grid, [](const Vector3&) { return true; })) {
        for (int direction = 0; direction < kDirectionCount; ++direction) {
          const Index3 step = get_direction_offset(direction), position = grid.get_point(slot);
          const std::int64_t other =
              grid.find_cell({position[0] + step[0], position[1] + step[1], position[2] + step[2]});
          if (other < 0 || (cells[direction % 2 == 0 ? slot : other].cut_links >> direction / 2 & 1) != 0)
            continue;
          const double squared_length = dot3(step, step) - 0.8 * std::pow(dot3(step, cells[slot].fibre), 2);
          const double time_ms =
              shortest_path_ms[other] + std::sqrt(squared_length / cells[slot].diffusivity_mm2_per_ms[1]);
          changed |= time_ms < shortest_path_ms[slot];
          shortest_path_ms[slot] = std::min(shortest_path_ms[slot], time_ms);
        }
      }
    }
    const std::vector<float> times_ms = compute_arrival_times(tissue, make_ball_region({0, 0, 0}, 0));
    int violation_count = 0;
    for (std::int64_t slot = 0; slot < grid.get_slot_count(); ++slot)
      violation_count +=
          times_ms[slot] <= 1.002 * shortest_path_ms[slot] && times_ms[slot] >= 0.7 * shortest_path_ms[slot]
              ? 0
              : 1;
    CHECK(violation_count == 0);
  }
}

void check_eikonal_front(Device device) {
  CAPTURE(device);
  CHECK(eikonal::measure_closed_form_error(device) < eikonal::kMaxClosedFormError);
  const Tissue tissue = make_heterogeneous_tissue(8, {24, 20, 10});
  const std::vector<float> expected_ms = compute_arrival_times(tissue, make_ball_region({0, 0, 0}, 2));
  REQUIRE(
      std::ranges::any_of(expected_ms, [](float time_ms) { return time_ms > 0 && time_ms < kInfiniteTime; }));
  const std::vector<float> actual_ms = compute_arrival_times(tissue, make_ball_region({0, 0, 0}, 2), device);
  CHECK(std::ranges::equal(actual_ms, expected_ms,
                           [](float a, float b) { return a == b || std::abs(a / b - 1) < 0.01; }));
}

TEST_CASE("eikonal times agree across back ends and thread counts" * doctest::test_suite("simd")) {
  const Tissue large_tissue = make_heterogeneous_tissue(7, {63, 63, 35});
  CHECK(compute_arrival_times(large_tissue, make_ball_region({0, 0, 0}, 2), Device::kCpu, 1) ==
        compute_arrival_times(large_tissue, make_ball_region({0, 0, 0}, 2), Device::kCpu, 2));
  for (const Device device : kHostDevices) check_eikonal_front(device);
}

TEST_CASE("eikonal times on the GPU match the CPU" * doctest::test_suite("gpu")) {
  check_eikonal_front(require_gpu());
}

}  // namespace
}  // namespace gheart::testing
