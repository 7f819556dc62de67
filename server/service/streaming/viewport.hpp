#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>

#include "gheart/v1/service.pb.h"
#include "server/render/view/progressive_refiner.hpp"
#include "server/service/sessions/scene_source.hpp"
#include "server/service/streaming/frame_encoding.hpp"

namespace gheart::service {

/// One rendered image, encoded once for each encoding level that its viewers use.
struct EncodedFrame {
  /// `sequence` and `jpeg` are unset; they depend on the viewer.
  v1::Frame frame;
  std::array<std::string, kEncodingLevels.size()> jpegs;
  /// The viewer that `frame.revision` refers to.
  std::string author_id;
  std::uint64_t serial_number = 0;

  /// Returns the JPEG of `level_index`, or the nearest one available, preferring a smaller one.
  const std::string& select_jpeg(int level_index) const;
};

/// The render state of a viewport, either with or without the scan.
struct ViewportRenderState {
  render::ProgressiveRefiner refiner;
  /// The inputs of the latest render.
  std::weak_ptr<SceneSource> source;
  std::int64_t frame_index = -1;
  SceneRevisions revisions;
  /// What has changed since that render started.
  bool is_view_stale = true;
  bool is_scene_stale = false;
  Clock::time_point last_render_time{};

  /// The view and its resolved form at `settings_version`.
  std::shared_ptr<const v1::ViewState> view_state;
  std::uint64_t settings_version = 0;
  bool shows_maps = false;

  std::uint64_t last_serial_number = 0;
  int encoding_count = 0;
  std::shared_ptr<const EncodedFrame> latest_frame;

  bool is_stale() const { return is_view_stale || is_scene_stale; }
};

/// A view, an image size and a playhead. All viewers of a viewport share its rendered and encoded frames. The
/// mutex of the owning ViewerGroup guards it.
struct Viewport {
  /// If empty, the source's default view is rendered.
  std::optional<v1::View> view;
  std::optional<v1::Camera> camera;
  /// Restored if `view` fails to render.
  std::optional<v1::View> last_valid_view;
  /// Incremented by every view change other than a camera move.
  std::uint64_t settings_version = 1;
  std::string author_id;
  std::uint32_t revision = 0;
  io::Size size;
  Playhead playhead;
  /// Indexed by whether the scan is shown.
  std::array<ViewportRenderState, 2> render_states;

  /// Returns a copy with reset render states.
  std::shared_ptr<Viewport> clone() const;
  /// Throws InputError, leaving the viewport unchanged.
  void apply_look(const v1::Look& look, const std::string& viewer_id);
  void resize(io::Size new_size);
  /// Marks the view stale.
  void invalidate();
  /// Advances the playhead, and marks the scene of `render_states[with_scan]` stale if its inputs have
  /// changed.
  void update_scene_state(const std::shared_ptr<SceneSource>& source, bool with_scan, Clock::time_point now);
};

/// Returns 768 x 768 for an unset `size`. Throws InputError if a side is outside [1, max_side].
io::Size resolve_image_size(const v1::PictureSize& size, int max_side);

}  // namespace gheart::service
