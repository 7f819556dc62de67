#include "server/service/handlers/control_handler.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "kernels/core/error.hpp"
#include "server/service/auth/tokens.hpp"
#include "server/service/sessions/heart_source.hpp"
#include "server/service/sessions/scenarios.hpp"
#include "server/service/viewport_tools.hpp"
#include "server/simulation/scenario.hpp"

namespace gheart::service {
namespace {

constexpr int kMaxAnnotations = 100;

void require_live_run(const v1::SessionRecord& record) {
  if (record.kind() != v1::SessionEntry::LIVE)
    throw RpcError(v1::Error::FAILED_PRECONDITION, "The session has no simulation to control.");
}

std::string get_event_kind(const v1::Event& event) {
  if (event.has_region()) return event.region().kind();
  if (event.has_drug()) return "drug";
  return event.has_probe() ? "probe" : "stimulus";
}

}  // namespace

v1::Status ControlHandler::drive_run(const RequestContext& context, const v1::DriveRequest& request) const {
  const double pace = request.pace_ms_per_s();
  if (pace != 0 && !(pace >= 0.1 && pace <= 1e6))
    throw InputError("pace_ms_per_s: must be 0, or from 0.1 to 1e6");
  const std::shared_ptr<Session> session = components_.sessions.get_session(context.auth, request.session());
  require_live_run(session->get_record());
  session->get_viewers()->claim_control(context.auth, context.viewer_id);
  const bool is_pause = request.has_running() && !request.running();
  session->update_record([&](v1::SessionRecord& record) {
    if (request.has_pace_ms_per_s()) record.set_pace_ms_per_s(pace);
    if (is_pause) record.set_paused(true);
  });
  if (request.running()) session->resume_run();
  components_.audit_log.append_entry(context.auth,
                                     is_pause            ? "pause"
                                     : request.running() ? "run"
                                                         : "pace",
                                     session->get_id());
  components_.sessions.wait_for_update();
  return is_pause ? session->wait_until_not_running(std::chrono::seconds(10)) : *session->get_status();
}

v1::Event ControlHandler::steer_run(const RequestContext& context, const v1::SteerRequest& request) const {
  if (request.has_event() && request.has_tool_use())
    throw InputError("set either event or tool_use, not both");
  v1::Event event = request.has_tool_use() ? make_tool_event(request.tool_use()) : request.event();
  reject_path_settings(event, "event.");
  simulation::resolve_settings(event, "event");
  const OpenSession opened = open_session(components_, context, request.session());
  require_live_run(opened.record);
  opened.session->get_viewers()->claim_control(context.auth, context.viewer_id);
  v1::Event logged_event = opened.worker->apply_event(event);
  components_.audit_log.append_entry(context.auth, "steer_" + get_event_kind(logged_event),
                                     opened.session->get_id());
  return logged_event;
}

v1::TriedPacing ControlHandler::try_pacing(const RequestContext& context,
                                           const v1::TryPacingRequest& request) const {
  const OpenSession opened = open_session(components_, context, request.session());
  const auto heart = std::dynamic_pointer_cast<HeartSource>(opened.source);
  if (!heart) throw RpcError(v1::Error::FAILED_PRECONDITION, "An image session has no tissue to pace.");
  opened.session->get_viewers()->claim_control(context.auth, context.viewer_id);
  const ServiceOptions& options = components_.options;
  v1::TriedPacing reply = heart->try_pacing(
      request,
      {.device = options.device, .thread_count = options.threads, .memory_bytes = options.run_memory_bytes});
  components_.events.notify_all();
  return reply;
}

void ControlHandler::set_annotation(const RequestContext& context, const v1::AnnotateRequest& request) const {
  v1::Annotation annotation = request.annotation();
  annotation.DiscardUnknownFields();
  validate_text(annotation.id(), "annotation.id", 40);
  validate_text(annotation.text(), "annotation.text", 300);
  const v1::Vec3& position = annotation.position_mm();
  if (!(std::abs(position.x()) + std::abs(position.y()) + std::abs(position.z()) < 1e6))
    throw InputError("annotation.position_mm: must be finite, with |x| + |y| + |z| < 1e6");
  if (annotation.id().empty()) annotation.set_id(generate_id());

  const std::shared_ptr<Session> session = components_.sessions.get_session(context.auth, request.session());
  annotation.set_author(
      session->get_viewers()->find_viewer_name(context.viewer_id).value_or(context.auth.user));
  session->update_record([&](v1::SessionRecord& record) {
    auto& annotations = *record.mutable_annotations();
    const auto previous =
        std::ranges::find_if(annotations, [&](const auto& other) { return other.id() == annotation.id(); });
    if (previous != annotations.end()) annotations.erase(previous);
    if (annotation.text().empty()) return;
    if (annotations.size() >= kMaxAnnotations)
      throw RpcError(v1::Error::RESOURCE_EXHAUSTED,
                     std::format("A session is limited to {} annotations.", kMaxAnnotations));
    *annotations.Add() = annotation;
  });
  components_.audit_log.append_entry(context.auth, "annotate", session->get_id());
}

}  // namespace gheart::service
