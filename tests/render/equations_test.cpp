// The shaders against closed-form solutions and the reference ray caster.
#include <glm/trigonometric.hpp>

#include <cmath>
#include <random>

#include "server/render/phantom.hpp"
#include "server/render/reference.hpp"
#include "server/render/self_check.hpp"
#include "tests/render/support.hpp"

namespace gheart::render::testing {
namespace {

std::string format_white_channel(double opacity) {
  return "[[channels]]\nname = 'image'\ncolours = ['#ffffff']\nopacity = [{ value = 0, opacity = " +
         std::to_string(opacity) + " }]\n";
}

Scene make_uniform_slab(int voxel_count, double thickness_mm) {
  return make_test_scene({make_field_channel("image", glm::ivec3(voxel_count), thickness_mm / voxel_count,
                                             [](glm::dvec3) { return 0.5; })});
}

/// The lower PSNR, against the reference ray caster, of a directly cast image and of an image replayed from
/// rays cached with an earlier wave position.
double measure_min_psnr_db(const Phantom& phantom, const v1::View& view, QualityLevel level, io::Size size) {
  const Scene scene = phantom.make_scene(0.55);
  const io::RgbImage reference_image = render_reference_image(RenderPlan(scene, view, size, {level}));
  const double cast_psnr_db =
      io::compute_psnr_db(get_shared_renderer().render(scene, view, size, {level}), reference_image);
  get_shared_renderer().render(phantom.make_scene(0.3), view, size, {level});
  RenderStatistics statistics;
  const double replayed_psnr_db = io::compute_psnr_db(
      get_shared_renderer().render(scene, view, size, {level}, &statistics), reference_image);
  CHECK(statistics.was_replayed == statistics.is_replayable);
  return std::min(cast_psnr_db, replayed_psnr_db);
}

}  // namespace

TEST_CASE("a uniform slab follows Beer-Lambert at any step length") {
  for (const int voxel_count : {3, 11, 40}) {
    for (const QualityLevel level :
         {QualityLevel::kDraft, QualityLevel::kSharp, QualityLevel::kFine, QualityLevel::kFinest}) {
      for (const double opacity : {0.01, 0.1}) {
        const io::RgbImage image = get_shared_renderer().render(
            make_uniform_slab(voxel_count, 17),
            parse_test_view(kFlatViewToml + format_white_channel(opacity)), kSmallSize, {level});
        CHECK(std::abs(get_pixel_colour(image).r - (1 - std::pow(1 - opacity, 17))) < kByteTolerance);
      }
    }
  }
}

TEST_CASE("absorption along oblique and clipped rays through a slab matches their path lengths") {
  const Scene scene = make_uniform_slab(20, 20);
  const auto measure_absorption = [&](const std::string& settings) {
    return get_pixel_colour(get_shared_renderer().render(
                                scene, parse_test_view(kFlatViewToml + settings + format_white_channel(0.05)),
                                kSmallSize, kSharpQuality))
        .r;
  };
  CHECK(std::abs(measure_absorption("camera.azimuth_deg = 30\n") -
                 (1 - std::pow(0.95, 20 / std::cos(glm::radians(30.0))))) < kByteTolerance);
  CHECK(std::abs(measure_absorption("clip_planes = [{ offset_mm = -2.7 }]\n") - (1 - std::pow(0.95, 7.3))) <
        kByteTolerance);
  CHECK(std::abs(measure_absorption("crop = { low = [0, 0.2, 0], high = [1, 0.65, 1] }\n") -
                 (1 - std::pow(0.95, 9))) < kByteTolerance);
  CHECK(std::abs(measure_absorption("slice = { plane = 'axial', thickness_mm = 3.3 }\n") -
                 (1 - std::pow(0.95, 3.3))) < kByteTolerance);
}

TEST_CASE("at kappa_s = 0 the factor m equals g, which is kGradientFloor in a homogeneous volume") {
  const v1::View view =
      parse_test_view("kappa_t = 1\nkappa_s = 0\n" + kFlatViewToml + format_white_channel(0.9));
  const double expected = 1 - std::pow(1 - 0.9 * kGradientFloor, 30);
  CHECK(std::abs(get_pixel_colour(
                     get_shared_renderer().render(make_uniform_slab(30, 30), view, kSmallSize, kSharpQuality))
                     .r -
                 expected) < kByteTolerance);
}

TEST_CASE("kappa_t = 0 gives standard volume rendering for any kappa_s") {
  const Scene scene = Phantom({32, 32, 44}, 4).make_scene(0.5);
  const auto render_image = [&](const std::string& kappas) {
    return get_shared_renderer().render(scene, parse_test_view("preset = 'interior'\n" + kappas), kSmallSize,
                                        kSharpQuality);
  };
  const io::RgbImage standard_image = render_image("kappa_t = 0\nkappa_s = 0");
  CHECK(standard_image.rgb == render_image("kappa_t = 0\nkappa_s = 3").rgb);
  const v1::View limit_view = parse_test_view("preset = 'interior'\nkappa_t = 1e-9\nkappa_s = 1");
  CHECK(io::compute_psnr_db(standard_image, render_reference_image(RenderPlan(scene, limit_view, kSmallSize,
                                                                              kSharpQuality))) >= 40);
  CHECK(io::compute_psnr_db(standard_image, render_image("kappa_t = 2\nkappa_s = 0.2")) < 40);
}

TEST_CASE("kappa_t > 0 makes an opaque surface translucent") {
  const Scene scene = Phantom({32, 32, 44}, 4).make_scene(0.5);
  const v1::View context_view = parse_test_view("kappa_t = 1\ncamera.azimuth_deg = 30");
  const io::RgbImage image = get_shared_renderer().render(scene, context_view, kSmallSize, kSharpQuality);
  CHECK(io::compute_psnr_db(
            image, get_shared_renderer().render(scene, parse_test_view("camera.azimuth_deg = 30"), kSmallSize,
                                                kSharpQuality)) < 30);
  CHECK(io::compute_psnr_db(
            image, render_reference_image(RenderPlan(scene, context_view, kSmallSize, kSharpQuality))) >= 40);
}

TEST_CASE("beta = 1 ignores voltage") {
  const Phantom phantom({32, 32, 44}, 4);
  for (const std::string preset : {"surface", "fused"}) {
    const auto render_image = [&](double progress, const std::string& beta) {
      return get_shared_renderer()
          .render(phantom.make_scene(progress), parse_test_view("preset = '" + preset + "'\nbeta = " + beta),
                  kSmallSize, kSharpQuality)
          .rgb;
    };
    CHECK(render_image(0.1, "1") == render_image(0.9, "1"));
    CHECK(render_image(0.1, "0.9") != render_image(0.9, "0.9"));
  }
}

TEST_CASE("colour is beta * anatomy + (1 - beta) * voltage, with weight * light added to the anatomy") {
  const v1::View view = parse_test_view("beta = 0.4\nweight = 0.5\n" + kFlatViewToml +
                                        "[[channels]]\nname = 'anatomy'\ncolours = ['#800000']\n"
                                        "[[channels]]\nname = 'voltage'\ncolours = ['#00ff00']\n");
  v1::View ambient_view = view;
  settings::read_toml("lighting = { ambient = 0.2, diffuse = 0, specular = 0 }", "test", ambient_view);
  const glm::dvec3 expected = 0.4 * (glm::dvec3(128.0 / 255, 0, 0) + 0.5 * 0.2) + 0.6 * glm::dvec3(0, 1, 0);
  CHECK(glm::distance(get_pixel_colour(get_shared_renderer().render(Phantom({32, 32, 44}, 4).make_scene(0.5),
                                                                    ambient_view, kSmallSize, kSharpQuality)),
                      expected) < kByteTolerance);
}

TEST_CASE("the resting voltage of padding does not bleed into the boundary of excited tissue") {
  // Padding slots contain -85 mV, which maps to red.
  for (const double wall_mm : {1.5, 5.0}) {
    const Scene scene = Phantom({32, 32, 44}, wall_mm).make_scene(3);
    for (const std::string preset : {"surface", "translucent", "cutaway"}) {
      for (const QualityLevel level : {QualityLevel::kSharp, QualityLevel::kFine}) {
        const v1::View view = parse_test_view(
            "preset = '" + preset + "'\nweight = 0\n" + kFlatViewToml +
            "[[channels]]\nname = 'voltage'\nrange = [-85, 15]\ncolours = ['#ff0000', '#00ff00']");
        const io::RgbImage image = get_shared_renderer().render(scene, view, kSmallSize, {level});
        int max_red = 0;
        int max_green = 0;
        for (std::size_t i = 0; i < image.rgb.size(); i += 3) {
          max_red = std::max<int>(max_red, image.rgb[i]);
          max_green = std::max<int>(max_green, image.rgb[i + 1]);
        }
        CHECK(max_red <= 1);
        CHECK(max_green > 200);
      }
    }
  }
}

TEST_CASE("every heart preset has a PSNR of at least 40 dB against the reference, on thick and thin walls") {
  for (const double wall_mm : {6.0, 1.5}) {
    const Phantom phantom({40, 40, 56}, wall_mm);
    for (const std::string preset : {"surface", "translucent", "wavefront", "cutaway", "contour", "interior",
                                     "context", "voltage", "fused"}) {
      for (const QualityLevel level : {QualityLevel::kSharp, QualityLevel::kFine}) {
        const v1::View view =
            parse_test_view("preset = '" + preset +
                            "'\nlighting.occlusion = 0\ncamera = { azimuth_deg = 25, elevation_deg = 15 }");
        INFO(preset, " with walls of ", wall_mm, " mm at level ", level);
        CHECK(measure_min_psnr_db(phantom, view, level, {56, 56}) >= 40);
      }
    }
  }
}

TEST_CASE("random views have a PSNR of at least 40 dB against the reference" * doctest::test_suite("full")) {
  std::mt19937 generator(7);
  const auto draw_uniform = [&](double low, double high) {
    return std::uniform_real_distribution(low, high)(generator);
  };
  for (int trial = 0; trial < 20; ++trial) {
    const Phantom phantom({80, 70, 100}, draw_uniform(1.5, 12));
    v1::View view = parse_test_view(trial % 2 == 0 ? "preset = 'translucent'" : "preset = 'fused'");
    view.set_kappa_t(draw_uniform(0, 2));
    view.set_kappa_s(draw_uniform(0, 3));
    view.set_weight(draw_uniform(0, 0.3));
    view.set_beta(draw_uniform(0, 1));
    view.mutable_camera()->set_azimuth_deg(draw_uniform(0, 360));
    view.mutable_camera()->set_elevation_deg(draw_uniform(-90, 90));
    view.mutable_camera()->set_field_of_view_deg(draw_uniform(0, 50));
    view.mutable_camera()->set_zoom(draw_uniform(1, 2));
    if (trial % 3 == 0) view.add_clip_planes()->set_offset_mm(draw_uniform(-10, 20));
    INFO(view.ShortDebugString());
    CHECK(measure_min_psnr_db(phantom, view, QualityLevel::kSharp, {80, 64}) >= 40);
  }
}

TEST_CASE("a wall one voxel thick has no holes at any quality level or offset from the ray samples") {
  for (const double depth_mm : {-7.5, -6.5, -5.5, -4.5, 0.5}) {
    const Scene scene =
        make_test_scene({make_field_channel("anatomy", glm::ivec3(40), 1, [=](glm::dvec3 position) {
          return position.y == depth_mm ? 1.0 : 0.0;
        })});
    for (const QualityLevel level : {QualityLevel::kDraft, QualityLevel::kSharp}) {
      const v1::View view =
          parse_test_view("background = '#000000'\ncamera = { azimuth_deg = 12, elevation_deg = 7 }");
      const io::RgbImage image = get_shared_renderer().render(scene, view, kSmallSize, {level});
      int hole_count = 0;
      for (int i = 0; i < 400; ++i)
        hole_count +=
            get_pixel_colour(image, {0.35 + 0.015 * (i % 20), 0.35 + 0.015 * std::floor(i / 20.0)}).r < 0.1;
      INFO("at ", depth_mm, " mm and level ", level);
      CHECK(hole_count == 0);
    }
  }
}

TEST_CASE("the self-check passes and reports the device name") {
  const SelfCheckResult result = check_gl();
  CHECK(result.is_available);
  CHECK(result.passed);
  CHECK(result.device == get_shared_renderer().get_device_description());
}

// deploy/gpu-check excludes this case on a GPU machine, which need not have Mesa.
TEST_CASE("the software option selects llvmpipe") {
  CHECK(Renderer({.force_software = true}).get_device_description().find("llvmpipe") != std::string::npos);
}

// The other cases use the same renderer, so they cover the GPU whenever this one passes.
TEST_CASE("the renderer runs on the GPU, and agrees with the reference" * doctest::test_suite("gpu")) {
  REQUIRE_MESSAGE(!get_shared_renderer().is_software(), get_shared_renderer().get_device_description());
  const SelfCheckResult result = check_gl();
  CHECK_MESSAGE(result.passed, result.device, ": ", result.psnr_db, " dB");
}

}  // namespace gheart::render::testing
