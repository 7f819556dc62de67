// Scenes built from images and models, and their derived volumes.
#include <cstring>
#include <fstream>
#include <random>

#include "server/anatomy/model.hpp"
#include "server/render/view/view.hpp"
#include "server/render/volume/skip_field.hpp"
#include "server/scenes/heart_scenes.hpp"
#include "server/scenes/image_scenes.hpp"
#include "server/simulation/scenario.hpp"
#include "server/simulation/simulation.hpp"
#include "tests/render/support.hpp"
#include "tests/support/paths.hpp"

namespace gheart::render::testing {
namespace {

scenes::ImageSceneBuilder make_image_scene_builder(const std::vector<Channel>& frames) {
  auto image = std::make_shared<io::Image>();
  image->geometry = frames.front().geometry;
  image->frame_count = static_cast<int>(frames.size());
  image->type = io::ValueType::kFloat32;
  const std::size_t frame_bytes = image->geometry.get_voxel_count() * sizeof(float);
  image->samples.reset(new std::byte[frame_bytes * frames.size()]);
  for (std::size_t i = 0; i < frames.size(); ++i)
    std::memcpy(&image->samples[i * frame_bytes], frames[i].values->data(), frame_bytes);
  return scenes::ImageSceneBuilder(image);
}

std::shared_ptr<const anatomy::Model> build_test_model(const std::string& anatomy) {
  return simulation::build_anatomy(simulation::parse_scenario("duration_ms = 1\n[anatomy]\n" + anatomy));
}

scenes::HeartState make_excited_state(const anatomy::Model& model) {
  auto snapshot = std::make_shared<simulation::Snapshot>();
  snapshot->voltage_mv.assign(model.get_grid()->get_slot_count(), 20);
  snapshot->states["Ca_i_mM"].assign(model.get_grid()->get_slot_count(), 0.0005F);
  scenes::HeartState state{snapshot};
  for (const char* map : {"activation", "apd", "regions"})
    state.maps[map] = std::make_shared<const std::vector<float>>(model.get_grid()->get_slot_count(), 5);
  return state;
}

}  // namespace

TEST_CASE("equalisation compensates for photobleaching in a time series") {
  const auto frame = [](double gain) {
    return make_field_channel("", glm::ivec3(20), 1, [=](glm::dvec3 position) {
      return gain * (position.x + 0.1 * position.y + 11);
    });
  };
  const scenes::ImageSceneBuilder scenes = make_image_scene_builder({frame(1), frame(0.5)});
  const auto measure_frame_psnr_db = [&](const std::string& equalise) {
    const v1::View view = parse_test_view(
        "slice.plane = 'axial'\nchannels = [{ name = 'image', equalise = " + equalise + " }]");
    return io::compute_psnr_db(
        get_shared_renderer().render(scenes.make_scene(0), view, kSmallSize, kSharpQuality),
        get_shared_renderer().render(scenes.make_scene(1), view, kSmallSize, kSharpQuality));
  };
  CHECK(measure_frame_psnr_db("false") < 20);
  CHECK(measure_frame_psnr_db("true") > 45);
  CHECK(scenes.make_scene(1).channels[0].values == scenes.make_scene(1).channels[0].values);
  CHECK_THROWS_AS(scenes.make_scene(2), InputError);
}

TEST_CASE("a label image shows each label's colour without interpolation between labels") {
  const scenes::ImageSceneBuilder scenes =
      make_image_scene_builder({make_field_channel("", glm::ivec3(30), 1, [](glm::dvec3 position) {
        return glm::length(position) > 12 ? 0 : position.x < 0 ? 1 : 3;
      })});
  const Scene scene = scenes.make_scene();
  const v1::View view = parse_test_view(
      kFlatViewToml +
      "channels = [{ name = 'labels', colours = ['#000000', '#ff0000', '#0000ff', '#00ff00'] }]");
  const io::RgbImage rendered = get_shared_renderer().render(scene, view, kSmallSize, kSharpQuality);
  CHECK(get_pixel_colour(rendered, {0.3, 0.5}) == glm::dvec3(1, 0, 0));
  CHECK(get_pixel_colour(rendered, {0.7, 0.5}) == glm::dvec3(0, 1, 0));
  CHECK(get_pixel_colour(rendered).b == 0);
  CHECK(get_shared_renderer().pick(scene, view, kSmallSize, 0.7, 0.5).values(0).category() == "3");

  const v1::View label_three_view =
      parse_test_view(kFlatViewToml +
                      "show = ['labels']\nchannels = [{ name = 'labels', opacity = [{ value "
                      "= 2, opacity = 0 }, { value = 3, opacity = 1 }] }]");
  CHECK_FALSE(get_shared_renderer().pick(scene, label_three_view, kSmallSize, 0.3, 0.5).hit());
  CHECK(get_shared_renderer().pick(scene, label_three_view, kSmallSize, 0.7, 0.5).hit());
}

TEST_CASE("a histogram counts values, and joint value and gradient bins") {
  const Scene scene = make_test_scene(
      {make_field_channel("image", {20, 20, 20}, 1, [](glm::dvec3 position) { return position.x > 5; })});
  const v1::Histogram result = compute_histogram(scene, "image");
  CHECK(result.counts(0) == 6000);
  CHECK(*result.counts().rbegin() == 2000);
  // One layer of voxels on each side of the step has the full gradient.
  CHECK(*result.joint_counts().rbegin() == 400);
  CHECK(result.joint_counts(0) == 5600);
  CHECK_THROWS_AS(compute_histogram(scene, "other"), InputError);
}

TEST_CASE("skip distances never exceed the Chebyshev distance, and are exact up to 3") {
  std::mt19937 generator(11);
  for (int trial = 0; trial < 20; ++trial) {
    CellRanges ranges;
    ranges.cells.dims = {1 + generator() % 30, 1 + generator() % 20, 1 + generator() % 10};
    ranges.low = ranges.high = std::vector<std::uint8_t>(ranges.cells.get_voxel_count());
    std::vector<glm::ivec3> occupied_cells;
    occupied_cells.reserve(3);
    for (int i = 0; i < 3; ++i)
      occupied_cells.push_back(ranges.cells.get_voxel_coordinates(static_cast<std::int64_t>(generator()) %
                                                                  ranges.cells.get_voxel_count()));
    for (const glm::ivec3 cell : occupied_cells) ranges.high[ranges.cells.get_linear_index(cell)] = 200;
    const std::vector<std::uint8_t> distances = compute_skip_distances(ranges, Visibility().set(100));
    int violation_count = 0;
    for (std::int64_t i = 0; i < ranges.cells.get_voxel_count(); ++i) {
      int exact_distance = 255;
      for (const glm::ivec3 cell : occupied_cells) {
        const glm::ivec3 offset = glm::abs(cell - ranges.cells.get_voxel_coordinates(i));
        exact_distance = std::min(exact_distance, std::max({offset.x, offset.y, offset.z}));
      }
      violation_count += distances[i] > exact_distance || distances[i] < std::min(exact_distance, 3);
    }
    CHECK(violation_count == 0);
  }
}

TEST_CASE("sheets, slabs and meshes are rendered at their world positions") {
  for (const std::string size : {"[20, 10, 0]", "[20, 10, 3]"}) {
    const auto model = build_test_model("spacing_mm = 0.5\nslab_mm = " + size);
    const gheart::testing::TemporaryDirectory directory;
    std::ofstream(directory / "lid.obj") << "v 0 0 6\nv 5 0 6\nv 0 10 6\nf 1 2 3\n";
    v1::View view = parse_test_view("");
    view.add_meshes()->set_file(directory / "lid.obj");
    const Scene scene = scenes::HeartSceneBuilder(model, view).make_scene(make_excited_state(*model));
    const auto pick = [&](glm::dvec3 point) {
      const glm::dvec2 screen_position = *project_point(scene, view, kSmallSize, point);
      return get_shared_renderer().pick(scene, view, kSmallSize, screen_position.x, screen_position.y);
    };
    CHECK(std::abs(pick({15, 5, 0}).position_mm().z() - (size == "[20, 10, 0]" ? 0 : 3)) < 0.5);
    CHECK(pick({15, 5, 0}).in_tissue());
    CHECK(pick({2, 3, 6}).position_mm().z() == doctest::Approx(6).epsilon(0.01));
  }
}

TEST_CASE("every preset renders the built-in heart, and vessels have no voltage overlay") {
  const auto model = build_test_model("builtin = 'heart'\nspacing_mm = 2");
  const Scene scene = scenes::HeartSceneBuilder(model).make_scene(make_excited_state(*model));
  const v1::SceneInfo info = describe_scene(scene);
  CHECK(info.presets_size() == 18);
  const io::RgbImage empty_image =
      get_shared_renderer().render(scene, parse_test_view("show = ['voltage']"), kSmallSize, kSharpQuality);
  for (const v1::Preset& preset : info.presets())
    CHECK_MESSAGE(io::compute_psnr_db(
                      get_shared_renderer().render(scene, parse_test_view("preset = '" + preset.name() + "'"),
                                                   kSmallSize, kSharpQuality),
                      empty_image) < 30,
                  preset.name());

  const v1::View view = parse_test_view(kFlatViewToml +
                                        "channels = [{ name = 'anatomy', colours = ['#ff0000'] }, { name = "
                                        "'voltage', colours = ['#00ff00'] }]");
  const io::RgbImage rendered = get_shared_renderer().render(scene, view, kSmallSize, kSharpQuality);
  int agreement_counts[2] = {};
  int hit_count = 0;
  for (int i = 0; i < 13 * 13; ++i) {
    const glm::dvec2 normalised_position = (5.0 * glm::dvec2(glm::ivec2(i % 13, i / 13)) + 2.5) / 65.0;
    const v1::Pick pick =
        get_shared_renderer().pick(scene, view, kSmallSize, normalised_position.x, normalised_position.y);
    hit_count += pick.hit();
    agreement_counts[pick.in_tissue()] +=
        pick.hit() && pick.in_tissue() == (get_pixel_colour(rendered, normalised_position).g > 0.5);
  }
  CHECK(agreement_counts[0] > 5);
  CHECK(agreement_counts[1] > 5);
  CHECK(agreement_counts[0] + agreement_counts[1] >= hit_count - 2);
}

}  // namespace gheart::render::testing
