#include "server/service/sessions/heart_source.hpp"

#include <algorithm>
#include <cstring>
#include <format>
#include <set>

#include "server/anatomy/model.hpp"
#include "server/recording/format/records.hpp"
#include "server/service/sessions/trace_rows.hpp"

namespace gheart::service {
namespace {

constexpr std::size_t kMaxMarks = 200;

std::string format_with_separators(std::int64_t count) {
  return count < 1000 ? std::to_string(count)
                      : std::format("{},{:03}", format_with_separators(count / 1000), count % 1000);
}

bool is_bitwise_equal(const std::vector<float>& left, const std::vector<float>& right) {
  return left.size() == right.size() &&
         std::memcmp(left.data(), right.data(), left.size() * sizeof(float)) == 0;
}

v1::Status make_marks_and_warnings(const v1::Summary& summary, const std::vector<v1::Event>& events) {
  std::vector<std::pair<double, std::string>> marks;
  for (const v1::StimulusResult& stimulus : summary.stimuli())
    for (const double time_ms : stimulus.pulse_ms()) marks.emplace_back(time_ms, "stimulus");
  for (const v1::Event& event : events) {
    if (event.has_at_ms() && event.has_region()) marks.emplace_back(event.at_ms(), event.region().kind());
    if (event.has_drug()) marks.emplace_back(event.at_ms(), "drug");
  }
  std::ranges::sort(marks);
  v1::Status status;
  for (std::size_t index = marks.size() - std::min(marks.size(), kMaxMarks); index < marks.size(); ++index) {
    v1::Status::Mark& mark = *status.add_marks();
    mark.set_time_ms(marks[index].first);
    mark.set_kind(marks[index].second);
  }
  *status.mutable_warnings() = summary.warnings();
  return status;
}

}  // namespace

HeartSource::HeartSource(std::shared_ptr<recording::RunReader> reader,
                         std::shared_ptr<const anatomy::Model> model, const v1::View& view)
    : reader_(std::move(reader)),
      model_(model),
      cache_(reader_),
      view_(sanitise_view(view, true)),
      scenes_(model, view, false),
      scene_data_(reader_->get_scenario()) {
  if (model->get_context_image())
    scenes_with_scan_ = std::make_unique<scenes::HeartSceneBuilder>(std::move(model), view, true);
  if (const double interval_ms = reader_->get_manifest().frame_interval_ms(); interval_ms > 0)
    timeline_.frames.interval_ms = interval_ms;
  timeline_.default_speed_ms_per_s = std::max(50.0, 10 * timeline_.frames.interval_ms);
  timeline_.is_growing = true;
}

Timeline HeartSource::get_timeline() const {
  const std::scoped_lock lock(mutex_);
  return timeline_;
}

SceneRevisions HeartSource::get_revisions() const {
  const std::scoped_lock lock(mutex_);
  return {revisions_.shapes + trial_.get_revision(), revisions_.maps};
}

render::Scene HeartSource::make_scene(std::int64_t frame, std::int64_t prefetch_stride, bool with_scan) {
  std::unique_lock lock(mutex_);
  const double time_ms = timeline_.frames.get_time_ms(frame);
  // The newest frame of a live run represents the present, so a run paused between frames shows a new lesion.
  const bool is_present = timeline_.is_growing && frame == timeline_.frames.end - 1;
  scenes::HeartState state =
      scene_data_.make_heart_state(time_ms, is_present ? std::max(time_ms, simulated_ms_) : time_ms);
  if (const auto cached = unwritten_frames_.find(frame); cached != unwritten_frames_.end())
    state.snapshot = cached->second;
  lock.unlock();
  trial_.apply_to_heart_state(state);
  if (!state.snapshot) state.snapshot = read_frame(frame, prefetch_stride);
  return (with_scan && has_scan() ? *scenes_with_scan_ : scenes_).make_scene(state);
}

std::shared_ptr<const simulation::Snapshot> HeartSource::read_frame(std::int64_t frame,
                                                                    std::int64_t prefetch_stride) {
  reader_->refresh();
  const recording::FrameRange stored_frames = reader_->get_frame_range();
  if (!stored_frames.empty())
    return cache_.get_frame(std::clamp(frame, stored_frames.first, stored_frames.end - 1), prefetch_stride);
  const std::scoped_lock lock(mutex_);
  return unwritten_frames_.empty() ? nullptr : unwritten_frames_.rbegin()->second;
}

v1::Subject HeartSource::get_subject() const {
  const std::scoped_lock lock(mutex_);
  const BrickGrid& grid = *reader_->get_grid();
  v1::Subject subject;
  subject.set_summary(std::format("{} cells at {:g} mm, {}{}", format_with_separators(grid.get_cell_count()),
                                  grid.get_spacing_mm(), reader_->get_scenario().tissue().model(),
                                  device_.empty()     ? ""
                                  : device_ == "cuda" ? ", on the GPU"
                                                      : ", on the CPU"));
  subject.set_spacing_mm(grid.get_spacing_mm());
  return subject;
}

void HeartSource::fill_status(v1::Status& status) const {
  const std::scoped_lock lock(mutex_);
  status.MergeFrom(marks_and_warnings_);
  status.set_dropped_frames(dropped_frames_);
  trial_.fill_status(status);
}

v1::Traces HeartSource::get_traces(double after_ms, double until_ms, int max_values) const {
  const std::scoped_lock lock(mutex_);
  return select_rows(traces_, after_ms, until_ms, max_values);
}

v1::TriedPacing HeartSource::try_pacing(const v1::TryPacingRequest& request,
                                        simulation::SimulationOptions options) {
  std::vector<v1::Event> applied_events;
  {
    const std::scoped_lock lock(mutex_);
    const double until_ms = timeline_.frames.get_time_ms(timeline_.frames.end);
    std::ranges::copy_if(events_, std::back_inserter(applied_events), [&](const v1::Event& event) {
      return event.has_at_ms() && event.at_ms() < until_ms;
    });
  }
  std::ranges::stable_sort(applied_events, {}, &v1::Event::at_ms);
  options.anatomy = model_;
  return trial_.run_trial(request, reader_->get_scenario(), std::move(applied_events), options);
}

void HeartSource::load_run_directory() {
  reader_->refresh();
  const v1::RunManifest manifest = reader_->get_manifest();
  const bool is_growing = reader_->is_being_written();
  // Frames remain playable when other files of the run are corrupt.
  std::set<std::string> corruption_errors;
  const auto read = [&](const auto& read_part) -> decltype(read_part()) {
    try {
      return read_part();
    } catch (const CorruptFileError& error) {
      corruption_errors.insert(error.what());
      return {};
    }
  };
  v1::Traces traces = read([&] { return reader_->read_traces(); });
  const std::vector<v1::FilamentSet> filaments = read([&] { return reader_->read_filaments(); });
  update_maps([&](simulation::MapKind map) { return read([&] { return reader_->read_map_values(map); }); });
  v1::Summary summary = read([&] { return reader_->read_summary(); }).value_or(v1::Summary());
  for (const std::string& warning : corruption_errors) summary.add_warnings(warning);
  update_summary(summary, {manifest.steering().begin(), manifest.steering().end()});

  const std::scoped_lock lock(mutex_);
  if (const recording::FrameRange frames = reader_->get_frame_range(); !frames.empty())
    timeline_.frames = frames;
  timeline_.is_growing = is_growing;
  dropped_frames_ = manifest.dropped_frames();
  traces_ = std::move(traces);
  for (const v1::FilamentSet& set : filaments) scene_data_.add_filament_set(set);
}

void HeartSource::add_frame(std::int64_t frame_index, std::shared_ptr<const simulation::Snapshot> snapshot,
                            const recording::FrameRange& stored_frames, std::int64_t dropped_frame_count) {
  const bool is_recorded = stored_frames.interval_ms > 0;
  const std::scoped_lock lock(mutex_);
  std::erase_if(unwritten_frames_,
                [&](const auto& cached) { return !is_recorded || cached.first < stored_frames.end; });
  unwritten_frames_[frame_index] = std::move(snapshot);
  timeline_.frames.first =
      stored_frames.empty() ? unwritten_frames_.begin()->first : std::min(stored_frames.first, frame_index);
  timeline_.frames.end = frame_index + 1;
  dropped_frames_ = dropped_frame_count;
}

void HeartSource::update_traces(const simulation::Simulation& simulation) {
  const std::scoped_lock lock(mutex_);
  append_rows(traces_, simulation.get_traces(), traces_.time_ms_size(),
              simulation.get_traces().time_ms_size());
  const auto& sets = simulation.get_filaments();
  for (int index = scene_data_.get_filament_set_count(); index < sets.size(); ++index)
    scene_data_.add_filament_set(sets[index]);
}

void HeartSource::update_measurements(const simulation::Simulation& simulation) {
  update_maps([&](simulation::MapKind map) { return simulation.compute_map(map); });
  update_summary(simulation.compute_summary(), simulation.get_steering_log());
}

void HeartSource::mark_complete() {
  const std::scoped_lock lock(mutex_);
  timeline_.is_growing = false;
}

void HeartSource::update_maps(const MapReader& read) {
  for (const recording::MapName& entry : recording::kMapNames) {
    std::vector<float> values = read(entry.map);
    // Only this thread writes the maps, so it can read them without the lock.
    const render::SharedValues previous = scene_data_.find_map(entry.map);
    if (values.empty() || (previous && is_bitwise_equal(*previous, values))) continue;
    const std::scoped_lock lock(mutex_);
    scene_data_.set_map(entry.map, std::move(values));
    ++(entry.map == simulation::MapKind::kRegions ? revisions_.shapes : revisions_.maps);
  }
}

void HeartSource::update_summary(const v1::Summary& summary, const std::vector<v1::Event>& steering) {
  const std::vector<v1::Event> events = scenes::collect_events(reader_->get_scenario(), steering);
  const std::scoped_lock lock(mutex_);
  if (scene_data_.set_markers(summary, events)) ++revisions_.shapes;
  simulated_ms_ = summary.simulated_ms();
  marks_and_warnings_ = make_marks_and_warnings(summary, events);
  events_ = events;
  device_ = summary.device();
}

}  // namespace gheart::service
