#include <algorithm>

#include "server/service/streaming/viewer_group.hpp"

namespace gheart::service {
namespace {

/// Caps scene updates at about the refresh rate of a display.
constexpr auto kMinFrameInterval = std::chrono::milliseconds(15);
constexpr auto kThumbnailInterval = std::chrono::seconds(2);

ViewportRenderState& get_render_state(const RenderTarget& target) {
  return target.viewport->render_states[target.with_scan];
}

bool has_map_channel(const v1::View& resolved_view) {
  return std::ranges::any_of(resolved_view.show(), [](const std::string& name) {
    return name == "activation" || name == "repolarisation" || name == "apd" || name == "velocity";
  });
}

bool is_ready_for_frame(const Participant& participant, const ViewportRenderState& state) {
  const bool has_latest_frame = !state.latest_frame || participant.sent.frame == state.latest_frame;
  return has_latest_frame &&
         participant.viewer->get_frames_in_flight() + state.encoding_count < FrameFlowControl::kMaxInFlight;
}

}  // namespace

void ViewerGroup::update_viewport(Viewport& viewport, bool with_scan, Clock::time_point now) {
  const std::uint64_t playback_version = viewport.playhead.get_version();
  viewport.update_scene_state(state_.source, with_scan, now);
  if (playback_version != viewport.playhead.get_version()) participants_.notify_viewers();
}

std::vector<ViewerGroup::ActiveTarget> ViewerGroup::update_active_targets(Clock::time_point now) {
  std::vector<ActiveTarget> targets;
  if (!state_.source) return targets;
  for (const Participant& participant : participants_.get_all()) {
    const ActiveTarget candidate{participants_.get_viewport(participant), is_scan_shown(participant)};
    auto target = std::ranges::find(targets, &candidate.get_state(),
                                    [](const ActiveTarget& other) { return &other.get_state(); });
    if (target == targets.end()) target = targets.insert(target, candidate);
    target->has_ready_viewer |= is_ready_for_frame(participant, candidate.get_state());
  }
  for (const ActiveTarget& target : targets) update_viewport(*target.viewport, target.with_scan, now);
  return targets;
}

void ViewerGroup::select_target(RenderSelection& selection) {
  const Clock::time_point now = selection.now;
  const auto wake_by = [&](std::optional<Clock::time_point> time) {
    if (time) selection.wake_time = std::min(selection.wake_time, *time);
  };
  const std::scoped_lock lock(mutex_);
  for (const ActiveTarget& target : update_active_targets(now)) {
    if (!target.has_ready_viewer) continue;
    const ViewportRenderState& state = target.get_state();
    const Playhead& playhead = target.viewport->playhead;
    wake_by(playhead.get_next_change_time(state_.source->get_timeline()));

    // Query a copy, because the query consumes the refiner's pending changes.
    const std::optional<render::Quality> quality =
        render::ProgressiveRefiner(state.refiner).take_next_quality(now);
    if (!quality) {
      wake_by(state.refiner.get_due_time());
      continue;
    }
    Clock::time_point allowed_at = now;
    if (state.is_scene_stale && !state.is_view_stale)
      allowed_at = std::max(selection.scene_updates_allowed_at, state.last_render_time + kMinFrameInterval);
    if (!state.is_stale() && quality->level >= render::QualityLevel::kFine)
      allowed_at = selection.refinements_allowed_at;
    // The finest level would delay the next frame of a slow solver.
    if (!state.is_stale() && quality->level == render::QualityLevel::kFinest && playhead.get_state().live() &&
        state_.is_stepping)
      allowed_at = now + kRefinementDelay;
    if (allowed_at > now) {
      wake_by(allowed_at);
    } else if (!selection.target || state.last_render_time < selection.target_render_time) {
      selection.target = RenderTarget{shared_from_this(), target.viewport, target.with_scan};
      selection.target_render_time = state.last_render_time;
    }
  }
}

std::shared_ptr<RenderTask> ViewerGroup::begin_render(const RenderTarget& target, Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  ViewportRenderState& state = get_render_state(target);
  const Viewport& viewport = *target.viewport;
  // The lock was released after `select_target`, so the source and the viewers may have changed.
  if (!state_.source || state.source.lock() != state_.source) return nullptr;
  auto task = std::make_shared<RenderTask>();
  for (const Participant& participant : participants_.get_all())
    if (participants_.get_viewport(participant) == target.viewport)
      task->encoding_levels.set(participant.viewer->get_encoding_level_index());
  if (task->encoding_levels.none()) return nullptr;
  const std::optional<render::Quality> quality = state.refiner.take_next_quality(now);
  if (!quality) return nullptr;

  task->target = target;
  task->source = state_.source;
  task->frame_index = state.frame_index;
  task->prefetch_stride = viewport.playhead.get_prefetch_stride();
  task->view =
      sanitise_view(viewport.view ? *viewport.view : state_.source->get_default_view(), target.with_scan);
  if (viewport.camera) *task->view.mutable_camera() = *viewport.camera;
  if (state.settings_version != viewport.settings_version)
    task->unresolved_settings_version = viewport.settings_version;
  task->size = viewport.size;
  task->quality = *quality;
  task->is_scene_update = state.is_scene_stale && !state.is_view_stale;
  task->is_refinement = !state.is_stale();
  task->annotations = annotations_;
  task->start_time = now;
  task->encoded->author_id = viewport.author_id;
  task->encoded->serial_number = ++state.last_serial_number;
  task->encoded->frame.set_revision(viewport.revision);
  const bool is_thumbnail_due = now - last_thumbnail_time_ >= kThumbnailInterval;
  if (is_thumbnail_due) last_thumbnail_time_ = now;
  task->needs_thumbnail = is_thumbnail_due || quality->level == render::QualityLevel::kFinest;

  state.is_view_stale = state.is_scene_stale = false;
  state.last_render_time = now;
  return task;
}

void ViewerGroup::set_resolved_view(const RenderTask& task, v1::View resolved_view) {
  const auto view_state = std::make_shared<v1::ViewState>();
  *view_state->mutable_resolved() = std::move(resolved_view);
  *view_state->mutable_view() = task.view;
  view_state->set_revision(task.encoded->frame.revision());
  const std::scoped_lock lock(mutex_);
  ViewportRenderState& state = get_render_state(task.target);
  state.view_state = view_state;
  state.settings_version = task.unresolved_settings_version;
  state.shows_maps = has_map_channel(view_state->resolved());
  task.target.viewport->last_valid_view = task.view;
}

bool ViewerGroup::has_pending_change() {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(update_active_targets(Clock::now()), [](const ActiveTarget& target) {
    return target.has_ready_viewer && target.get_state().is_stale();
  });
}

bool ViewerGroup::is_obsolete(const RenderTask& task) {
  const std::scoped_lock lock(mutex_);
  const ViewportRenderState& state = get_render_state(task.target);
  const bool has_viewer =
      std::ranges::any_of(update_active_targets(Clock::now()),
                          [&](const ActiveTarget& target) { return &target.get_state() == &state; });
  return !has_viewer || state.refiner.should_cancel();
}

bool ViewerGroup::is_solver_saturated() const {
  const std::scoped_lock lock(mutex_);
  return state_.is_stepping && state_.is_saturated;
}

void ViewerGroup::finish_render(const RenderTask& task, const render::RenderStatistics& effort) {
  const std::scoped_lock lock(mutex_);
  ViewportRenderState& state = get_render_state(task.target);
  state.refiner.record_render_time(task.quality, effort);
  ++state.encoding_count;
}

void ViewerGroup::fail_render(const RenderTask& task, const v1::Error& error) {
  const std::scoped_lock lock(mutex_);
  Viewport& viewport = *task.target.viewport;
  // Record the frame as rendered, so that a corrupt frame is reported once and playback continues.
  get_render_state(task.target).refiner.record_render_time({render::QualityLevel::kFinest}, {});
  if (task.unresolved_settings_version == viewport.settings_version &&
      error.code() == v1::Error::INVALID_ARGUMENT) {
    const bool was_empty_view = viewport.view && viewport.view->ByteSizeLong() == 0;
    viewport.view = std::exchange(viewport.last_valid_view, std::nullopt).value_or(v1::View());
    ++viewport.settings_version;
    if (!was_empty_view) viewport.invalidate();
  }
  for (const Participant& participant : participants_.get_all())
    if (participants_.get_viewport(participant) == task.target.viewport)
      participant.viewer->send_error(error);
}

void ViewerGroup::finish_encoding(const RenderTask& task, bool is_encoded, std::string thumbnail) {
  const std::scoped_lock lock(mutex_);
  ViewportRenderState& state = get_render_state(task.target);
  --state.encoding_count;
  if (!is_encoded || (state.latest_frame && state.latest_frame->serial_number > task.encoded->serial_number))
    return;
  state.latest_frame = task.encoded;
  if (!thumbnail.empty()) thumbnail_ = std::move(thumbnail);
  participants_.notify_viewers();
}

}  // namespace gheart::service
