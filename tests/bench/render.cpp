// The G-Heart half of render.py: times the renderer on one scene, and writes the scene's volumes for VTK.
//
//   bench_render OUTPUT_DIRECTORY [SCENARIO]
//
// Without a scenario the scene is the phantom, on 200 x 200 x 300 voxels. Results are printed as JSON.

#include <chrono>
#include <cmath>
#include <ctime>
#include <format>
#include <fstream>
#include <future>
#include <print>
#include <thread>

#include "server/anatomy/model.hpp"
#include "server/render/phantom.hpp"
#include "server/render/view/progressive_refiner.hpp"
#include "server/render/volume/overlay_volume.hpp"
#include "server/scenes/heart_scenes.hpp"
#include "server/simulation/scenario.hpp"
#include "server/simulation/simulation.hpp"

namespace {

using namespace gheart;
using namespace gheart::render;
using Clock = std::chrono::steady_clock;
using Scenes = std::array<Scene, 2>;

constexpr io::Size kSize{768, 768};
constexpr int kOrbitSteps = 6;

Scenes make_scenes(const char* scenario) {
  if (scenario == nullptr) {
    const Phantom phantom({200, 200, 300}, 16);
    return {phantom.make_scene(0.5), phantom.make_scene(0.52)};
  }
  const auto model = simulation::build_anatomy(simulation::load_scenario(scenario));
  Scenes scenes{scenes::HeartSceneBuilder(model).make_scene()};
  scenes[1] = scenes[0];
  add_phantom_wave(scenes[0], model->get_grid(), 0.5);
  add_phantom_wave(scenes[1], model->get_grid(), 0.52);
  return scenes;
}

/// Writes two bytes per voxel of the anatomy grid: the voltage normalised to its window, and the anatomy
/// value.
void write_volume(const Scene& scene, const std::string& path) {
  const Channel& anatomy = *scene.find_channel(kAnatomy);
  const Channel& voltage = *scene.find_channel("voltage");
  const OverlayLayout layout(voltage);
  std::vector<float> overlay_values(layout.geometry.get_voxel_count(), voltage.window->first);
  for (const glm::uvec2 source : layout.sources) overlay_values[source.x] = (*voltage.values)[source.y];
  std::string bytes;
  for (std::int64_t i = 0; i < anatomy.geometry.get_voxel_count(); ++i) {
    const glm::dvec3 position = anatomy.geometry.get_position_mm(anatomy.geometry.get_voxel_coordinates(i));
    const glm::ivec3 voxel =
        glm::round((position - layout.geometry.origin_mm) / layout.geometry.steps_mm[0][0]);
    const float value =
        overlay_values[layout.geometry.contains(voxel) ? layout.geometry.get_linear_index(voxel) : 0];
    bytes += static_cast<char>(std::lround(255 * (value - voltage.window->first) /
                                           (voltage.window->second - voltage.window->first)));
    bytes += static_cast<char>(std::lround(255 * (*anatomy.values)[i]));
  }
  std::ofstream(path, std::ios::binary) << bytes;
}

double get_elapsed_seconds(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

/// Returns the wall and CPU seconds per frame as JSON.
template <class Draw>
std::string time_frames(int frame_count, Draw draw_frame) {
  const Clock::time_point start = Clock::now();
  const std::clock_t cpu_start = std::clock();
  for (int frame = 0; frame < frame_count; ++frame) draw_frame(frame);
  return std::format(R"({{"wall": {}, "cpu": {}}})", get_elapsed_seconds(start) / frame_count,
                     static_cast<double>(std::clock() - cpu_start) / CLOCKS_PER_SEC / frame_count);
}

/// Times interactive rendering as the server performs it, including JPEG encoding: 10 warm-up view changes,
/// 30 timed ones, then the latency until an image of sharp quality.
template <class Change>
std::string time_interaction(Renderer& renderer, const Scene& scene, v1::View view, Change change) {
  ProgressiveRefiner refiner;
  Quality quality;
  int step = 0;
  const auto draw_frame = [&] {
    RenderStatistics statistics;
    quality = *refiner.take_next_quality(std::max(Clock::now(), *refiner.get_due_time()));
    io::encode_jpeg(renderer.render(scene, view, kSize, quality, &statistics));
    refiner.record_render_time(quality, statistics);
  };
  const auto apply_change = [&](int) {
    change(view, ++step);
    refiner.on_view_changed(Clock::now());
    draw_frame();
  };
  time_frames(10, apply_change);
  const std::string frame_times_json = time_frames(30, apply_change);
  const float scale = quality.scale;
  const Clock::time_point release_time = Clock::now();
  if (quality.level == QualityLevel::kDraft) {
    std::this_thread::sleep_until(*refiner.get_due_time());
    draw_frame();
  }
  return std::format(R"({{"frame": {}, "scale": {}, "sharp_after": {}}})", frame_times_json, scale,
                     get_elapsed_seconds(release_time));
}

/// Times an orbit at 1920 x 1080, while other threads encode earlier frames.
std::string time_full_hd_orbit(Renderer& renderer, const Scene& scene, v1::View view) {
  std::array<std::future<std::string>, 4> encodings;
  const int frame_count = renderer.is_software() ? 2 : 1000;
  return time_frames(frame_count, [&](int frame) {
    view.mutable_camera()->set_azimuth_deg(1 + 360.0 * frame / frame_count);
    io::RgbImage image = renderer.render(scene, view, {1920, 1080}, {QualityLevel::kSharp});
    encodings[frame % encodings.size()] =
        std::async(std::launch::async, [image = std::move(image)] { return io::encode_jpeg(image); });
    if (frame + 1 == frame_count) encodings = {};
  });
}

std::string run_benchmarks(Renderer& renderer, const Scenes& scenes, double opacity,
                           const std::string& image_path) {
  v1::View view;
  settings::read_toml(
      std::format("lighting.occlusion = 0\n[[channels]]\nname = 'anatomy'\nmode = 'volume'\n"
                  "opacity = [{{ value = 0.3, opacity = 0 }}, {{ value = 0.5, opacity = {} }}]",
                  opacity),
      "bench", view);
  const auto draw_frame = [&](int frame) {
    return renderer.render(scenes[frame % 2], view, kSize, {QualityLevel::kSharp});
  };
  std::ofstream(image_path, std::ios::binary) << io::encode_png(draw_frame(0));
  draw_frame(1);
  const std::string static_json = time_frames(20, draw_frame);
  const std::string orbit_json = time_frames(kOrbitSteps, [&](int frame) {
    view.mutable_camera()->set_azimuth_deg(360.0 * (frame + 1) / kOrbitSteps - 15);
    draw_frame(1);
  });
  const auto drag_camera = [](v1::View& edited_view, int step) {
    edited_view.mutable_camera()->set_azimuth_deg(3 * step);
  };
  const auto change_kappa = [](v1::View& edited_view, int step) { edited_view.set_kappa_t(0.01 * step); };
  const auto change_opacity_curve = [](v1::View& edited_view, int step) {
    edited_view.mutable_channels(0)->mutable_opacity(0)->set_value(0.2 + 0.005 * step);
  };
  return std::format(
      R"({{"opacity": {}, "orbit": {}, "still": {}, "drag": {}, "kappa": {}, "curve": {}, "full_hd": {}}})",
      opacity, orbit_json, static_json, time_interaction(renderer, scenes[1], view, drag_camera),
      time_interaction(renderer, scenes[1], view, change_kappa),
      time_interaction(renderer, scenes[1], view, change_opacity_curve),
      time_full_hd_orbit(renderer, scenes[1], view));
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) {
    std::print(stderr, "usage: bench_render OUTPUT_DIRECTORY [SCENARIO]\n");
    return 2;
  }
  const std::string directory = argv[1];
  const Scenes scenes = make_scenes(argc > 2 ? argv[2] : nullptr);
  for (int frame = 0; frame < 2; ++frame)
    write_volume(scenes[frame], std::format("{}/volume{}.raw", directory, frame));
  const Scene& scene = scenes[0];
  const io::ImageGeometry& grid = scene.find_channel(kAnatomy)->geometry;
  const RenderPlan plan(scene, {}, kSize, {QualityLevel::kSharp});
  const auto format_vector = [](auto vector) {
    return std::format("[{}, {}, {}]", vector.x, vector.y, vector.z);
  };
  Renderer renderer;
  std::print(
      R"({{"device": "{}", "dims": {}, "spacing": {}, "origin": {}, "centre": {}, "eye": {}, "up": {}, "field_of_view": {}, )"
      R"("opacity_length": {}, "orbit_steps": {}, "translucent": {}, "dense": {}}})"
      "\n",
      renderer.get_device_description(), format_vector(grid.dims), get_voxel_size_mm(grid),
      format_vector(grid.origin_mm), format_vector(scene.centre_mm),
      format_vector(scene.centre_mm - plan.camera.forward / plan.camera.inverse_eye_distance),
      format_vector(plan.camera.up), plan.view.camera().field_of_view_deg(), scene.opacity_length_mm,
      kOrbitSteps, run_benchmarks(renderer, scenes, 0.04, directory + "/gheart-translucent.png"),
      run_benchmarks(renderer, scenes, 0.6, directory + "/gheart-dense.png"));
}
