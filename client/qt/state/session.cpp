#include "client/qt/state/session.hpp"

namespace gheart::viewer {

Session::Session(Connection& connection) : connection_(connection) {
  connect(&connection, &Connection::received, this, &Session::handle_message);
  connect(&connection, &Connection::opened, this, [this] { unacknowledged_sequence_ = 0; });
  reset_for_session(std::nullopt);
}

void Session::reset_for_session(const std::optional<std::string>& session) {
  expected_session_id_ = session;
  acknowledge_frame();
  room_.Clear();
  subject_.Clear();
  status_.Clear();
  status_.set_phase(v1::Status::PREPARING);
  frame_ = {};
  pointer_.reset();
  Q_EMIT cleared();
  Q_EMIT subject_changed();
  Q_EMIT changed();
  Q_EMIT frame_changed();
}

void Session::handle_message(const ReceivedMessage& incoming) {
  const v1::ServerMessage& message = incoming.message;
  if (message.has_frame()) unacknowledged_sequence_ = message.frame().sequence();
  // A session's first message is its Room. Earlier messages belong to the previous session.
  const bool is_expected = message.has_room() && expected_session_id_ &&
                           message.room().session().id() ==
                               (expected_session_id_->empty() ? connection_.get_description().home_session()
                                                              : *expected_session_id_);
  if (get_id().empty() && !is_expected) return acknowledge_frame();
  switch (message.kind_case()) {
    case v1::ServerMessage::kRoom: {
      const std::string previous_controller = std::exchange(room_, message.room()).controller();
      if (!previous_controller.empty() && previous_controller != room_.you() &&
          room_.controller() == room_.you())
        Q_EMIT connection_.notification_raised("You have control of the simulation.", false);
      return Q_EMIT changed();
    }
    case v1::ServerMessage::kSubject:
      subject_ = message.subject();
      Q_EMIT subject_changed();
      return Q_EMIT changed();
    case v1::ServerMessage::kStatus:
      if (message.status().dropped_frames() > 0 && status_.dropped_frames() == 0)
        Q_EMIT connection_.notification_raised(
            "This run has filled its disk quota, and now drops its oldest frames.", false);
      status_ = message.status();
      return Q_EMIT changed();
    case v1::ServerMessage::kFrame:
      frame_ = incoming;
      return Q_EMIT frame_changed();
    case v1::ServerMessage::kPointer:
      pointer_ = QPointF(message.pointer().x(), message.pointer().y());
      if (pointer_->x() < 0) pointer_.reset();
      return Q_EMIT pointer_changed();
    default:
      return;
  }
}

void Session::acknowledge_frame() {
  if (unacknowledged_sequence_ == 0) return;
  connection_.send([this](auto& message) { message.set_acknowledge(unacknowledged_sequence_); });
  unacknowledged_sequence_ = 0;
  if (!get_image().isNull())
    Q_EMIT frame_shown(1e-6 * static_cast<double>(frame_.receipt_timer.nsecsElapsed()));
}

void Session::set_running(bool running) {
  v1::DriveRequest request;
  request.set_session(get_id());
  request.set_running(running);
  connection_.send_request(request, this);
}

bool Session::is_unfinished() const {
  return status_.phase() != v1::Status::FINISHED && status_.phase() != v1::Status::FAILED;
}

const v1::Room::Viewer& Session::find_viewer(const std::string& id) const {
  for (const v1::Room::Viewer& viewer : room_.viewers())
    if (viewer.id() == id) return viewer;
  return v1::Room::Viewer::default_instance();
}

const v1::ChannelInfo& Session::find_channel(const std::string& name) const {
  return find_by_name(subject_.scene().channels(), name);
}

}  // namespace gheart::viewer
