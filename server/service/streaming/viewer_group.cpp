#include "server/service/streaming/viewer_group.hpp"

#include <google/protobuf/util/message_differencer.h>

#include <algorithm>

#include "kernels/core/error.hpp"
#include "server/service/options.hpp"

namespace gheart::service {
namespace {

/// If `latest` is set and differs from `sent`, records it as sent and returns true.
template <class Message>
bool mark_sent(std::shared_ptr<const Message>& sent, const std::shared_ptr<const Message>& latest) {
  return latest && std::exchange(sent, latest) != latest;
}

}  // namespace

RpcError make_not_joined_error() { return {v1::Error::FAILED_PRECONDITION, "Join a session first."}; }

std::string ViewerGroup::add_viewer(std::shared_ptr<Viewer> viewer, const v1::Join& join) {
  const std::scoped_lock lock(mutex_);
  if (is_deleted_) throw make_session_deleted_error();
  return participants_.add_participant(std::move(viewer), join);
}

void ViewerGroup::remove_viewer(const Viewer& viewer) {
  const std::scoped_lock lock(mutex_);
  if (const Participant* participant = participants_.find_by_viewer(viewer))
    participants_.remove_participant(*participant);
}

bool ViewerGroup::contains_viewer(const Viewer& viewer) {
  const std::scoped_lock lock(mutex_);
  return participants_.find_by_viewer(viewer) != nullptr;
}

void ViewerGroup::apply_message(const Viewer& viewer, const v1::ClientMessage& message) {
  using Message = v1::ClientMessage;
  const std::scoped_lock lock(mutex_);
  Participant* participant = participants_.find_by_viewer(viewer);
  if (!participant) throw make_not_joined_error();
  switch (message.kind_case()) {
    case Message::kLook:
      return participants_.acquire_viewport(*participant).apply_look(message.look(), participant->id);
    case Message::kPlayback:
      participants_.acquire_viewport(*participant).playhead.apply_change(message.playback(), Clock::now());
      return participants_.notify_viewers();
    case Message::kResize:
      return participants_.set_size(*participant, resolve_image_size(message.resize(), kMaxStreamedSide));
    case Message::kFollow:
      return participants_.set_following(*participant, message.follow());
    case Message::kPresent:
      return participants_.set_presenter(*participant);
    case Message::kGiveControl:
      return participants_.transfer_control(*participant, message.give_control());
    case Message::kPointer:
      return participants_.set_pointer(*participant, message.pointer());
    case Message::kRename:
      return participants_.set_name(*participant, message.rename());
    default:
      throw std::logic_error("ViewerGroup::apply_message received a message that belongs to the stream");
  }
}

std::optional<v1::ServerMessage> ViewerGroup::take_update(Viewer& viewer) {
  const std::scoped_lock lock(mutex_);
  Participant* participant = participants_.find_by_viewer(viewer);
  if (!participant) return std::nullopt;
  Participant::SentState& sent = participant->sent;
  const Viewport& viewport = *participants_.get_viewport(*participant);
  const ViewportRenderState& render_state = viewport.render_states[is_scan_shown(*participant)];

  v1::ServerMessage message;
  if (mark_sent(sent.room, participants_.get_room())) {
    *message.mutable_room() = *sent.room;
    message.mutable_room()->set_you(participant->id);
  } else if (mark_sent(sent.subject,
                       viewer.get_auth().can_view_scan ? state_.subject : state_.subject_without_scan)) {
    *message.mutable_subject() = *sent.subject;
  } else if (mark_sent(sent.status, state_.status)) {
    *message.mutable_status() = *sent.status;
  } else if (mark_sent(sent.view_state, render_state.view_state) ||
             (render_state.view_state && sent.playback_version != viewport.playhead.get_version())) {
    sent.playback_version = viewport.playhead.get_version();
    v1::ViewState& view_state = *message.mutable_view_state() = *sent.view_state;
    *view_state.mutable_playback() = viewport.playhead.get_state();
    if (viewport.author_id != participant->id) view_state.clear_revision();
  } else if (participants_.is_following(*participant) &&
             mark_sent(sent.pointer, participants_.get_pointer())) {
    *message.mutable_pointer() = *sent.pointer;
  } else if (viewer.get_frames_in_flight() < FrameFlowControl::kMaxInFlight &&
             mark_sent(sent.frame, render_state.latest_frame)) {
    v1::Frame& frame = *message.mutable_frame() = sent.frame->frame;
    frame.set_jpeg(sent.frame->select_jpeg(viewer.get_encoding_level_index()));
    frame.set_sequence(viewer.record_frame_sent());
    if (sent.frame->author_id != participant->id) frame.clear_revision();
  } else {
    return std::nullopt;
  }
  return message;
}

void ViewerGroup::publish_state(PublishedState state) {
  const std::scoped_lock lock(mutex_);
  std::swap(state_, state);
  if (state.subject != state_.subject || state.status != state_.status) participants_.notify_viewers();
}

void ViewerGroup::publish_session_info(const v1::SessionEntry& entry, const AnnotationList& annotations) {
  const auto is_equal = [](const v1::Annotation& left, const v1::Annotation& right) {
    return google::protobuf::util::MessageDifferencer::Equals(left, right);
  };
  const std::scoped_lock lock(mutex_);
  participants_.set_session_info(entry, annotations);
  if (std::ranges::equal(annotations, annotations_, is_equal)) return;
  annotations_ = annotations;
  for (const Participant& participant : participants_.get_all())
    participants_.get_viewport(participant)->invalidate();
}

void ViewerGroup::switch_to_live_playback() {
  v1::Playback live;
  live.set_live(true);
  live.set_loop(false);
  const std::scoped_lock lock(mutex_);
  for (const Participant& participant : participants_.get_all())
    participants_.get_viewport(participant)->playhead.apply_change(live, Clock::now());
}

void ViewerGroup::mark_deleted() {
  const std::scoped_lock lock(mutex_);
  is_deleted_ = true;
  while (!participants_.get_all().empty())
    participants_.evict_participant(participants_.get_all().back(), to_error(make_session_deleted_error()));
}

std::size_t ViewerGroup::count_active_viewers() {
  const std::scoped_lock lock(mutex_);
  participants_.remove_ended_participants();
  return participants_.get_all().size();
}

std::optional<std::string> ViewerGroup::find_viewer_name(const std::string& viewer_id) {
  const std::scoped_lock lock(mutex_);
  const Participant* participant = participants_.find_by_id(viewer_id);
  return participant ? std::optional(participant->name) : std::nullopt;
}

void ViewerGroup::claim_control(const AuthContext& auth, const std::string& viewer_id) {
  const std::scoped_lock lock(mutex_);
  participants_.remove_ended_participants();
  participants_.claim_control(auth, viewer_id);
}

std::string ViewerGroup::get_thumbnail() const {
  const std::scoped_lock lock(mutex_);
  return thumbnail_;
}

bool ViewerGroup::is_scan_shown(const Participant& participant) const {
  // Without a scan in the source, all viewers share one render state. While a run is reopened there is no
  // source, and that state may still hold a frame of the previous source's scan.
  return participant.viewer->get_auth().can_view_scan || (state_.source && !state_.source->has_scan());
}

}  // namespace gheart::service
