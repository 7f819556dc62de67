#pragma once

#include <QPointF>

#include "client/qt/state/session.hpp"

namespace gheart::viewer {

/// This viewer's view settings, camera and playback state.
class ViewController : public QObject {
  Q_OBJECT
 public:
  ViewController(Connection& connection, Session& session);

  /// The view as requested. Unset fields take their values from its preset.
  v1::View get_requested_view() const;
  /// The view with every field set, for display in forms.
  const v1::View& get_resolved_view() const { return resolved_view_; }
  const v1::Playback& get_playback() const { return playback_; }
  /// The view, size and time of the displayed frame, for pick and export requests.
  v1::Shot get_current_shot() const;
  /// Time from the latest input to the display of the frame that reflects it.
  std::optional<qint64> get_latency_ms() const { return latency_ms_; }

  /// Applies `edit` to the requested view, and also to the resolved view, so that forms update before the
  /// server replies.
  void edit_view(const std::function<void(v1::View&)>& edit);
  void edit_channel(const std::string& name, const std::function<void(v1::ChannelView&)>& edit);
  void select_preset(const std::string& preset);

  void set_standard_view(const std::string& standard_view);
  void reset_camera();
  /// `drag` is in units of the image height, with x rightwards and y downwards.
  void orbit_camera(QPointF drag);
  /// Pans by `drag`, then zooms by `zoom_factor` about `zoom_centre`, which is relative to the image centre.
  void pan_and_zoom(QPointF drag, double zoom_factor = 1, QPointF zoom_centre = {});
  void set_following(bool following);

  void edit_playback(const std::function<void(v1::Playback&)>& edit);
  void seek(double time_ms);
  void step_frames(int frame_count);
  bool is_playing() const;
  /// During live playback, a viewer with steering permission pauses or resumes the simulation itself.
  void toggle_playing();

 Q_SIGNALS:
  void changed();

 private:
  void handle_message(const ReceivedMessage& incoming);
  void set_view(const v1::View& view);
  void set_camera(const v1::Camera& camera);
  std::uint32_t allocate_revision();
  bool is_revision_current(std::uint32_t echoed_revision, std::uint32_t latest_revision) const;
  bool controls_simulation() const { return session_.can_steer() && playback_.live(); }

  Connection& connection_;
  Session& session_;
  v1::View requested_view_;
  v1::View resolved_view_;
  v1::Camera camera_;
  /// The preset's values for the camera fields that are unset in `camera_`.
  v1::Camera preset_camera_;
  v1::Playback playback_;
  std::uint32_t revision_ = 0;
  std::uint32_t settings_revision_ = 0;
  /// Time since sending, for each revision that no displayed frame reflects yet.
  std::map<std::uint32_t, QElapsedTimer> pending_revisions_;
  std::optional<qint64> latency_ms_;
};

}  // namespace gheart::viewer
