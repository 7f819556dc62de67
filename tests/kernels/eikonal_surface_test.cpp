#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

#include "kernels/core/error.hpp"
#include "kernels/eikonal/surface.hpp"
#include "tests/kernels/devices.hpp"
#include "tests/support/max_error.hpp"

namespace gheart::testing {
namespace {

using eikonal::Surface;

/// Rows of vertices, with odd rows offset by half a column. If the column spacing is large relative to the
/// row spacing, every triangle is obtuse.
Surface make_staggered_mesh(int column_count, int row_count, bool is_periodic,
                            const std::function<Vector3(double u, double v)>& map_to_position) {
  Surface surface;
  for (int row = 0; row <= row_count; ++row) {
    for (int column = 0; column < column_count; ++column) {
      surface.points_mm.push_back(
          map_to_position((column + 0.5 * (row % 2)) / column_count, static_cast<double>(row) / row_count));
      if (row == row_count || (!is_periodic && column + 1 == column_count)) continue;
      const int a = row * column_count + column, b = row * column_count + (column + 1) % column_count,
                c = a + column_count, d = b + column_count;
      surface.triangles.push_back(row % 2 == 0 ? std::array{a, b, c} : std::array{a, b, d});
      surface.triangles.push_back(row % 2 == 0 ? std::array{b, c, d} : std::array{a, c, d});
    }
  }
  return surface;
}

double compute_obtuse_fraction(const Surface& surface) {
  const auto is_obtuse = [&](const std::array<std::int32_t, 3>& corners) {
    for (int k = 0; k < 3; ++k) {
      const Vector3 &position = surface.points_mm[corners[k]], &a = surface.points_mm[corners[(k + 1) % 3]],
                    &b = surface.points_mm[corners[(k + 2) % 3]];
      if (dot3(a, b) - dot3(position, a) - dot3(position, b) + dot3(position, position) < 0) return true;
    }
    return false;
  };
  return static_cast<double>(std::ranges::count_if(surface.triangles, is_obtuse)) /
         static_cast<double>(surface.triangles.size());
}

double compute_max_surface_error(
    const Surface& surface, Device device, std::int32_t source, double min_time_ms,
    const std::function<double(const Vector3& source_position, const Vector3& position)>& compute_exact_ms) {
  const std::vector<float> times_ms =
      eikonal::SurfaceEikonal(surface, device, 1).solve_arrival_times({&source, 1});
  double max_error = 0;
  int compared_count = 0;
  for (std::size_t vertex = 0; vertex < times_ms.size(); ++vertex) {
    const double exact_ms = compute_exact_ms(surface.points_mm[source], surface.points_mm[vertex]);
    if (exact_ms <= min_time_ms) continue;
    update_max_error(max_error, times_ms[vertex] / exact_ms - 1);
    ++compared_count;
  }
  REQUIRE(compared_count > 0);
  return max_error;
}

void check_sphere_geodesics(Device device) {
  CAPTURE(device);
  constexpr double kPi = std::numbers::pi;
  std::vector<double> errors;
  for (const int column_count : {24, 48, 96}) {
    std::mt19937 generator(column_count);
    std::uniform_real_distribution<double> jitter(-0.2 / column_count, 0.2 / column_count);
    const Surface sphere = make_staggered_mesh(column_count, 3 * column_count, true, [&](double u, double v) {
      const double azimuth = 2 * kPi * (u + jitter(generator)), ring_radius = std::sin(kPi * v);
      return Vector3{ring_radius * std::cos(azimuth), ring_radius * std::sin(azimuth), std::cos(kPi * v)};
    });
    CHECK(compute_obtuse_fraction(sphere) > 0.7);
    errors.push_back(compute_max_surface_error(sphere, device, column_count * column_count, 0.5,
                                               [](const Vector3& source_position, const Vector3& position) {
                                                 return std::acos(
                                                     std::clamp(dot3(source_position, position), -1.0, 1.0));
                                               }));
    MESSAGE(sphere.triangles.size(), " triangles: ", 100 * errors.back(), "%");
  }
  CHECK(errors[0] < 0.03);
  CHECK(errors[1] < 0.7 * errors[0]);
  CHECK(errors[2] < 0.7 * errors[1]);
}

TEST_CASE("eikonal times on a sphere of obtuse triangles converge to geodesic distances") {
  check_sphere_geodesics(Device::kCpu);
}

TEST_CASE("eikonal times on the GPU converge to geodesic distances on a sphere" *
          doctest::test_suite("gpu")) {
  check_sphere_geodesics(require_gpu());
}

void check_cylindrical_sheet(Device device) {
  CAPTURE(device);
  for (const double angle : {0.0, 0.4, 1.1, 1.6, 2.5}) {
    // A cylinder of radius 40 mm, which is isometric to the flat sheet.
    Surface sheet = make_staggered_mesh(40, 120, false, [](double u, double v) {
      return Vector3{60 * u, 40 * std::sin(1.5 * v), 40 * std::cos(1.5 * v)};
    });
    sheet.along_m_per_s = 0.9;
    sheet.across_m_per_s = 0.3;
    for (const auto& corners : sheet.triangles) {
      const Vector3& position = sheet.points_mm[corners[0]];
      sheet.fibres.push_back(
          {40 * std::cos(angle), position[2] * std::sin(angle), -position[1] * std::sin(angle)});
    }
    CHECK(compute_max_surface_error(
              sheet, device, 60 * 40 + 20, 20, [&](const Vector3& source_position, const Vector3& position) {
                const double x = position[0] - source_position[0],
                             y = 40 * (std::atan2(position[1], position[2]) -
                                       std::atan2(source_position[1], source_position[2]));
                return std::hypot((x * std::cos(angle) + y * std::sin(angle)) / 0.9,
                                  (y * std::cos(angle) - x * std::sin(angle)) / 0.3);
              }) < 0.03);
  }
}

TEST_CASE("eikonal times on an anisotropic cylindrical sheet match the elliptical solution") {
  check_cylindrical_sheet(Device::kCpu);
}

TEST_CASE("eikonal times on the GPU match the elliptical solution on a cylindrical sheet" *
          doctest::test_suite("gpu")) {
  check_cylindrical_sheet(require_gpu());
}

TEST_CASE("an invalid surface is rejected, and a disconnected component has infinite eikonal times") {
  const Surface valid_surface{{{0, 0, 0}, {3, 0, 0}, {0, 4, 0}, {0, 0, 0}, {9, 9, 9}, {9, 8, 9}, {8, 9, 9}},
                              {{0, 1, 2}, {0, 1, 1}, {0, 3, 2}, {4, 5, 6}}};
  const std::vector<float> times_ms =
      eikonal::SurfaceEikonal(valid_surface, Device::kCpu, 1).solve_arrival_times(std::array{0});
  CHECK(times_ms == std::vector<float>{0, 3, 4, 0, INFINITY, INFINITY, INFINITY});
  const auto check_rejection = [&](const char* message,
                                   const std::function<void(Surface&)>& corrupt_surface) {
    Surface surface = valid_surface;
    corrupt_surface(surface);
    CHECK_THROWS_WITH_AS(eikonal::SurfaceEikonal(surface, Device::kCpu, 1), message, InputError);
  };
  check_rejection("the surface has no triangles", [](Surface& s) { s.triangles.clear(); });
  check_rejection("invalid surface: point 2 is not finite", [](Surface& s) { s.points_mm[2][1] = NAN; });
  check_rejection("invalid surface: triangle 1 has a vertex index out of range",
                  [](Surface& s) { s.triangles[1][0] = 7; });
  check_rejection("invalid surface: the fibre of triangle 0 is zero or not finite",
                  [](Surface& s) { s.fibres.resize(4); });
}

}  // namespace
}  // namespace gheart::testing
