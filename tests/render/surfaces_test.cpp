// Rendering of marching-cubes surfaces.
#include <numbers>

#include "server/render/surface/mesher.hpp"
#include "server/render/view/view.hpp"
#include "tests/render/support.hpp"

namespace gheart::render::testing {
namespace {

/// Decreases linearly from 1 at the origin to 0 at a radius of 20 mm.
Channel make_cone_channel() {
  return make_field_channel("image", glm::ivec3(41), 1,
                            [](glm::dvec3 position) { return 1 - glm::length(position) / 20; });
}

TEST_CASE("a surface lies at its iso_value, and an empty surface is reported") {
  const Scene scene = make_test_scene({make_cone_channel()});
  const auto make_isosurface_view = [](double iso_value) {
    return parse_test_view(kFlatViewToml + "preset = 'mesh'\n[[surfaces]]\nsmoothing_mm = 0\niso_value = " +
                           std::to_string(iso_value));
  };
  for (const double iso_value : {0.5, 0.25, 0.75}) {
    const v1::Pick pick =
        get_shared_renderer().pick(scene, make_isosurface_view(iso_value), kSmallSize, 0.5, 0.5);
    REQUIRE(pick.hit());
    CHECK(pick.position_mm().y() == doctest::Approx(-20 * (1 - iso_value)).epsilon(0.01));
  }
  CHECK_FALSE(get_shared_renderer().pick(scene, make_isosurface_view(2), kSmallSize, 0.5, 0.5).hit());
  CHECK(std::ranges::max(
            get_shared_renderer().render(scene, make_isosurface_view(2), {300, 200}, kSharpQuality).rgb) >
        100);
  Cache cache(0);
  CHECK_THROWS_WITH_AS(
      extract_surface_mesh(scene, resolve_view(make_isosurface_view(2), scene).surfaces(0), cache),
      "no surface at 2: 'image' spans -0.7321 to 1", EmptySurfaceError);
  CHECK_THROWS_WITH(resolve_view(parse_test_view("surfaces = [{ colour_by = 'apd' }]"), scene),
                    doctest::Contains("view.surfaces[0].colour_by"));
}

TEST_CASE("a volume attenuates a surface behind it, and not a surface in front of it") {
  const std::string view = kFlatViewToml + R"(
    show = ['fog']
    surfaces = [{ iso_value = 0.75, colour = '#ff0000' }]
    channels = [{ name = 'fog', colours = ['#0000ff'], opacity = [{ value = 0.4, opacity = 0 }, { value = 0.6, opacity = 0.1 }] }])";
  const auto render_centre_colour = [&](double fog_y_mm) {
    return get_pixel_colour(get_shared_renderer().render(
        make_test_scene({make_cone_channel(), make_ball_channel("fog", {0, fog_y_mm, 0}, 5)}),
        parse_test_view(view), kSmallSize, kSharpQuality));
  };
  const glm::dvec3 unattenuated = render_centre_colour(12), attenuated = render_centre_colour(-12);
  const double transmittance = std::pow(0.9, 10);
  CHECK(unattenuated.r > 0.5);
  CHECK(attenuated.r == doctest::Approx(transmittance * std::min(unattenuated.r, 1.0)).epsilon(0.08));
  CHECK(attenuated.b - transmittance * unattenuated.b == doctest::Approx(1 - transmittance).epsilon(0.05));
}

TEST_CASE("a live channel's surface updates in a static view, and is clipped to the tissue") {
  const auto make_voltage_channel = [](double front_mm) {
    Channel voltage = make_field_channel("voltage", glm::ivec3(40), 1, [&](glm::dvec3 position) {
      return 0.5 + (position.y - front_mm) / 80;
    });
    voltage.is_overlay = voltage.is_live = true;
    return voltage;
  };
  const Channel anatomy = make_ball_channel("anatomy", {0, 0, 0}, 15);
  const v1::View view = parse_test_view(
      kFlatViewToml + "preset = 'translucent'\nsurfaces = [{ smoothing_mm = 0, colour_by = 'voltage' }]");
  for (const double front_mm : {-6.0, 0.0, 6.0}) {
    const Scene scene = make_test_scene({anatomy, make_voltage_channel(front_mm)});
    RenderStatistics statistics;
    get_shared_renderer().render(scene, view, kSmallSize, kSharpQuality, &statistics);
    CHECK_FALSE(statistics.is_replayable);
    Cache cache(0);
    const double cap_height = 15 - front_mm;
    CHECK(meshing::measure_mesh(extract_surface_mesh(scene, resolve_view(view, scene).surfaces(0), cache))
              .volume_mm3 ==
          doctest::Approx(std::numbers::pi / 3 * cap_height * cap_height * (45 - cap_height)).epsilon(0.015));
  }
}

}  // namespace
}  // namespace gheart::render::testing
