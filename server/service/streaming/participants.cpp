#include "server/service/streaming/participants.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/core/error.hpp"
#include "server/base/sha256.hpp"
#include "server/service/auth/tokens.hpp"
#include "server/service/options.hpp"

namespace gheart::service {
namespace {

constexpr std::size_t kMaxViewerNameBytes = 80;

RpcError make_control_conflict_error(const Participant& controller) {
  return {v1::Error::FAILED_PRECONDITION,
          controller.name + " has control of the simulation. Request it first."};
}

}  // namespace

std::string Participants::add_participant(std::shared_ptr<Viewer> viewer, const v1::Join& join) {
  const AuthContext& auth = viewer->get_auth();
  validate_text(join.name(), "name", kMaxViewerNameBytes);
  const io::Size size = resolve_image_size(join.size(), kMaxStreamedSide);
  std::string id = join.client_key().empty()
                       ? generate_id()
                       : compute_sha256_hex(auth.link_id + "/" + join.client_key()).substr(0, 12);
  const std::shared_ptr<Viewport> requested_viewport = shared_viewport_->clone();
  if (join.has_playback()) requested_viewport->playhead.apply_change(join.playback(), Clock::now());
  if (join.has_view()) {
    v1::Look look;
    *look.mutable_view() = join.view();
    requested_viewport->apply_look(look, id);
  }

  // A reconnecting client replaces its previous stream and keeps its roles.
  if (const Participant* previous = find_by_id(id)) {
    const auto role_ids = std::pair(presenter_id_, controller_id_);
    evict_participant(
        *previous, make_error(v1::Error::CANCELLED, "This viewer has joined again from another connection."));
    std::tie(presenter_id_, controller_id_) = role_ids;
  }
  std::string name = auth.user.empty() ? join.name() : auth.user;
  if (name.empty()) name = auth.role == v1::ROLE_OWNER ? "Owner" : "Guest " + std::to_string(++guest_count_);
  Participant& participant = participants_.emplace_back(std::move(viewer), id, std::move(name), size);

  if (presenter_id_ == id) presenter_id_.clear();
  const bool is_automatic = join.stance() == v1::Join::AUTOMATIC;
  const bool has_initial_state = join.has_view() || join.has_playback();
  if (is_automatic && presenter_id_.empty() && auth.role >= v1::ROLE_CONTROL) {
    presenter_id_ = id;
    if (has_initial_state) shared_viewport_ = requested_viewport;
  } else if (join.stance() == v1::Join::ALONE || (is_automatic && has_initial_state)) {
    participant.own_viewport = requested_viewport;
  }
  publish_room();
  return id;
}

void Participants::remove_participant(const Participant& participant) {
  clear_presenter(participant);
  if (controller_id_ == participant.id) controller_id_.clear();
  participants_.remove_if([address = &participant](const Participant& other) { return &other == address; });
  if (participants_.empty()) shared_viewport_ = shared_viewport_->clone();
  publish_room();
}

void Participants::evict_participant(const Participant& participant, const v1::Error& reason) {
  participant.viewer->send_left(reason);
  remove_participant(participant);
}

void Participants::remove_ended_participants() {
  for (auto next = participants_.begin(); next != participants_.end();)
    if (const Participant& participant = *next++; participant.viewer->is_ended())
      remove_participant(participant);
}

Participant* Participants::find_by_id(const std::string& id) {
  const auto found = std::ranges::find(participants_, id, &Participant::id);
  return found == participants_.end() ? nullptr : &*found;
}

Participant* Participants::find_by_viewer(const Viewer& viewer) {
  const auto found = std::ranges::find_if(
      participants_, [&](const Participant& participant) { return participant.viewer.get() == &viewer; });
  return found == participants_.end() ? nullptr : &*found;
}

const std::shared_ptr<Viewport>& Participants::get_viewport(const Participant& participant) const {
  return participant.own_viewport ? participant.own_viewport : shared_viewport_;
}

Viewport& Participants::acquire_viewport(Participant& participant) {
  if (is_following(participant)) set_following(participant, false);
  return *get_viewport(participant);
}

void Participants::set_size(Participant& participant, io::Size size) {
  participant.size = size;
  publish_room();
}

void Participants::set_name(Participant& participant, const std::string& name) {
  validate_text(name, "name", kMaxViewerNameBytes);
  if (!participant.viewer->get_auth().user.empty())
    throw RpcError(v1::Error::PERMISSION_DENIED,
                   "The name is set by the sign-on proxy and cannot be changed.");
  if (!name.empty()) participant.name = name;
  publish_room();
}

void Participants::set_following(Participant& participant, bool should_follow) {
  if (should_follow) {
    participant.own_viewport.reset();
  } else if (!participant.own_viewport) {
    participant.own_viewport = shared_viewport_->clone();
  }
  clear_presenter(participant);
  publish_room();
}

void Participants::set_presenter(Participant& participant) {
  participant.viewer->get_auth().require_role(v1::ROLE_CONTROL);
  if (participant.own_viewport) shared_viewport_ = std::exchange(participant.own_viewport, nullptr);
  presenter_id_ = participant.id;
  hide_pointer();
  publish_room();
}

void Participants::clear_presenter(const Participant& participant) {
  if (presenter_id_ != participant.id) return;
  presenter_id_.clear();
  hide_pointer();
}

void Participants::set_pointer(const Participant& participant, const v1::Point& point) {
  if (!std::isfinite(point.x()) || !std::isfinite(point.y())) throw InputError("pointer: must be finite");
  if (participant.id != presenter_id_) return;
  pointer_ = std::make_shared<v1::Point>(point);
  notify_viewers();
}

void Participants::hide_pointer() {
  const auto hidden = std::make_shared<v1::Point>();
  hidden->set_x(-1);
  pointer_ = hidden;
}

void Participants::transfer_control(const Participant& sender, const std::string& recipient_id) {
  sender.viewer->get_auth().require_role(v1::ROLE_CONTROL);
  const Participant* controller = find_by_id(controller_id_);
  if (controller && controller != &sender && sender.get_role() != v1::ROLE_OWNER)
    throw make_control_conflict_error(*controller);
  const Participant* recipient = find_by_id(recipient_id);
  if (!recipient) throw RpcError(v1::Error::NOT_FOUND, "give_control: no viewer in the session has this id");
  if (recipient->get_role() < v1::ROLE_CONTROL)
    throw RpcError(v1::Error::PERMISSION_DENIED, recipient->name + " has a view-only link.");
  controller_id_ = recipient_id;
  publish_room();
}

void Participants::claim_control(const AuthContext& auth, const std::string& viewer_id) {
  const Participant* controller = find_by_id(controller_id_);
  if (controller && controller->id != viewer_id) {
    // All of the owner's connections count as one user. An owner's stream must take control from a guest
    // explicitly.
    const bool is_owner = auth.role == v1::ROLE_OWNER;
    if (!is_owner || (controller->get_role() != v1::ROLE_OWNER && !viewer_id.empty()))
      throw make_control_conflict_error(*controller);
  }
  if (!find_by_id(viewer_id) || controller_id_ == viewer_id) return;
  controller_id_ = viewer_id;
  publish_room();
}

void Participants::set_session_info(const v1::SessionEntry& entry, const AnnotationList& annotations) {
  *session_info_.mutable_session() = entry;
  *session_info_.mutable_annotations() = annotations;
  publish_room();
}

void Participants::notify_viewers() const {
  for (const Participant& participant : participants_) participant.viewer->notify_transport();
}

void Participants::publish_room() {
  const auto room = std::make_shared<v1::Room>(session_info_);
  // The presenter, or else the first follower, determines the size of the shared viewport.
  const Participant* size_owner = find_by_id(presenter_id_);
  for (const Participant& participant : participants_) {
    v1::Room::Viewer& entry = *room->add_viewers();
    entry.set_id(participant.id);
    entry.set_name(participant.name);
    entry.set_role(participant.get_role());
    entry.set_following(is_following(participant));
    if (participant.own_viewport) participant.own_viewport->resize(participant.size);
    if (!participant.own_viewport && !size_owner) size_owner = &participant;
  }
  if (size_owner) shared_viewport_->resize(size_owner->size);
  room->mutable_session()->set_viewers(participants_.size());
  room->set_presenter(presenter_id_);
  room->set_controller(controller_id_);
  room_ = room;
  notify_viewers();
}

}  // namespace gheart::service
