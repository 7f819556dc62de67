#include "server/service/streaming/render_scheduler.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "server/render/view/view.hpp"
#include "server/settings/vec3.hpp"

namespace gheart::service {
namespace {

constexpr EncodingLevel kFinalFrameLevel{92, 1};
constexpr int kThumbnailHeight = 200;
constexpr int kThumbnailQuality = 80;

void fill_frame_metadata(const RenderTask& task, const render::Scene& scene, v1::Frame& frame) {
  frame.mutable_size()->set_width(task.size.width);
  frame.mutable_size()->set_height(task.size.height);
  frame.set_time_ms(task.source->get_timeline().frames.get_time_ms(task.frame_index));
  *frame.mutable_camera() = task.view.camera();
  frame.set_level(static_cast<int>(task.quality.level));
  for (const v1::Annotation& annotation : task.annotations) {
    const v1::Vec3& position = annotation.position_mm();
    const auto projected = render::project_point(scene, task.view, task.size, to_point(position));
    if (!projected) continue;
    v1::Point& point = (*frame.mutable_annotations())[annotation.id()];
    point.set_x(static_cast<float>(projected->x));
    point.set_y(static_cast<float>(projected->y));
  }
}

}  // namespace

RenderScheduler::RenderScheduler(GroupLister list_groups, AutoResetEvent& render_event,
                                 ServiceCounters& counters, Device meshing_device)
    : list_groups_(std::move(list_groups)),
      render_event_(render_event),
      counters_(counters),
      renderer_({.meshing_device = meshing_device}),
      thread_([this](const std::stop_token& stop_token) { run_render_loop(stop_token); }) {}

void RenderScheduler::with_renderer(std::move_only_function<void(render::Renderer&)> operation) {
  ++external_user_count_;
  const std::shared_ptr<void> scope_guard(nullptr, [this](void*) { --external_user_count_; });
  operation(renderer_);
}

void RenderScheduler::run_render_loop(const std::stop_token& stop_token) {
  while (!stop_token.stop_requested()) {
    const Clock::time_point now = Clock::now();
    RenderSelection selection{.now = now,
                              .scene_updates_allowed_at = scene_updates_allowed_at_,
                              .refinements_allowed_at = refinements_allowed_at_,
                              .wake_time = now + std::chrono::hours(1)};
    for (const auto& group : list_groups_()) group->select_target(selection);
    if (!selection.target) {
      render_event_.wait_until(stop_token, selection.wake_time);
      continue;
    }
    ViewerGroup& group = *selection.target->group;
    const std::shared_ptr<RenderTask> task = group.begin_render(*selection.target, now);
    if (!task) continue;
    try {
      render_frame(task, stop_token);
    } catch (const std::exception& failure) {
      group.fail_render(*task, to_error(failure));
    }
  }
}

void RenderScheduler::render_frame(const std::shared_ptr<RenderTask>& task,
                                   const std::stop_token& stop_token) {
  ViewerGroup& group = *task->target.group;
  const render::Scene scene =
      task->source->make_scene(task->frame_index, task->prefetch_stride, task->target.with_scan);
  if (task->unresolved_settings_version != 0) {
    group.set_resolved_view(*task, render::resolve_view(task->view, scene));
    task->unresolved_settings_version = 0;
  }
  render::RenderStatistics effort;
  task->image = renderer_.render(scene, task->view, task->size, task->quality, &effort, [&] {
    return stop_token.stop_requested() || (task->is_refinement && should_interrupt_refinement(*task));
  });
  const Clock::time_point now = Clock::now();
  if (task->image.empty() || !task->is_refinement) refinements_allowed_at_ = now + kRefinementDelay;
  if (task->image.empty()) return;

  fill_frame_metadata(*task, scene, task->encoded->frame);
  ++counters_.rendered_frames;
  counters_.render_seconds += to_seconds(now - task->start_time);
  // Rendering has a higher priority than the solver and could starve it, so limit it to half of the time.
  if (task->is_scene_update && is_competing_with_solver())
    scene_updates_allowed_at_ = now + from_seconds(effort.seconds);
  group.finish_render(*task, effort);
  asio::post(encoder_pool_, [this, task] { encode_and_publish(*task); });
}

bool RenderScheduler::should_interrupt_refinement(const RenderTask& task) const {
  return external_user_count_ > 0 || std::ranges::any_of(list_groups_(), &ViewerGroup::has_pending_change) ||
         task.target.group->is_obsolete(task);
}

bool RenderScheduler::is_competing_with_solver() const {
  return renderer_.is_software() && std::ranges::any_of(list_groups_(), &ViewerGroup::is_solver_saturated);
}

void RenderScheduler::encode_and_publish(const RenderTask& task) {
  EncodedFrame& encoded = *task.encoded;
  std::string thumbnail;
  bool is_encoded = true;
  try {
    // The final frame of a static view is sent at full quality, whatever the connection speed.
    if (task.quality.level == render::QualityLevel::kFinest) {
      encoded.jpegs[0] = encode_frame(task.image, kFinalFrameLevel);
    } else {
      for (std::size_t index = 0; index < kEncodingLevels.size(); ++index)
        if (task.encoding_levels[index])
          encoded.jpegs[index] = encode_frame(task.image, kEncodingLevels[index]);
    }
    encoded.frame.set_draw_ms(static_cast<float>(1000 * to_seconds(Clock::now() - task.start_time)));
    if (task.needs_thumbnail)
      thumbnail =
          encode_frame(task.image, {kThumbnailQuality, std::max(1, task.size.height / kThumbnailHeight)});
  } catch (const std::exception& failure) {
    spdlog::error("Frame encoding failed: {}", failure.what());
    is_encoded = false;
  }
  task.target.group->finish_encoding(task, is_encoded, std::move(thumbnail));
  render_event_.notify();
}

}  // namespace gheart::service
