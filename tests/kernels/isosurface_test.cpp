#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <random>
#include <set>
#include <vector>

#include "kernels/meshing/extractor.hpp"
#include "tests/kernels/devices.hpp"
#include "tests/support/max_error.hpp"

namespace gheart::meshing {
namespace {

using Point = std::array<double, 3>;

/// A volume that owns its values, sampled from a scalar field.
struct SampledVolume : Volume {
  SampledVolume(const Volume& grid, const std::function<double(Point)>& field) : Volume(grid) {
    for (int z = 0; z < dims[2]; ++z) {
      for (int y = 0; y < dims[1]; ++y) {
        for (int x = 0; x < dims[0]; ++x) {
          Point position = origin_mm;
          for (int k = 0; k < 3; ++k)
            position[k] += x * steps_mm[0][k] + y * steps_mm[1][k] + z * steps_mm[2][k];
          storage.push_back(static_cast<float>(field(position)));
        }
      }
    }
    values = storage;
  }
  SampledVolume(const SampledVolume&) = delete;

  std::vector<float> storage;
};

/// True if each edge is traversed once in each direction, and each vertex is referenced and has a unique
/// position.
bool is_watertight(const Mesh& mesh) {
  std::vector<std::pair<std::uint32_t, std::uint32_t>> edges, reversed_edges;
  std::vector<bool> is_referenced(mesh.positions_mm.size());
  for (const Triangle& triangle : mesh.triangles) {
    for (int k = 0; k < 3; ++k) {
      is_referenced.at(triangle[k]) = true;
      edges.emplace_back(triangle[k], triangle[(k + 1) % 3]);
      reversed_edges.emplace_back(triangle[(k + 1) % 3], triangle[k]);
    }
  }
  std::ranges::sort(edges);
  std::ranges::sort(reversed_edges);
  return edges == reversed_edges && std::ranges::adjacent_find(edges) == edges.end() &&
         std::count(is_referenced.begin(), is_referenced.end(), false) == 0 &&
         std::set(mesh.positions_mm.begin(), mesh.positions_mm.end()).size() == is_referenced.size();
}

/// 2 for a sphere, and 0 for a torus.
std::int64_t compute_euler_characteristic(const Mesh& mesh) {
  return std::ssize(mesh.positions_mm) - std::ssize(mesh.triangles) / 2;
}

double compute_radius(Point position) { return std::hypot(position[0], position[1], position[2]); }

Volume make_centred_volume(std::array<int, 3> dims,
                           const std::array<Point, 3>& steps_mm = Volume().steps_mm) {
  Volume grid{.dims = dims, .origin_mm = {0.13, -0.21, 0.37}, .steps_mm = steps_mm};
  for (int i = 0; i < 9; ++i) grid.origin_mm[i % 3] -= steps_mm[i / 3][i % 3] * (dims[i / 3] - 1) / 2;
  return grid;
}

doctest::Approx make_one_percent_approx(double value) {
  return doctest::Approx(value).epsilon(0.01).scale(0);
}

void check_sphere(Device device) {
  CAPTURE(device);
  constexpr double kRadius = 14;
  for (const std::array<Point, 3>& steps : {std::array<Point, 3>{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}},
                                            {{{-1, 0, 0}, {0, 1, 0}, {0, 0, 1}}},
                                            {{{0, 0.8, 0}, {0.8, 0, 0}, {0, 0, 1.3}}},
                                            {{{0.8, 0.6, 0}, {0.6, -0.8, 0.2}, {0.1, 0, 0.9}}}}) {
    const SampledVolume sphere(make_centred_volume({41, 43, 45}, steps), compute_radius);
    const Mesh mesh = IsosurfaceExtractor(sphere, device).extract({kRadius, true});
    CHECK(is_watertight(mesh));
    CHECK(compute_euler_characteristic(mesh) == 2);
    CHECK(measure_mesh(mesh).volume_mm3 ==
          make_one_percent_approx(4 * std::numbers::pi / 3 * std::pow(kRadius, 3)));
    CHECK(measure_mesh(mesh).area_mm2 == make_one_percent_approx(4 * std::numbers::pi * kRadius * kRadius));
    REQUIRE(mesh.normals.size() == mesh.positions_mm.size());
    double max_radius_error_mm = 0, max_normal_error = 0;
    for (std::size_t i = 0; i < mesh.normals.size(); ++i) {
      const auto [x, y, z] = mesh.positions_mm[i];
      testing::update_max_error(max_radius_error_mm, compute_radius({x, y, z}) - kRadius);
      for (int k = 0; k < 3; ++k)
        testing::update_max_error(max_normal_error, mesh.normals[i][k] - mesh.positions_mm[i][k] / kRadius);
    }
    CHECK(max_radius_error_mm < 0.02);
    CHECK(max_normal_error < 0.01);
  }
}

TEST_CASE("a sphere has the analytical volume, area and normals, also with mirrored and sheared axes") {
  check_sphere(Device::kCpu);
}

TEST_CASE("a sphere extracted on the GPU has the analytical volume, area and normals" *
          doctest::test_suite("gpu")) {
  check_sphere(testing::require_gpu());
}

TEST_CASE("a torus has the analytical volume, area and genus at several thresholds") {
  constexpr double kMajorRadius = 24, kPi = std::numbers::pi;
  const SampledVolume torus(make_centred_volume({76, 76, 28}), [](Point position) {
    return -std::hypot(std::hypot(position[0], position[1]) - kMajorRadius, position[2]);
  });
  IsosurfaceExtractor extractor(torus);
  for (const float minor_radius : {8.0F, 12.0F, 10.0F}) {
    const Mesh mesh = extractor.extract({-minor_radius});
    CHECK(is_watertight(mesh));
    CHECK(compute_euler_characteristic(mesh) == 0);
    CHECK(measure_mesh(mesh).volume_mm3 ==
          make_one_percent_approx(2 * kPi * kPi * kMajorRadius * minor_radius * minor_radius));
    CHECK(measure_mesh(mesh).area_mm2 ==
          make_one_percent_approx(4 * kPi * kPi * kMajorRadius * minor_radius));
  }
}

TEST_CASE("the mesh is capped at the volume boundary and by the occupancy field") {
  const SampledVolume filled_volume({.dims = {40, 33, 64}}, [](Point) { return 1; });
  const Mesh box = IsosurfaceExtractor(filled_volume).extract({0.5});
  CHECK(is_watertight(box));
  CHECK(measure_mesh(box).volume_mm3 == make_one_percent_approx(40 * 33 * 64));
  CHECK(std::ranges::min(box.positions_mm)[0] == -0.5F);
  CHECK(std::ranges::max(box.positions_mm)[0] == 39.5F);

  // The hemisphere z > 0.
  const SampledVolume ball(make_centred_volume({40, 40, 40}),
                           [](Point position) { return 0.5 + (16 - compute_radius(position)) / 4; });
  SampledVolume height(ball,
                       [](Point position) { return compute_radius(position) <= 16 ? position[2] : NAN; });
  height.occupancy = ball.values;
  const Mesh hemisphere = IsosurfaceExtractor(height).extract({0});
  CHECK(is_watertight(hemisphere));
  CHECK(measure_mesh(hemisphere).volume_mm3 ==
        make_one_percent_approx(2 * std::numbers::pi / 3 * std::pow(16, 3)));
  CHECK(std::ranges::all_of(hemisphere.positions_mm, [](Float3 position) {
    return std::abs(position[2]) < 0.01 ||
           std::abs(compute_radius({position[0], position[1], position[2]}) - 16) < 0.02;
  }));
}

TEST_CASE("all 256 marching-cubes cases are watertight and oriented outwards") {
  for (int pattern = 1; pattern < 256; ++pattern) {
    const SampledVolume cube({.dims = {2, 2, 2}}, [&](Point position) {
      return pattern >> static_cast<int>(position[0] + 2 * position[1] + 4 * position[2]) & 1;
    });
    const Mesh mesh = IsosurfaceExtractor(cube, Device::kCpu, 1).extract({0.5});
    CAPTURE(pattern);
    CHECK(is_watertight(mesh));
    CHECK(measure_mesh(mesh).volume_mm3 > 0);
  }
}

/// Counts by brute force the grid edges with exactly one endpoint inside the surface.
std::size_t count_crossed_edges(const Volume& volume, const Threshold& threshold) {
  const auto [nx, ny, nz] = volume.dims;
  const auto is_inside = [&, nx = nx, ny = ny, nz = nz](int x, int y, int z) {
    if (x < 0 || y < 0 || z < 0 || x >= nx || y >= ny || z >= nz) return false;
    const float value = volume.values[(z * ny + y) * nx + x];
    return threshold.encloses_below ? value <= threshold.value : value >= threshold.value;
  };
  std::size_t count = 0;
  for (int z = -1; z < nz; ++z)
    for (int y = -1; y < ny; ++y)
      for (int x = -1; x < nx; ++x)
        for (const bool is_neighbour_inside :
             {is_inside(x + 1, y, z), is_inside(x, y + 1, z), is_inside(x, y, z + 1)})
          count += is_neighbour_inside != is_inside(x, y, z);
  return count;
}

void check_random_fields(Device device) {
  CAPTURE(device);
  std::mt19937 generator(10);
  for (int trial = 0; trial < 40; ++trial) {
    const auto draw_dimension = [&] { return static_cast<int>(1 + generator() % 26); };
    // Rare outliers leave whole blocks uniformly inside or outside.
    const unsigned outlier_period = trial % 2 == 0 ? 1 : 300;
    const SampledVolume field(
        {.dims = {draw_dimension(), draw_dimension(), draw_dimension()}}, [&](Point) -> double {
          if (generator() % outlier_period != 0) return trial % 3 - 1;
          const std::array<double, 4> special_values{NAN, INFINITY, -INFINITY, 3e38};
          return trial >= 20 && generator() % 8 == 0 ? special_values[generator() % 4]
                                                     : static_cast<int>(generator() % 7) - 3;
        });
    const Threshold threshold{trial % 4 < 2 ? 0.0F : 0.3F, trial % 5 == 0};
    CAPTURE(trial);
    const Mesh mesh = IsosurfaceExtractor(field, Device::kCpu, 1).extract(threshold);
    CHECK(mesh.positions_mm.size() == count_crossed_edges(field, threshold));
    CHECK(is_watertight(mesh));
    CHECK(measure_mesh(mesh).volume_mm3 >= 0);
    CHECK(std::ranges::all_of(
        mesh.normals, [](Float3 n) { return std::abs(compute_radius({n[0], n[1], n[2]}) - 1) < 1e-4; }));
    IsosurfaceExtractor extractor(field, device, 3);
    extractor.extract({2});
    const Mesh device_mesh = extractor.extract(threshold);
    CHECK(std::ranges::equal(device_mesh.triangles, mesh.triangles));
    CHECK(std::ranges::equal(device_mesh.positions_mm, mesh.positions_mm, [](Float3 a, Float3 b) {
      return compute_radius({a[0] - b[0], a[1] - b[1], a[2] - b[2]}) < 1e-4;
    }));
  }
}

TEST_CASE("random fields with ties, NaNs and infinities give the same closed surface on every device") {
  for (const Device device : testing::kHostDevices) check_random_fields(device);
}

TEST_CASE("random fields give the same closed surface on the GPU" * doctest::test_suite("gpu")) {
  check_random_fields(testing::require_gpu());
}

TEST_CASE("an out-of-range threshold gives an empty mesh, and the triangle limit is enforced") {
  const SampledVolume ramp({.dims = {9, 9, 9}},
                           [](Point position) { return position[0] == 4 ? NAN : position[2] - 3; });
  IsosurfaceExtractor extractor(ramp);
  CHECK(extractor.get_value_range() == std::pair(-3.0F, 5.0F));
  CHECK(extractor.extract({5.5}).triangles.empty());
  CHECK(extractor.extract({-3.5, true}).triangles.empty());
  CHECK_THROWS_AS(extractor.extract({.value = 0, .max_triangle_count = 100}), TriangleLimitError);
  CHECK_THROWS_AS(extractor.extract({NAN}), InputError);
}

TEST_SUITE("full") {
  TEST_CASE("the pyramid of a 512^3 volume stays within 150 MiB when the surface crosses every block") {
    std::vector<float> isolated_voxels(std::size_t{1} << 27);
    for (std::size_t i = 0; i < isolated_voxels.size(); ++i) isolated_voxels[i] = (i & 07007007) == 0;
    IsosurfaceExtractor extractor({{512, 512, 512}, isolated_voxels});
    CHECK(extractor.extract({0.5}).triangles.size() == 8 * 64 * 64 * 64);
    CHECK(extractor.get_pyramid_bytes() <= 150 << 20);
  }

  TEST_CASE("a sphere in a 1024^3 grid has the analytical volume") {
    std::vector<float> squared_radii(std::size_t{1} << 30);
    const auto compute_squared_offset = [](std::size_t index) {
      return std::pow(static_cast<float>(index % 1024) - 511.5F, 2.0F);
    };
    for (std::size_t i = 0; i < squared_radii.size(); ++i)
      squared_radii[i] =
          compute_squared_offset(i) + compute_squared_offset(i >> 10) + compute_squared_offset(i >> 20);
    const Mesh mesh = IsosurfaceExtractor({{1024, 1024, 1024}, squared_radii}).extract({500 * 500, true});
    CHECK(compute_euler_characteristic(mesh) == 2);
    CHECK(measure_mesh(mesh).volume_mm3 ==
          doctest::Approx(4 * std::numbers::pi / 3 * 500 * 500 * 500).epsilon(1e-4));
  }
}

}  // namespace
}  // namespace gheart::meshing
