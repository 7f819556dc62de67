#pragma once

#include <bitset>
#include <memory>
#include <optional>

#include "server/service/streaming/participants.hpp"

namespace gheart::service {

class ViewerGroup;

/// Identifies the render state of a viewport that has viewers. Only `group` may dereference `viewport`.
struct RenderTarget {
  std::shared_ptr<ViewerGroup> group;
  std::shared_ptr<Viewport> viewport;
  bool with_scan = false;
};

/// One scheduling pass: its inputs, and the result accumulated over all viewer groups.
struct RenderSelection {
  Clock::time_point now;
  /// Earliest start of a render that only shows a new simulation frame.
  Clock::time_point scene_updates_allowed_at;
  /// Earliest start of a slow refinement.
  Clock::time_point refinements_allowed_at;

  /// The least recently rendered target that is due, and the time of that render.
  std::optional<RenderTarget> target;
  Clock::time_point target_render_time;
  /// When another target may become due without a notification.
  Clock::time_point wake_time;
};

/// Refinements start only after this time without changes in any viewport.
inline constexpr auto kRefinementDelay = std::chrono::milliseconds(300);

/// A copy of everything needed to render and encode one frame without a lock.
struct RenderTask {
  RenderTarget target;
  std::shared_ptr<SceneSource> source;
  std::int64_t frame_index = 0;
  std::int64_t prefetch_stride = 0;
  v1::View view;
  /// The viewport's settings version if `view` has yet to be resolved; otherwise 0.
  std::uint64_t unresolved_settings_version = 0;
  io::Size size;
  render::Quality quality;
  bool is_scene_update = false;
  bool is_refinement = false;
  AnnotationList annotations;
  std::bitset<kEncodingLevels.size()> encoding_levels;
  bool needs_thumbnail = false;
  Clock::time_point start_time;

  io::RgbImage image;
  std::shared_ptr<EncodedFrame> encoded = std::make_shared<EncodedFrame>();
};

}  // namespace gheart::service
