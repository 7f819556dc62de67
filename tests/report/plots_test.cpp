#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <sstream>

#include "server/recording/run.hpp"
#include "server/report/chart.hpp"
#include "server/report/sections.hpp"
#include "server/simulation/scenario.hpp"

namespace gheart::report {
namespace {

/// Parses SVG path data that contains only coordinate pairs.
std::vector<glm::dvec2> parse_path_points(std::string data) {
  std::ranges::replace(data, ',', ' ');
  std::ranges::replace(data, 'M', ' ');
  std::istringstream stream(data);
  std::vector<glm::dvec2> points;
  for (glm::dvec2 point; stream >> point.x >> point.y;) points.push_back(point);
  return points;
}

TEST_CASE("an axis covers its data range with 6 to 16 round tick intervals") {
  std::mt19937 generator(5);
  std::uniform_real_distribution<double> distribution(-1, 1);
  for (int trial = 0; trial < 500; ++trial) {
    const double span = std::pow(10.0, 5 * distribution(generator));
    const double low = 30 * span * distribution(generator);
    const Axis axis(low, low + span, 10);
    CHECK(axis.normalise_value(low) >= -1e-5);
    CHECK(axis.normalise_value(low + span) <= 1 + 1e-5);
    CHECK(axis.get_step_count() >= 6);
    CHECK(axis.get_step_count() <= 16);
  }
  CHECK(Axis(-85, -85, 6).get_step_count() == 1);
}

TEST_CASE("decimation of a long curve preserves a spike, and NaN values split the path") {
  Curve curve;
  for (int i = 0; i < 100000; ++i) {
    curve.x.push_back(i);
    curve.y.push_back(i == 54321 ? 7 : i / 10000 == 2 ? NAN : 0);
  }
  const std::string data = format_path_data(curve, {0, 0.001}, {0, 1}, 1);
  const auto points = parse_path_points(data);
  CHECK(points.size() <= 200);
  CHECK(std::ranges::count(points, glm::dvec2(54.32, 7)) == 1);
  CHECK(std::ranges::count(data, 'M') == 2);
}

TEST_CASE("the ECG plot uses 10 mm/mV and 25 mm/s, with the leads in clinical order") {
  v1::Traces traces;
  for (int time_ms = 0; time_ms <= 2000; time_ms += 10) traces.add_time_ms(time_ms);
  for (const char* name : {"I", "II", "III", "aVR", "aVL", "aVF", "V1", "V2", "V3", "V4", "V5", "V6"}) {
    auto& lead = *traces.add_ecg();
    lead.set_name(name);
    for (const double time_ms : traces.time_ms()) lead.add_values_mv(time_ms == 1000 ? 1 : 0);
  }
  const std::string svg = format_ecg_paper(traces);
  const auto points = parse_path_points(svg.substr(svg.find("h2M") + 2));
  REQUIRE(points.size() > 200);
  CHECK(points[100] - points[0] == glm::dvec2(25, -10));
  CHECK(svg.find("25 mm/s and 10 mm/mV") != std::string::npos);
  std::size_t offset = 0;
  for (const char* label : {">I<", ">aVR<", ">V1<", ">V4<", ">II<", ">aVL<", ">V2<", ">V5<", ">III<"})
    offset = svg.find(label, offset);
  CHECK(offset != std::string::npos);
}

TEST_CASE("a section samples a linear field at the correct positions, with y upwards") {
  const auto model = recording::load_scenario_anatomy(
      simulation::parse_scenario("anatomy = {slab_mm = [10, 5, 0], spacing_mm = 0.5}"));
  const BrickGrid& grid = *model->get_grid();
  std::vector<float> values(grid.get_slot_count());
  for (std::int64_t slot = 0; slot < grid.get_slot_count(); ++slot)
    values[slot] =
        static_cast<float>(10 * grid.get_position_mm(slot)[0] + 30 * grid.get_position_mm(slot)[1]);
  const std::vector<SectionPlane> planes = compute_standard_planes(*model);
  REQUIRE(planes.size() == 1);
  // Including the half-cell margin around the outer grid points, a pixel is 0.1 mm.
  const auto image =
      draw_section(*model, values, planes[0], {[](float value) { return render::Colour(value / 255); }}, 105);
  REQUIRE(image.height == 55);
  const auto get_red_level = [&](std::size_t x, std::size_t y) { return image.rgb[3 * (y * 105 + x)]; };
  CHECK(get_red_level(2, 52) == 0);
  CHECK(get_red_level(2 + 73, 52) == 73);
  CHECK(get_red_level(2 + 10, 52 - 41) == 10 + 123);
}

}  // namespace
}  // namespace gheart::report
