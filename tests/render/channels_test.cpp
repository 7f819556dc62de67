// Multiple channels, render modes, shapes, cameras and picking, against analytical geometry.
#include <cmath>
#include <random>

#include "server/render/phantom.hpp"
#include "server/render/reference.hpp"
#include "server/render/view/view.hpp"
#include "server/settings/vec3.hpp"
#include "tests/render/support.hpp"

namespace gheart::render::testing {
namespace {

const glm::dvec3 kRed(1, 0, 0), kGreen(0, 1, 0), kBlack(0);

std::string format_isosurface_channel(const std::string& name, const std::string& colour) {
  return "[[channels]]\nname = '" + name + "'\nmode = 'isosurface'\ncolours = ['" + colour + "']\n";
}

}  // namespace

TEST_CASE("channels on different grids are mixed by depth, by layer order or additively") {
  // The camera is on the negative y axis.
  const Scene scene = make_test_scene(
      {make_ball_channel("image", {0, -8, 0}, 6), make_ball_channel("image2", {0, 8, 0}, 9, 0.7)});
  const auto centre = [&](const std::string& settings) {
    return get_pixel_colour(get_shared_renderer().render(
        scene,
        parse_test_view(settings + "\n" + kFlatViewToml + format_isosurface_channel("image", "#ff0000") +
                        format_isosurface_channel("image2", "#00ff00")),
        kSmallSize, kSharpQuality));
  };
  CHECK(centre("mix = 'depth'") == kRed);
  CHECK(centre("mix = 'depth'\ncamera.from = 'posterior'") == kGreen);
  CHECK(centre("mix = 'layers'") == kGreen);
  CHECK(centre("mix = 'layers'\nshow = ['image2', 'image']\ncamera.from = 'posterior'") == kRed);
  CHECK(centre("mix = 'composite'") == kRed + kGreen);
}

TEST_CASE("eight channels on oblique grids agree with the reference ray caster") {
  std::vector<Channel> channels;
  for (int i = 0; i < 8; ++i) {
    const double angle = 0.8 * i;
    Channel channel =
        make_ball_channel(i == 0 ? "image" : "image" + std::to_string(i + 1), {9, 0, i - 4}, 6, 1 + 0.1 * i);
    const glm::dmat3 rotation(std::cos(angle), std::sin(angle), 0, -std::sin(angle), std::cos(angle), 0, 0, 0,
                              1);
    channel.geometry.origin_mm = rotation * channel.geometry.origin_mm;
    channel.geometry.steps_mm = rotation * channel.geometry.steps_mm;
    channel.component_index = i;
    channels.push_back(channel);
  }
  const Scene scene = make_test_scene(channels);
  const v1::View view = parse_test_view("camera = { elevation_deg = 40, zoom = 1.8 }");
  const RenderPlan plan(scene, view, {40, 40}, kSharpQuality);
  REQUIRE(plan.passes.front().density_channels.size() == 8);
  CHECK(io::compute_psnr_db(get_shared_renderer().render(scene, view, plan.size, kSharpQuality),
                            render_reference_image(plan)) >= 40);
}

TEST_CASE("maximum intensity projection shows the ray's maximum, with gamma and tone mapping applied") {
  const Scene scene = make_test_scene({make_field_channel("image", {21, 41, 21}, 1, [](glm::dvec3 position) {
    return 0.3 * std::exp(-std::pow((position.y + 10) / 5, 2)) +
           0.64 * std::exp(-std::pow((position.y - 10) / 5, 2));
  })});
  const auto render_grey_level = [&](const std::string& view, const std::string& channel_toml) {
    const std::string toml = "preset = 'mip'\n" + kFlatViewToml + view +
                             "\n[[channels]]\nname = 'image'\nsmoothing_mm = 0\n" + channel_toml;
    return get_pixel_colour(
               get_shared_renderer().render(scene, parse_test_view(toml), kSmallSize, {QualityLevel::kFine}))
        .r;
  };
  CHECK(std::abs(render_grey_level("", "") - 0.64) < 2 * kByteTolerance);
  CHECK(std::abs(render_grey_level("", "gamma = 2") - 0.8) < 2 * kByteTolerance);
  CHECK(std::abs(render_grey_level("crop.high = [1, 0.5, 1]", "") - 0.3) < 2 * kByteTolerance);
  CHECK(std::abs(render_grey_level("tone = { exposure = 2, compression = 1, gamma = 2 }", "") -
                 std::sqrt(1.28 / 2.28)) < 2 * kByteTolerance);
}

TEST_CASE("gradient opacity hides homogeneous regions and preserves edges") {
  const Scene scene = make_test_scene({make_ball_channel("image", {0, 0, 0}, 14)});
  const std::string channel_toml =
      "[[channels]]\nname = 'image'\ncolours = ['#ffffff']\nopacity = [{ value = 0, opacity = 0.2 }]\n"
      "gradient_opacity = [{ value = 0.05, opacity = 0 }, { value = 0.5, opacity = 1 }]";
  CHECK(get_pixel_colour(get_shared_renderer().render(scene, parse_test_view(kFlatViewToml + channel_toml),
                                                      kSmallSize, kSharpQuality))
            .r > 0.5);
  CHECK(get_pixel_colour(get_shared_renderer().render(
            scene,
            parse_test_view("slice = { plane = 'coronal', thickness_mm = 10 }\n" + kFlatViewToml +
                            channel_toml),
            kSmallSize, kSharpQuality)) == kBlack);
}

TEST_CASE("a picked point lies on the surface, and projects back to its pixel") {
  const glm::dvec3 centre(3, -2, 4);
  const Scene scene = make_test_scene({make_ball_channel("image", centre, 12)});
  std::mt19937 generator(3);
  const auto draw_uniform = [&](double low, double high) {
    return std::uniform_real_distribution(low, high)(generator);
  };
  for (int trial = 0; trial < 40; ++trial) {
    v1::View view = parse_test_view(format_isosurface_channel("image", "#ffffff"));
    v1::Camera& camera = *view.mutable_camera();
    camera.set_azimuth_deg(draw_uniform(-400, 400));
    camera.set_elevation_deg(draw_uniform(-180, 180));
    camera.set_roll_deg(draw_uniform(0, 360));
    camera.set_pan_x(draw_uniform(-0.1, 0.1));
    camera.set_pan_y(draw_uniform(-0.1, 0.1));
    camera.set_zoom(draw_uniform(0.7, 1.5));
    camera.set_field_of_view_deg(draw_uniform(0, 80));
    const io::Size size{300, 200};
    const glm::dvec2 screen_position =
        *project_point(scene, view, size,
                       centre + glm::dvec3(draw_uniform(-5, 5), draw_uniform(-5, 5), draw_uniform(-5, 5)));
    const v1::Pick pick = get_shared_renderer().pick(scene, view, size, screen_position.x, screen_position.y);
    REQUIRE(pick.hit());
    CHECK(std::abs(glm::distance(to_point(pick.position_mm()), centre) - 12) < 0.15);
    CHECK(glm::distance(*project_point(scene, view, size, to_point(pick.position_mm())), screen_position) <
          1e-6);
    CHECK_FALSE(get_shared_renderer().pick(scene, view, size, 0, 0).hit());
  }
}

TEST_CASE("picking tissue returns the nearest cell and its voltage") {
  const Phantom phantom({32, 32, 44}, 4);
  for (const std::string preset : {"surface", "translucent", "cutaway"}) {
    const v1::Pick pick = get_shared_renderer().pick(
        phantom.make_scene(-1), parse_test_view("preset = '" + preset + "'"), kSmallSize, 0.55, 0.5);
    REQUIRE(pick.in_tissue());
    CHECK(glm::distance(to_point(pick.cell_mm()), to_point(pick.position_mm())) < 1.5);
    CHECK((pick.position_mm().y() > 16) == (preset == "cutaway"));
    REQUIRE(pick.values_size() == 1);
    CHECK(pick.values(0).value() == doctest::Approx(-85));
    CHECK(pick.values(0).unit() == "mV");
  }
}

TEST_CASE("standard camera positions match their anatomical directions") {
  const Scene scene = make_test_scene({make_ball_channel("image", {0, 0, 0}, 12)});
  const double diagonal = std::sqrt(0.5);
  const std::pair<std::string, glm::dvec3> view_directions[] = {{"anterior", {0, -1, 0}},
                                                                {"posterior", {0, 1, 0}},
                                                                {"left", {1, 0, 0}},
                                                                {"superior", {0, 0, 1}},
                                                                {"lao", {diagonal, -diagonal, 0}},
                                                                {"rao", {-0.5, -std::sqrt(0.75), 0}},
                                                                {"apex", {0, 0, -1}},
                                                                {"base", {0, 0, 1}}};
  for (const auto& view_direction : view_directions) {
    const v1::View view = parse_test_view("camera.from = '" + view_direction.first + "'\n" +
                                          format_isosurface_channel("image", "#ffffff"));
    CHECK(glm::distance(to_point(get_shared_renderer().pick(scene, view, kSmallSize, 0.5, 0.5).position_mm()),
                        12.0 * view_direction.second) < 0.15);
  }
  // In the anterior view, the patient's left is on the right of the image, and superior is at the top.
  const glm::dvec2 left_shoulder = *project_point(scene, {}, kSmallSize, {10, 0, 10});
  CHECK(left_shoulder.x > 0.6);
  CHECK(left_shoulder.y < 0.4);
}

TEST_CASE("a shape inside a volume is composited at its depth") {
  Scene scene =
      make_test_scene({make_field_channel("image", glm::ivec3(30), 1, [](glm::dvec3) { return 0.5; })});
  auto probe = std::make_shared<Shape>(Shape{ShapeKind::kProbe});
  probe->add_sphere({6, 2, 5}, 5, Colour(1));
  scene.shapes = {probe};
  for (const std::string perspective : {"0", "60"}) {
    const auto view = [&](const std::string& opacity) {
      return parse_test_view(
          "lighting = { shading = 0, ambient = 1, diffuse = 0, specular = 0 }\nbackground = '#000000'\n"
          "camera.field_of_view_deg = " +
          perspective +
          "\n[[channels]]\nname = 'image'\ncolours = ['#000000']\n"
          "opacity = [{ value = 0, opacity = " +
          opacity + " }]");
    };
    const io::Size size{257, 257};
    const glm::dvec2 screen_position = *project_point(scene, view("0"), size, {6, -3, 5});
    // The ray crosses 12 mm of absorbing volume before the sphere's nearest point.
    CHECK(std::abs(get_pixel_colour(get_shared_renderer().render(scene, view("0.05"), size, kSharpQuality),
                                    screen_position)
                       .r -
                   std::pow(0.95, 12)) < 0.01);
    CHECK(glm::distance(to_point(get_shared_renderer()
                                     .pick(scene, view("0"), size, screen_position.x, screen_position.y)
                                     .position_mm()),
                        {6, -3, 5}) < 0.15);
  }
}

TEST_CASE("isochrones lie at multiples of contour_interval, and NaN cells have no overlay colour") {
  Channel activation_channel = make_field_channel("activation", glm::ivec3(40), 1, [](glm::dvec3 position) {
    return position.z > 8 ? NAN : 2 * position.x + 43;
  });
  activation_channel.is_overlay = true;
  activation_channel.max = 100;
  const Scene scene = make_test_scene({make_ball_channel("anatomy", {0, 0, 0}, 18), activation_channel});
  const v1::View view = parse_test_view(
      "preset = 'activation'\n" + kFlatViewToml + format_isosurface_channel("anatomy", "#ff0000") +
      "[[channels]]\nname = 'activation'\ncolours = ['#00ff00']\ncontour_interval = 10");
  const io::Size size{600, 600};
  const io::RgbImage image = get_shared_renderer().render(scene, view, size, kSharpQuality);
  const auto position = [&](double x, double z) {
    return get_pixel_colour(image, *project_point(scene, view, size, {x, 0, z}));
  };
  for (const double x : {-6.5, -1.5, 3.5}) {
    CHECK(position(x, 0).g < 0.7);
    CHECK(position(x + 2.5, 0) == kGreen);
  }
  CHECK(position(1, 12) == kRed);
}

TEST_CASE("ambient occlusion darkens a concave surface and not a convex one") {
  const Scene scene =
      make_test_scene({make_field_channel("anatomy", glm::ivec3(40), 1, [](glm::dvec3 position) {
        return glm::clamp(0.5 + std::min(18 - glm::length(position),
                                         std::max(std::hypot(position.x, position.z) - 5, position.y)),
                          0.0, 1.0);
      })});
  const auto render_brightness = [&](const std::string& camera_side, QualityLevel level) {
    return get_pixel_colour(
               get_shared_renderer().render(scene, parse_test_view("camera.from = '" + camera_side + "'"),
                                            kSmallSize, {level}))
        .r;
  };
  CHECK(render_brightness("anterior", QualityLevel::kFine) <
        0.7 * render_brightness("anterior", QualityLevel::kSharp));
  CHECK(render_brightness("posterior", QualityLevel::kFine) >
        0.9 * render_brightness("posterior", QualityLevel::kSharp));
}

}  // namespace gheart::render::testing
