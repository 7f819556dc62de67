#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "server/service/streaming/render_task.hpp"

namespace gheart::service {

/// The state that a session publishes to its viewers.
struct PublishedState {
  /// Null while the session is closed or opening.
  std::shared_ptr<SceneSource> source;
  std::shared_ptr<const v1::Subject> subject;
  std::shared_ptr<const v1::Subject> subject_without_scan;
  std::shared_ptr<const v1::Status> status;
  bool is_stepping = false;
  /// The solver is slower than the requested pace.
  bool is_saturated = false;
};

/// The viewers of one session, with their viewports and frames. Thread-safe. No method does I/O or renders,
/// and none calls the session. Create it with std::make_shared.
class ViewerGroup : public std::enable_shared_from_this<ViewerGroup> {
 public:
  explicit ViewerGroup(std::string session_id) : session_id_(std::move(session_id)) {}

  const std::string& get_session_id() const { return session_id_; }

  // Called by streams.

  /// Returns the viewer's id within the session. Throws InputError and RpcError.
  std::string add_viewer(std::shared_ptr<Viewer> viewer, const v1::Join& join);
  void remove_viewer(const Viewer& viewer);
  bool contains_viewer(const Viewer& viewer);
  /// Applies a message that changes a viewport, a name or a role. Throws InputError and RpcError.
  void apply_message(const Viewer& viewer, const v1::ClientMessage& message);
  /// Returns the next state update or frame that `viewer` has not been sent.
  std::optional<v1::ServerMessage> take_update(Viewer& viewer);

  // Called by the session and by request handlers.

  void publish_state(PublishedState state);
  /// Invalidates all viewports if the annotations change.
  void publish_session_info(const v1::SessionEntry& entry, const AnnotationList& annotations);
  void switch_to_live_playback();
  /// Evicts all viewers, and rejects new ones.
  void mark_deleted();
  /// Removes viewers whose stream has ended, and returns the number that remain.
  std::size_t count_active_viewers();
  std::optional<std::string> find_viewer_name(const std::string& viewer_id);
  /// See Participants::claim_control.
  void claim_control(const AuthContext& auth, const std::string& viewer_id);
  /// The latest thumbnail JPEG, or an empty string.
  std::string get_thumbnail() const;

  // Called by the render scheduler; defined in viewer_group_rendering.cpp.

  /// Advances the playheads, and adds this group's viewports to `selection`.
  void select_target(RenderSelection& selection);
  /// Returns null if `target` no longer needs a frame.
  std::shared_ptr<RenderTask> begin_render(const RenderTarget& target, Clock::time_point now);
  void set_resolved_view(const RenderTask& task, v1::View resolved_view);
  /// Whether a viewer is waiting for a viewport that has changed.
  bool has_pending_change();
  /// Whether the refinement `task` is outdated or has no viewer.
  bool is_obsolete(const RenderTask& task);
  bool is_solver_saturated() const;
  /// Must be followed by `finish_encoding`.
  void finish_render(const RenderTask& task, const render::RenderStatistics& effort);
  /// Reports `error` to the viewport's viewers, and reverts an invalid view.
  void fail_render(const RenderTask& task, const v1::Error& error);
  /// Publishes `task.encoded` if `is_encoded`, and a non-empty `thumbnail`.
  void finish_encoding(const RenderTask& task, bool is_encoded, std::string thumbnail);

 private:
  /// A render state that has viewers.
  struct ActiveTarget {
    std::shared_ptr<Viewport> viewport;
    bool with_scan = false;
    /// At least one viewer could be sent a new frame immediately.
    bool has_ready_viewer = false;

    ViewportRenderState& get_state() const { return viewport->render_states[with_scan]; }
  };

  // These require `mutex_`.
  bool is_scan_shown(const Participant& participant) const;
  /// Lists the active targets, after advancing their playheads to `now`.
  std::vector<ActiveTarget> update_active_targets(Clock::time_point now);
  void update_viewport(Viewport& viewport, bool with_scan, Clock::time_point now);

  const std::string session_id_;
  mutable std::mutex mutex_;
  Participants participants_;
  PublishedState state_;
  AnnotationList annotations_;
  std::string thumbnail_;
  Clock::time_point last_thumbnail_time_{};
  bool is_deleted_ = false;
};

/// The error for a message that is only valid within a session.
RpcError make_not_joined_error();

}  // namespace gheart::service
