#pragma once

#include <list>
#include <memory>
#include <string>

#include "server/service/streaming/viewer.hpp"
#include "server/service/streaming/viewport.hpp"

namespace gheart::service {

using AnnotationList = google::protobuf::RepeatedPtrField<v1::Annotation>;

/// A viewer's state within one session.
struct Participant {
  std::shared_ptr<Viewer> viewer;
  std::string id;
  std::string name;
  io::Size size;
  /// Null while the participant presents or follows.
  std::shared_ptr<Viewport> own_viewport;

  /// The latest state of each kind that has been sent.
  struct SentState {
    std::shared_ptr<const v1::Subject> subject;
    std::shared_ptr<const v1::Status> status;
    std::shared_ptr<const v1::Room> room;
    std::shared_ptr<const v1::Point> pointer;
    std::shared_ptr<const v1::ViewState> view_state;
    std::uint64_t playback_version = 0;
    std::shared_ptr<const EncodedFrame> frame;
  } sent;

  v1::Role get_role() const { return viewer->get_auth().role; }
};

/// The participants of a session, their viewports, and the presenter and controller roles. The presenter and
/// the followers use one shared viewport, which persists after they leave. Not thread-safe: ViewerGroup
/// guards it.
class Participants {
 public:
  /// Returns the participant's id. Throws InputError, leaving the state unchanged.
  std::string add_participant(std::shared_ptr<Viewer> viewer, const v1::Join& join);
  /// Destroys `participant`.
  void remove_participant(const Participant& participant);
  /// Also sends `reason` to the viewer.
  void evict_participant(const Participant& participant, const v1::Error& reason);
  /// Removes the participants whose stream has ended.
  void remove_ended_participants();

  Participant* find_by_id(const std::string& id);
  Participant* find_by_viewer(const Viewer& viewer);
  const std::list<Participant>& get_all() const { return participants_; }

  const std::shared_ptr<Viewport>& get_viewport(const Participant& participant) const;
  /// Returns a viewport that `participant` may modify; a follower stops following.
  Viewport& acquire_viewport(Participant& participant);
  bool is_following(const Participant& participant) const {
    return !participant.own_viewport && participant.id != presenter_id_;
  }

  void set_size(Participant& participant, io::Size size);
  void set_name(Participant& participant, const std::string& name);
  void set_following(Participant& participant, bool should_follow);
  void set_presenter(Participant& participant);
  void set_pointer(const Participant& participant, const v1::Point& point);

  void transfer_control(const Participant& sender, const std::string& recipient_id);
  /// Throws RpcError if another participant has control; otherwise `viewer_id` becomes the controller.
  /// `viewer_id` is empty for a request made outside a stream.
  void claim_control(const AuthContext& auth, const std::string& viewer_id);

  /// Sets the fields of the Room message that do not describe participants.
  void set_session_info(const v1::SessionEntry& entry, const AnnotationList& annotations);
  const std::shared_ptr<const v1::Room>& get_room() const { return room_; }
  const std::shared_ptr<const v1::Point>& get_pointer() const { return pointer_; }
  void notify_viewers() const;

 private:
  /// Rebuilds the Room message, and applies the participants' sizes to their viewports.
  void publish_room();
  void clear_presenter(const Participant& participant);
  void hide_pointer();

  std::list<Participant> participants_;
  std::shared_ptr<Viewport> shared_viewport_ = std::make_shared<Viewport>();
  std::string presenter_id_;
  std::string controller_id_;
  int guest_count_ = 0;
  v1::Room session_info_;
  std::shared_ptr<const v1::Room> room_;
  std::shared_ptr<const v1::Point> pointer_;
};

}  // namespace gheart::service
