#include "server/cli/render_source.hpp"

#include <algorithm>
#include <format>

#include "server/anatomy/model.hpp"
#include "server/recording/reader.hpp"
#include "server/recording/run.hpp"
#include "server/render/scene/statistics.hpp"
#include "server/render/view/view.hpp"
#include "server/scenes/image_scenes.hpp"
#include "server/scenes/mesh_shape.hpp"
#include "server/scenes/run_scene_data.hpp"
#include "server/simulation/scenario.hpp"

namespace gheart::cli {
namespace {

v1::View apply_view_overrides(const v1::View& view, const std::vector<std::string>& overrides) {
  v1::Scenario scenario;
  *scenario.mutable_view() = view;
  for (const std::string& assignment : overrides) {
    if (!assignment.starts_with("view."))
      throw InputError(
          std::format("--set {}: only keys that start with 'view.' affect the rendered image", assignment));
    settings::apply_override(scenario, assignment);
  }
  settings::validate_settings(scenario.view(), "view");
  return scenario.view();
}

class RunRenderSource : public RenderSource {
 public:
  RunRenderSource(const std::filesystem::path& directory, const std::vector<std::string>& overrides)
      : run_(directory) {
    view_ = apply_view_overrides(run_.get_scenario().view(), overrides);
    scenes_.emplace(run_.get_anatomy(), view_);
    data_ = scenes::RunSceneData::read_run(run_, render::list_required_channels(view_));
    if (!run_.get_frame_range().empty()) frames_ = run_.get_frame_range();
  }

  std::int64_t get_default_frame_index() const override {
    const std::vector<float> times = render::compute_quantiles(
        render::subsample_values(run_.read_map_values(simulation::MapKind::kActivation), 20'000));
    return times.empty() || run_.get_frame_range().empty()
               ? frames_.end - 1
               : frames_.find_nearest_frame(times[times.size() / 2]);
  }

  render::Scene make_scene(std::int64_t frame) override {
    if (!run_.get_frame_range().empty() && frame != loaded_frame_index_)
      snapshot_ = run_.read_frame_snapshot(loaded_frame_index_ = frame);
    scenes::HeartState state =
        data_->make_heart_state(snapshot_ ? snapshot_->time_ms : run_.get_scenario().duration_ms());
    state.snapshot = snapshot_;
    return scenes_->make_scene(state);
  }

 private:
  recording::RunReader run_;
  std::optional<scenes::HeartSceneBuilder> scenes_;
  std::optional<scenes::RunSceneData> data_;
  std::shared_ptr<const simulation::Snapshot> snapshot_;
  std::int64_t loaded_frame_index_ = -1;
};

class ImageRenderSource : public RenderSource {
 public:
  ImageRenderSource(const std::filesystem::path& path, const std::vector<std::string>& overrides)
      : scenes_(std::make_shared<const io::Image>(io::read_image(path))) {
    view_ = apply_view_overrides({}, overrides);
    frames_.end = scenes_.get_frame_count();
    for (int i = 0; i < view_.meshes_size(); ++i)
      meshes_.push_back(scenes::read_mesh_shape(view_.meshes(i), i));
  }

  render::Scene make_scene(std::int64_t frame) override {
    render::Scene scene = scenes_.make_scene(static_cast<int>(frame));
    scene.shapes = meshes_;
    return scene;
  }

 private:
  scenes::ImageSceneBuilder scenes_;
  std::vector<std::shared_ptr<const render::Shape>> meshes_;
};

class AnatomyRenderSource : public RenderSource {
 public:
  explicit AnatomyRenderSource(const v1::Scenario& scenario)
      : scene_(scenes::HeartSceneBuilder(recording::load_scenario_anatomy(scenario), scenario.view())
                   .make_scene()) {
    view_ = scenario.view();
  }

  render::Scene make_scene(std::int64_t) override { return scene_; }

 private:
  render::Scene scene_;
};

}  // namespace

std::int64_t RenderSource::find_frame_index(double time_ms, const std::string& option_name) const {
  if (frames_.interval_ms == 0) throw InputError(option_name + ": only a run with recorded frames has times");
  const double first = frames_.get_time_ms(frames_.first);
  const double last = frames_.get_time_ms(frames_.end - 1);
  if (!(time_ms >= first && time_ms < last + frames_.interval_ms))
    throw InputError(std::format("{}: the run has frames from {} to {} ms, and none at {}", option_name,
                                 first, last, time_ms));
  return frames_.find_nearest_frame(time_ms);
}

std::unique_ptr<RenderSource> open_render_source(const std::filesystem::path& path,
                                                 const std::vector<std::string>& overrides) {
  if (recording::is_run_directory(path)) return std::make_unique<RunRenderSource>(path, overrides);
  if (path.extension() == ".toml")
    return std::make_unique<AnatomyRenderSource>(simulation::load_scenario(path, overrides));
  return std::make_unique<ImageRenderSource>(path, overrides);
}

}  // namespace gheart::cli
