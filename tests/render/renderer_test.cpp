// Input limits, caches, progressive refinement, overlays and image encodings.
#include <png.h>
#include <turbojpeg.h>

#include <cmath>
#include <thread>

#include "server/render/gl/context.hpp"
#include "server/render/gl/resources.hpp"
#include "server/render/phantom.hpp"
#include "server/render/view/progressive_refiner.hpp"
#include "server/render/view/view.hpp"
#include "tests/render/support.hpp"

namespace gheart::render::testing {
namespace {

const Phantom& get_small_phantom() {
  static const Phantom phantom({32, 32, 44}, 4);
  return phantom;
}

std::string capture_render_error(const v1::View& view, io::Size size = kSmallSize) {
  try {
    get_shared_renderer().render(get_small_phantom().make_scene(0.5), view, size, kSharpQuality);
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

}  // namespace

TEST_CASE("invalid views and sizes are rejected with the field name") {
  CHECK(capture_render_error({}, {0, 10}).starts_with("width"));
  CHECK(capture_render_error({}, {10, 100000}).starts_with("height"));
  v1::View view;
  view.mutable_camera()->set_azimuth_deg(NAN);
  CHECK(capture_render_error(view).starts_with("view.camera.azimuth_deg"));
  const std::pair<std::string, std::string> cases[] = {
      {"show = ['anatomy', 'ct']", "view.show"},
      {"show = ['anatomy', 'anatomy']", "view.show"},
      {"preset = 'calcium'", "view.preset"},
      {"background = 'red'", "view.background"},
      {"crop = { low = [0.6, 0, 0], high = [0.5, 1, 1] }", "view.crop"},
      {"channels = [{ name = 'voltage', range = [3, 3] }]", "view.channels[0].range"},
      {"channels = [{ name = 'voltage', colours = ['#12345g'] }]", "view.channels[0].colours"},
      {"channels = [{ name = 'voltage', colour_map = 'custom' }]", "view.channels"},
      {"channels = [{ gamma = 2 }]", "view.channels[0].name"}};
  for (const auto& entry : cases)
    CHECK_MESSAGE(capture_render_error(parse_test_view(entry.first)).starts_with(entry.second), entry.first);
  CHECK_THROWS_AS(get_shared_renderer().pick(get_small_phantom().make_scene(0), {}, kSmallSize, NAN, 0),
                  InputError);
}

TEST_CASE("extreme but valid views are rendered") {
  for (const std::string toml :
       {"camera = { zoom = 100, pan_x = 100, field_of_view_deg = 90 }",
        "camera = { zoom = 0.1, elevation_deg = 90 }",
        "clip_planes = [{ normal = [1e300, 0, 1e-300], offset_mm = -10000 }]", "show = ['voltage']\nbeta = 1",
        "channels = [{ name = 'voltage', range = [0, 1e-300] }]\noverlays.colour_bar = true"})
    CHECK_MESSAGE(capture_render_error(parse_test_view(toml), {200, 170}) == "accepted", toml);
  CHECK(capture_render_error({}, {1, 1}) == "accepted");
}

TEST_CASE("every preset in the schema exists, and resolve_view is idempotent") {
  const Scene scene = get_small_phantom().make_scene(0.5);
  const auto& choices =
      v1::View::descriptor()->FindFieldByName("preset")->options().GetExtension(v1::setting).choices();
  REQUIRE_FALSE(choices.empty());
  for (const std::string& name : choices)
    CHECK_FALSE(list_required_channels(parse_test_view("preset = '" + name + "'")).empty());
  const v1::SceneInfo info = describe_scene(scene);
  CHECK(info.presets_size() == 12);
  for (const v1::Preset& preset : info.presets()) {
    const v1::View resolved = resolve_view(parse_test_view("preset = '" + preset.name() + "'"), scene);
    CHECK(resolve_view(resolved, scene).DebugString() == resolved.DebugString());
  }
}

TEST_CASE("an image 8192 pixels wide is rendered in bands without seams") {
  const Scene scene = make_test_scene({make_field_channel(
      "image", glm::ivec3(8), 1, [](glm::dvec3 position) { return 0.5 + position.z / 8; })});
  const v1::View view = parse_test_view("slice.plane = 'coronal'\ncamera.zoom = 2.5");
  const io::RgbImage rendered_image = get_shared_renderer().render(scene, view, {8192, 600}, kSharpQuality);
  int previous_level = 256;
  for (int y = 0; y < rendered_image.height; ++y) {
    const int level = rendered_image.rgb[std::size_t{3} * (y * rendered_image.width + 4096)];
    CHECK((y == 0 || (previous_level - level >= 0 && previous_level - level <= 1)));
    previous_level = level;
  }
  CHECK(previous_level < 60);
}

TEST_CASE("draft and anti-aliased images match the image of sharp quality") {
  const Scene scene = get_small_phantom().make_scene(0.5);
  const v1::View view = parse_test_view("preset = 'translucent'");
  const io::RgbImage sharp_image = get_shared_renderer().render(scene, view, {200, 150}, kSharpQuality);
  CHECK(io::compute_psnr_db(
            get_shared_renderer().render(scene, view, {200, 150}, {QualityLevel::kDraft, 0.5}), sharp_image) >
        32);
  CHECK(io::compute_psnr_db(get_shared_renderer().render(scene, view, {200, 150}, {QualityLevel::kFinest}),
                            sharp_image) > 38);
  CHECK(get_shared_renderer()
            .render(scene, view, {200, 150}, {QualityLevel::kFinest}, nullptr, [] { return true; })
            .empty());
}

TEST_CASE("the ray cache is invalidated by a different anatomy or new shapes") {
  const v1::View view = parse_test_view("camera.roll_deg = 1");
  Scene scene = get_small_phantom().make_scene(0.5);
  RenderStatistics statistics;
  for (int i = 0; i < 3; ++i)
    get_shared_renderer().render(scene, view, kSmallSize, kSharpQuality, &statistics);
  CHECK(statistics.was_replayed);
  scene.shapes = {std::make_shared<const Shape>([] {
    Shape probe{ShapeKind::kProbe};
    probe.add_sphere({15.5, -2, 21.5}, 3, {0, 0, 1});
    return probe;
  }())};
  CHECK(
      get_pixel_colour(get_shared_renderer().render(scene, view, kSmallSize, kSharpQuality, &statistics)).b >
      0.5);
  CHECK_FALSE(statistics.was_replayed);
  get_shared_renderer().render(Phantom({32, 32, 44}, 3).make_scene(0.5), view, kSmallSize, kSharpQuality,
                               &statistics);
  CHECK_FALSE(statistics.was_replayed);
}

TEST_CASE("replay from the ray cache preserves shapes outside the tissue") {
  Shape probe{ShapeKind::kProbe};
  probe.add_sphere({-25, 15, 21.5}, 5, {0, 0, 1});
  Scene early_scene = get_small_phantom().make_scene(0.2), late_scene = get_small_phantom().make_scene(0.7);
  early_scene.shapes = late_scene.shapes = {std::make_shared<const Shape>(probe)};
  const v1::View view = parse_test_view("camera.zoom = 0.5");
  constexpr io::Size kSize{128, 128};
  const io::RgbImage cast_image = get_shared_renderer().render(late_scene, view, kSize, kSharpQuality);
  get_shared_renderer().render(early_scene, view, kSize, kSharpQuality);
  RenderStatistics statistics;
  CHECK(io::compute_psnr_db(get_shared_renderer().render(late_scene, view, kSize, kSharpQuality, &statistics),
                            cast_image) > 45);
  CHECK(statistics.was_replayed);
  late_scene.shapes.clear();
  CHECK(io::compute_psnr_db(get_shared_renderer().render(late_scene, view, kSize, kSharpQuality),
                            cast_image) < 35);
}

TEST_CASE("caches respect their capacities and evict entries of destroyed scenes") {
  constexpr std::int64_t kCacheCapacityBytes = 4 << 20;
  Renderer bounded_renderer({.cache_bytes = kCacheCapacityBytes, .view_cache_bytes = 1 << 20});
  RenderStatistics statistics;
  {
    const Scene scene = Phantom({48, 48, 48}, 4).make_scene(0.5);
    v1::View view = parse_test_view("preset = 'translucent'");
    for (int iteration = 0; iteration < 24; ++iteration) {
      view.mutable_camera()->set_azimuth_deg(iteration - iteration % 2);
      bounded_renderer.render(scene, view, {100, 100}, kSharpQuality, &statistics);
      CHECK(statistics.is_replayable);
      CHECK(bounded_renderer.get_cached_bytes() <= kCacheCapacityBytes);
    }
    for (int i = 0; i < 3; ++i) bounded_renderer.render(scene, view, {160, 160}, kSharpQuality, &statistics);
    CHECK_FALSE(statistics.was_replayed);
  }
  for (int i = 0; i < 3; ++i)
    bounded_renderer.render(make_test_scene({make_ball_channel("image", {0, 0, 0}, 9, 4)}), {}, kSmallSize,
                            kSharpQuality);
  CHECK(bounded_renderer.get_cached_bytes() < 200'000);
}

TEST_CASE("concurrent render calls return identical images") {
  const Scene scene = get_small_phantom().make_scene(0.5);
  const v1::View view = parse_test_view("preset = 'contour'");
  std::vector<io::RgbImage> images(4);
  {
    std::vector<std::jthread> threads;
    threads.reserve(images.size());
    for (io::RgbImage& rendered_image : images)
      threads.emplace_back(
          [&] { rendered_image = get_shared_renderer().render(scene, view, kSmallSize, kSharpQuality); });
  }
  for (const io::RgbImage& rendered_image : images)
    CHECK(rendered_image.rgb == get_shared_renderer().render(scene, view, kSmallSize, kSharpQuality).rgb);
}

TEST_CASE("the voltage scatter shader fills the same texture as the host upload") {
  const Scene scene = get_small_phantom().make_scene(0.5);
  const RenderPlan plan(scene, {}, kSmallSize, kSharpQuality);
  const gl::Context context(0, false);
  const gl::Context::ScopedBinding current(context);
  Cache cache(1 << 30);
  gl::ProgramCache programs;
  gl::ResourceManager resources(cache, programs, 0);
  const auto overlay = resources.get_pass_resources(plan, plan.passes.front()).overlay_textures.front();
  const auto read_texels = [&] {
    std::vector<std::uint16_t> levels(overlay->texture.get_byte_count() / 2);
    glGetTextureImage(overlay->texture.get_handle(), 0, GL_RG, GL_UNSIGNED_SHORT,
                      static_cast<GLsizei>(overlay->texture.get_byte_count()), levels.data());
    return levels;
  };
  const std::vector<std::uint16_t> host_texels = read_texels();
  overlay->texture.clear();
  const gl::Buffer slots;
  slots.upload(*scene.find_channel("voltage")->values);
  resources.scatter_slot_values(*scene.find_channel("voltage"), slots, *overlay);
  CHECK(std::ranges::count(host_texels, 65535) > 5000);
  CHECK(std::ranges::equal(read_texels(), host_texels, [](int a, int b) { return std::abs(a - b) <= 1; }));
}

TEST_CASE("the refiner sustains 15 drafts per second, and refines once the view is static") {
  using namespace std::chrono_literals;
  ProgressiveRefiner refiner;
  ProgressiveRefiner::Clock::time_point now{1h};
  const auto simulate_render = [&] {
    const Quality quality = refiner.take_next_quality(now).value();
    const double seconds = 0.9 * quality.scale * quality.scale;
    refiner.record_render_time(quality, {.seconds = seconds, .is_replayable = true});
    now += 66ms;
    return std::pair(quality.level, seconds);
  };
  for (int change_index = 0; change_index < 12; ++change_index) {
    refiner.on_view_changed(now);
    const auto render_result = simulate_render();
    CHECK(render_result.first == QualityLevel::kDraft);
    CHECK((change_index < 6 || (render_result.second > 0.04 && render_result.second < 1.0 / 15)));
  }
  CHECK_FALSE(refiner.take_next_quality(now));
  for (const QualityLevel level : {QualityLevel::kSharp, QualityLevel::kFine, QualityLevel::kFinest}) {
    now = std::max(now, refiner.get_due_time().value());
    CHECK(simulate_render().first == level);
  }
  CHECK_FALSE(refiner.get_due_time());
  refiner.on_scene_changed(now);
  CHECK(simulate_render().first == QualityLevel::kFine);
  now = refiner.get_due_time().value();
  REQUIRE(refiner.take_next_quality(now).value().level == QualityLevel::kFinest);
  CHECK_FALSE(refiner.should_cancel());
  refiner.on_scene_changed(now);
  CHECK(refiner.should_cancel());
}

TEST_CASE("the scale bar has a round length in millimetres") {
  const Scene scene = get_small_phantom().make_scene(0.5);
  const v1::View view = parse_test_view("overlays.scale_bar = true\nshow = ['voltage']\n" + kFlatViewToml);
  const io::Size size{520, 520};
  const io::RgbImage rendered_image = get_shared_renderer().render(scene, view, size, kSharpQuality);
  int max_run_length = 0;
  for (std::size_t i = 0, run_length = 0; i < rendered_image.rgb.size(); i += 3) {
    run_length = rendered_image.rgb[i] > 0 ? run_length + 1 : 0;
    max_run_length = std::max(max_run_length, static_cast<int>(run_length));
  }
  const double pixels_per_mm = size.width * (project_point(scene, view, size, {1, 0, 0})->x -
                                             project_point(scene, view, size, {0, 0, 0})->x);
  CHECK(std::abs(max_run_length - 5 * pixels_per_mm) <= 1);
}

TEST_CASE("the default colour maps are linear in lightness") {
  // CIE L* from sRGB. The maps are uniform in newer colour spaces, whose lightness differs from L* by up to
  // about 5.
  const auto compute_lightness = [](Colour colour) {
    const Colour linear = glm::mix(colour / 12.92F, glm::pow((colour + 0.055F) / 1.055F, Colour(2.4F)),
                                   glm::step(0.04045F, colour));
    const float y = glm::dot(linear, Colour(0.2126, 0.7152, 0.0722));
    return y > 0.008856F ? 116 * std::cbrt(y) - 16 : 903.3F * y;
  };
  for (const char* name : {"ember", "viridis", "inferno", "ice", "grey"}) {
    const ColourMap& map = get_colour_map(name);
    for (int i = 0; i <= 20; ++i) {
      const float fraction = static_cast<float>(i) / 20;
      CHECK_MESSAGE(std::abs(compute_lightness(map.sample(fraction)) -
                             glm::mix(compute_lightness(map.sample(0)), compute_lightness(map.sample(1)),
                                      fraction)) < 6,
                    std::string(name));
      CHECK(compute_lightness(map.sample(fraction)) >
            compute_lightness(map.sample(fraction - 0.05F)) - (i == 0 ? 1 : 0));
    }
  }
}

TEST_CASE("PNG and JPEG encodings decode to the source image") {
  const io::RgbImage rendered_image =
      get_shared_renderer().render(get_small_phantom().make_scene(0.5), {}, {203, 171}, kSharpQuality);
  io::RgbImage decoded{rendered_image.width, rendered_image.height,
                       std::vector<std::uint8_t>(rendered_image.rgb.size())};
  const std::string png = io::encode_png(rendered_image);
  png_image png_decoder{.version = PNG_IMAGE_VERSION};
  REQUIRE(png_image_begin_read_from_memory(&png_decoder, png.data(), png.size()) != 0);
  REQUIRE(png_image_finish_read(&png_decoder, nullptr, decoded.rgb.data(), 0, nullptr) != 0);
  CHECK(decoded.rgb == rendered_image.rgb);
  const std::string jpeg = io::encode_jpeg(rendered_image, 95);
  const std::unique_ptr<void, int (*)(tjhandle)> decoder(tjInitDecompress(), tjDestroy);
  REQUIRE(tjDecompress2(decoder.get(), reinterpret_cast<const unsigned char*>(jpeg.data()), jpeg.size(),
                        decoded.rgb.data(), rendered_image.width, 0, rendered_image.height, TJPF_RGB,
                        0) == 0);
  CHECK(io::compute_psnr_db(decoded, rendered_image) > 35);
}

}  // namespace gheart::render::testing
