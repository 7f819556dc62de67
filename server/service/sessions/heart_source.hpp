#pragma once

#include <map>
#include <mutex>
#include <vector>

#include "server/recording/frame_cache.hpp"
#include "server/scenes/run_scene_data.hpp"
#include "server/service/sessions/scene_source.hpp"
#include "server/service/sessions/trial_pacing.hpp"

namespace gheart::service {

/// The frames of a run directory. A run in this process also supplies frames that are not yet on disk, so
/// live viewing is playback at the newest frame.
class HeartSource final : public SceneSource {
 public:
  /// Reads the mesh files that `view` references.
  HeartSource(std::shared_ptr<recording::RunReader> reader, std::shared_ptr<const anatomy::Model> model,
              const v1::View& view);

  Timeline get_timeline() const override;
  render::Scene make_scene(std::int64_t frame, std::int64_t prefetch_stride, bool with_scan) override;
  bool has_scan() const override { return scenes_with_scan_ != nullptr; }
  SceneRevisions get_revisions() const override;
  v1::Subject get_subject() const override;
  v1::View get_default_view() const override { return view_; }
  void fill_status(v1::Status& status) const override;
  v1::Traces get_traces(double after_ms, double until_ms, int max_values) const override;
  /// `options.anatomy` is ignored.
  v1::TriedPacing try_pacing(const v1::TryPacingRequest& request, simulation::SimulationOptions options);

  // The remaining methods must be called by one thread at a time.

  /// Loads the current contents of the run directory.
  void load_run_directory();
  /// Caches `snapshot`, and evicts the cached frames that are in `stored_frames`.
  void add_frame(std::int64_t frame_index, std::shared_ptr<const simulation::Snapshot> snapshot,
                 const recording::FrameRange& stored_frames, std::int64_t dropped_frame_count);
  /// Copies new trace rows and filaments; cheap.
  void update_traces(const simulation::Simulation& simulation);
  /// Copies the maps and the summary; costs as much as several frames.
  void update_measurements(const simulation::Simulation& simulation);
  void mark_complete();

 private:
  using MapReader = std::function<std::vector<float>(simulation::MapKind)>;
  void update_maps(const MapReader& read);
  void update_summary(const v1::Summary& summary, const std::vector<v1::Event>& steering);
  std::shared_ptr<const simulation::Snapshot> read_frame(std::int64_t frame, std::int64_t prefetch_stride);

  const std::shared_ptr<recording::RunReader> reader_;
  const std::shared_ptr<const anatomy::Model> model_;
  recording::FrameCache cache_;
  const v1::View view_;
  const scenes::HeartSceneBuilder scenes_;
  std::unique_ptr<const scenes::HeartSceneBuilder> scenes_with_scan_;
  TrialPacing trial_;

  mutable std::mutex mutex_;
  Timeline timeline_;
  std::map<std::int64_t, std::shared_ptr<const simulation::Snapshot>> unwritten_frames_;
  std::int64_t dropped_frames_ = 0;
  scenes::RunSceneData scene_data_;
  /// Time of the latest summary, which may lie between two frames.
  double simulated_ms_ = 0;
  std::vector<v1::Event> events_;
  v1::Traces traces_;
  v1::Status marks_and_warnings_;
  std::string device_;
  SceneRevisions revisions_;
};

}  // namespace gheart::service
