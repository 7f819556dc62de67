#pragma once

#include "client/qt/network/connection.hpp"

namespace gheart::viewer {

/// Client-side copy of the state of this window's session.
class Session : public QObject {
  Q_OBJECT
 public:
  explicit Session(Connection& connection);

  /// Clears all state, and then accepts only messages of `session`. An empty ID is the link's default
  /// session.
  void reset_for_session(const std::optional<std::string>& session);
  /// Call after the frame is displayed. Until then the server sends at most one more frame.
  void acknowledge_frame();
  void set_running(bool running);

  const v1::Room& get_room() const { return room_; }
  const v1::Subject& get_subject() const { return subject_; }
  const v1::Status& get_status() const { return status_; }
  const v1::Frame& get_frame() const { return frame_.message.frame(); }
  const QImage& get_image() const { return frame_.image; }
  /// The presenter's pointer, in normalised image coordinates.
  std::optional<QPointF> get_presenter_pointer() const { return pointer_; }

  const std::string& get_id() const { return room_.session().id(); }
  bool is_ready() const { return subject_.has_scene(); }
  bool is_image() const { return room_.session().kind() == v1::SessionEntry::IMAGE; }
  bool is_unfinished() const;
  bool is_owner() const { return connection_.get_description().role() == v1::ROLE_OWNER; }
  bool can_control() const { return connection_.get_description().role() >= v1::ROLE_CONTROL; }
  bool can_steer() const { return can_control() && room_.session().kind() == v1::SessionEntry::LIVE; }
  bool is_presenting() const { return !get_id().empty() && room_.presenter() == room_.you(); }
  /// `find_viewer` and `find_channel` return a default message if there is no match.
  const v1::Room::Viewer& find_viewer(const std::string& id) const;
  const v1::ChannelInfo& find_channel(const std::string& name) const;
  const v1::Room::Viewer& get_local_viewer() const { return find_viewer(room_.you()); }

 Q_SIGNALS:
  /// The room, subject or status has changed.
  void changed();
  /// Emitted before `changed`.
  void subject_changed();
  void frame_changed();
  void pointer_changed();
  /// `latency_ms` is the time from receiving the frame to displaying it.
  void frame_shown(double latency_ms);
  void cleared();

 private:
  void handle_message(const ReceivedMessage& incoming);

  Connection& connection_;
  std::optional<std::string> expected_session_id_;
  v1::Room room_;
  v1::Subject subject_;
  v1::Status status_;
  ReceivedMessage frame_;
  /// Sequence number of this connection's latest frame, or 0 if it has been acknowledged.
  std::uint64_t unacknowledged_sequence_ = 0;
  std::optional<QPointF> pointer_;
};

/// Returns the entry called `name`, or a default instance if there is none.
template <class Entry>
const Entry& find_by_name(const google::protobuf::RepeatedPtrField<Entry>& entries, const std::string& name) {
  const auto match =
      std::find_if(entries.begin(), entries.end(), [&](const Entry& entry) { return entry.name() == name; });
  return match == entries.end() ? Entry::default_instance() : *match;
}

}  // namespace gheart::viewer
