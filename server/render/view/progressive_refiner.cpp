#include "server/render/view/progressive_refiner.hpp"

#include <algorithm>
#include <cmath>

namespace gheart::render {
namespace {

using namespace std::chrono_literals;

/// Ray-casting budget within a frame of 1/15 s; the remainder is for upsampling, encoding and transmission.
constexpr double kInteractiveBudgetSeconds = 0.052;
constexpr float kMinScale = 0.15F;
/// A view or scene is idle once it has been unchanged for this duration.
constexpr auto kViewIdleDelay = 180ms;
constexpr auto kSceneIdleDelay = 600ms;

}  // namespace

void ProgressiveRefiner::on_view_changed(Clock::time_point now) {
  view_changed_at_ = now;
  view_is_stale_ = true;
}

void ProgressiveRefiner::on_scene_changed(Clock::time_point now) {
  scene_changed_at_ = now;
  scene_is_stale_ = true;
}

Quality ProgressiveRefiner::select_interaction_quality() const {
  if (sharp_seconds_ > 0 && sharp_seconds_ < kInteractiveBudgetSeconds) return {QualityLevel::kSharp};
  return {QualityLevel::kDraft, draft_scale_};
}

QualityLevel ProgressiveRefiner::select_playback_level() const {
  // Replaying cached rays makes kFine cheap, so it is tried once kSharp has been displayed.
  const double seconds = is_replayable_ ? fine_replay_seconds_ : std::max(fine_seconds_, 2 * sharp_seconds_);
  return displayed_level_ >= QualityLevel::kSharp &&
                 seconds < (is_replayable_ ? 2 : 1) * kInteractiveBudgetSeconds
             ? QualityLevel::kFine
             : QualityLevel::kSharp;
}

std::optional<Quality> ProgressiveRefiner::take_next_quality(Clock::time_point now) {
  const std::optional<Clock::time_point> due_time = get_due_time();
  if (!due_time || now < *due_time) return std::nullopt;
  const bool is_moving = view_is_stale_ || now < view_changed_at_ + kViewIdleDelay;
  const bool is_playing = scene_is_stale_ || now < scene_changed_at_ + kSceneIdleDelay;
  Quality quality{displayed_level_ == QualityLevel::kDraft   ? QualityLevel::kSharp
                  : displayed_level_ == QualityLevel::kSharp ? QualityLevel::kFine
                                                             : QualityLevel::kFinest};
  if (is_moving)
    quality = select_interaction_quality();
  else if (is_playing)
    quality = {select_playback_level()};
  is_refinement_ = !is_moving && !is_playing;
  view_is_stale_ = scene_is_stale_ = false;
  return quality;
}

std::optional<ProgressiveRefiner::Clock::time_point> ProgressiveRefiner::get_due_time() const {
  if (view_is_stale_) return view_changed_at_;
  if (scene_is_stale_) return scene_changed_at_;
  if (displayed_level_ == QualityLevel::kFinest) return std::nullopt;
  if (displayed_level_ == QualityLevel::kDraft) return view_changed_at_ + kViewIdleDelay;
  return std::max(view_changed_at_ + kViewIdleDelay, scene_changed_at_ + kSceneIdleDelay);
}

bool ProgressiveRefiner::should_cancel() const {
  return view_is_stale_ || (is_refinement_ && scene_is_stale_);
}

void ProgressiveRefiner::record_render_time(Quality quality, const RenderStatistics& statistics) {
  displayed_level_ = quality.level;
  is_replayable_ = statistics.is_replayable;
  if (quality.level == QualityLevel::kDraft) {
    // Cost is proportional to the ray count. The geometric mean with the current scale damps the effect of
    // one slow image.
    const double target_scale =
        quality.scale * std::sqrt(kInteractiveBudgetSeconds / std::max(statistics.seconds, 1e-4));
    draft_scale_ = std::clamp(static_cast<float>(std::sqrt(quality.scale * target_scale)), kMinScale, 1.0F);
    if (quality.scale == 1 || sharp_seconds_ < kInteractiveBudgetSeconds)
      sharp_seconds_ = 2 * statistics.seconds / (quality.scale * quality.scale);
    fine_seconds_ = fine_replay_seconds_ = 0;
  } else if (quality.level == QualityLevel::kSharp && !statistics.was_replayed) {
    sharp_seconds_ = statistics.seconds;
  } else if (quality.level == QualityLevel::kFine) {
    (statistics.was_replayed ? fine_replay_seconds_ : fine_seconds_) = statistics.seconds;
  }
}

}  // namespace gheart::render
