#include "client/qt/state/view_controller.hpp"

#include "client/qt/state/viewport_maths.hpp"

namespace gheart::viewer {

ViewController::ViewController(Connection& connection, Session& session)
    : connection_(connection), session_(session) {
  connect(&connection, &Connection::received, this, &ViewController::handle_message);
  connect(&session, &Session::cleared, this, [this] {
    resolved_view_.Clear();
    playback_.Clear();
    pending_revisions_.clear();
    Q_EMIT changed();
  });
  connect(&session, &Session::frame_shown, this, [this] {
    const auto displayed_revision = pending_revisions_.find(session_.get_frame().revision());
    if (displayed_revision == pending_revisions_.end()) return;
    latency_ms_ = displayed_revision->second.elapsed();
    pending_revisions_.erase(pending_revisions_.begin(), std::next(displayed_revision));
  });
}

void ViewController::handle_message(const ReceivedMessage& incoming) {
  if (session_.get_id().empty()) return;
  const v1::Frame& frame = incoming.message.frame();
  if (incoming.message.has_frame() && is_revision_current(frame.revision(), revision_))
    camera_ = frame.camera();
  if (!incoming.message.has_view_state()) return;
  const v1::ViewState& state = incoming.message.view_state();
  playback_ = state.playback();
  if (state.has_view() && is_revision_current(state.revision(), settings_revision_)) {
    requested_view_ = state.view();
    resolved_view_ = state.resolved();
    preset_camera_ = resolved_view_.camera();
    std::vector<const google::protobuf::FieldDescriptor*> explicit_fields;
    v1::Camera::GetReflection()->ListFields(requested_view_.camera(), &explicit_fields);
    for (const auto* field : explicit_fields) v1::Camera::GetReflection()->ClearField(&preset_camera_, field);
  }
  Q_EMIT changed();
}

/// The server's echo of an earlier revision must not overwrite a later one. Revision 0 is another viewer's
/// change.
bool ViewController::is_revision_current(std::uint32_t echoed_revision, std::uint32_t latest_revision) const {
  if (echoed_revision != 0) return echoed_revision >= latest_revision;
  return !pending_revisions_.contains(latest_revision) ||
         pending_revisions_.at(latest_revision).hasExpired(1000);
}

std::uint32_t ViewController::allocate_revision() {
  pending_revisions_[++revision_].start();
  pending_revisions_.erase(revision_ - 500);
  return revision_;
}

v1::View ViewController::get_requested_view() const {
  v1::View view = requested_view_;
  *view.mutable_camera() = camera_;
  return view;
}

v1::Shot ViewController::get_current_shot() const {
  v1::Shot shot;
  *shot.mutable_view() = get_requested_view();
  *shot.mutable_size() = session_.get_frame().size();
  shot.set_time_ms(session_.get_frame().time_ms());
  return shot;
}

void ViewController::set_view(const v1::View& view) {
  requested_view_ = view;
  camera_ = view.camera();
  settings_revision_ = allocate_revision();
  connection_.send([&](auto& message) {
    message.mutable_look()->set_revision(revision_);
    *message.mutable_look()->mutable_view() = view;
  });
}

void ViewController::edit_view(const std::function<void(v1::View&)>& edit) {
  v1::View new_view = get_requested_view();
  edit(new_view);
  set_view(new_view);
  edit(resolved_view_);
  Q_EMIT changed();
}

void ViewController::edit_channel(const std::string& name,
                                  const std::function<void(v1::ChannelView&)>& edit) {
  edit_view([&](v1::View& view) {
    if (!find_by_name(view.channels(), name).has_name()) view.add_channels()->set_name(name);
    for (v1::ChannelView& channel : *view.mutable_channels())
      if (channel.name() == name) edit(channel);
  });
}

void ViewController::select_preset(const std::string& preset) {
  v1::View new_view;
  new_view.set_preset(preset);
  // A slice view faces its plane, so its camera angles are not comparable with those of other views.
  const bool has_slice = resolved_view_.slice().has_plane() && resolved_view_.slice().plane() != "none";
  if (!has_slice && !preset.ends_with("_axis")) *new_view.mutable_camera() = camera_;
  set_view(new_view);
}

void ViewController::set_camera(const v1::Camera& camera) {
  camera_ = camera;
  allocate_revision();
  connection_.send([&](auto& message) {
    message.mutable_look()->set_revision(revision_);
    *message.mutable_look()->mutable_camera() = camera;
  });
}

void ViewController::set_standard_view(const std::string& standard_view) {
  set_camera(make_standard_camera(standard_view));
}

void ViewController::reset_camera() { set_camera(session_.get_subject().view().camera()); }

void ViewController::orbit_camera(QPointF drag) { set_camera(compute_orbit(camera_, preset_camera_, drag)); }

void ViewController::pan_and_zoom(QPointF drag, double zoom_factor, QPointF zoom_centre) {
  set_camera(compute_pan_and_zoom(camera_, preset_camera_, drag, zoom_factor, zoom_centre));
}

void ViewController::set_following(bool following) {
  pending_revisions_.clear();
  connection_.send([&](auto& message) { message.set_follow(following); });
}

void ViewController::edit_playback(const std::function<void(v1::Playback&)>& edit) {
  connection_.send([&](auto& message) { edit(*message.mutable_playback()); });
}

void ViewController::seek(double time_ms) {
  edit_playback([&](auto& playback) {
    playback.set_time_ms(time_ms);
    playback.set_playing(false);
  });
}

void ViewController::step_frames(int frame_count) {
  seek(session_.get_frame().time_ms() +
       frame_count * session_.get_status().interval_ms() * std::max(1U, playback_.stride()));
}

bool ViewController::is_playing() const {
  return controls_simulation() ? session_.get_status().phase() != v1::Status::PAUSED : playback_.playing();
}

void ViewController::toggle_playing() {
  if (controls_simulation()) return session_.set_running(!is_playing());
  const bool is_at_end =
      !session_.is_unfinished() && session_.get_frame().time_ms() >= session_.get_status().last_ms();
  edit_playback([&](auto& playback) {
    playback.set_playing(!is_playing());
    if (playback.playing() && is_at_end) playback.set_time_ms(session_.get_status().first_ms());
  });
}

}  // namespace gheart::viewer
