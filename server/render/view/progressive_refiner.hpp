#pragma once

#include <chrono>
#include <optional>

#include "server/render/renderer.hpp"

namespace gheart::render {

/// Selects the quality of each image of one view: drafts at about 15 Hz while the view changes, then
/// increasing quality while it is idle. The caller reports changes, renders at the quality from
/// `take_next_quality`, and calls `record_render_time`.
class ProgressiveRefiner {
 public:
  using Clock = std::chrono::steady_clock;

  /// Call when the camera, a setting or the image size changes.
  void on_view_changed(Clock::time_point now);
  /// Call when the scene's values change.
  void on_scene_changed(Clock::time_point now);

  /// Returns the quality to render now, if an image is due. Later changes make another image due.
  std::optional<Quality> take_next_quality(Clock::time_point now);
  /// Time at which the next image is due if nothing changes; nullopt once the kFinest image has been
  /// rendered.
  std::optional<Clock::time_point> get_due_time() const;
  /// True if a change has made the refinement in progress obsolete; for use as `is_cancelled`.
  bool should_cancel() const;
  /// Records the cost of the image that `take_next_quality` requested. Not needed for a cancelled image.
  void record_render_time(Quality quality, const RenderStatistics& statistics);

 private:
  Quality select_interaction_quality() const;
  QualityLevel select_playback_level() const;

  Clock::time_point view_changed_at_{};
  Clock::time_point scene_changed_at_{};
  bool view_is_stale_ = true;
  bool scene_is_stale_ = false;
  /// The image in progress only refines one that is already displayed.
  bool is_refinement_ = false;
  bool is_replayable_ = false;
  QualityLevel displayed_level_ = QualityLevel::kDraft;
  float draft_scale_ = 0.4F;
  /// Latest times to cast a full image at kSharp and kFine, and to replay one at kFine; 0 if unknown.
  double sharp_seconds_ = 0;
  double fine_seconds_ = 0;
  double fine_replay_seconds_ = 0;
};

}  // namespace gheart::render
