#include "client/qt/state/pacing_trial.hpp"

#include "client/qt/state/format.hpp"

namespace gheart::viewer {

PacingTrial::PacingTrial(Connection& connection, const Session& session, ViewController& view_controller,
                         Tools& tools)
    : connection_(connection), session_(session), view_controller_(view_controller), tools_(tools) {
  connect(&tools, &Tools::changed, this, &PacingTrial::handle_tool_change);
  connect(&session, &Session::cleared, this, [this] {
    is_stale_ = false;
    pending_position_.reset();
    site_mm_.reset();
    traces_.Clear();
    if (std::exchange(is_active_, false)) tools_.select_tool({});
  });
}

void PacingTrial::handle_tool_change() {
  const bool is_selected = tools_.get_active_tool().action() == v1::Tool::TRY_PACING;
  if (std::exchange(is_active_, is_selected) == is_selected) return;
  if (is_selected) {
    previous_preset_ = view_controller_.get_resolved_view().preset();
    if (previous_preset_ != "activation") view_controller_.select_preset("activation");
    return;
  }
  if (view_controller_.get_requested_view().preset() == "activation" && previous_preset_ != "activation")
    view_controller_.select_preset(previous_preset_);
  is_stale_ = site_mm_.has_value();
  pending_position_.reset();
  site_mm_.reset();
  traces_.Clear();
  send_next_request();
}

void PacingTrial::move_site(QPointF normalised_position) {
  pending_position_ = normalised_position;
  send_next_request();
}

void PacingTrial::set_intrinsic_beat(bool with_intrinsic_beat) {
  with_intrinsic_beat_ = with_intrinsic_beat;
  is_stale_ = site_mm_.has_value();
  send_next_request();
}

void PacingTrial::send_next_request() {
  const auto on_error = [this](const QString& error_message) { finish_request(error_message); };
  if (!is_request_pending_ && is_stale_) {
    is_request_pending_ = true;
    is_stale_ = false;
    v1::TryPacingRequest request;
    request.set_session(session_.get_id());
    request.set_with_own_beat(site_mm_ && with_intrinsic_beat_);
    if (site_mm_) *request.add_sites_mm() = *site_mm_;
    const auto on_reply = [this](const v1::Reply& reply) {
      if (site_mm_) traces_ = reply.tried_pacing().traces();
      finish_request({});
    };
    connection_.send_request(request, this, on_reply, on_error);
  } else if (!is_request_pending_ && pending_position_) {
    is_request_pending_ = true;
    const auto on_reply = [this](const v1::Reply& reply) {
      for (const v1::Pick& pick : reply.picks().picks()) {
        if (!pick.in_tissue() || !is_active_) continue;
        site_mm_ = pick.cell_mm();
        is_stale_ = true;
      }
      finish_request({});
    };
    tools_.request_picks(QList{*std::exchange(pending_position_, std::nullopt)}, on_reply, on_error);
  }
  Q_EMIT changed();  // NOLINT(readability-misleading-indentation): the macro is empty.
}

void PacingTrial::finish_request(const QString& error_message) {
  is_request_pending_ = false;
  if (!error_message.isEmpty()) Q_EMIT connection_.notification_raised(error_message, true);
  send_next_request();
}

void PacingTrial::commit_site() {
  v1::SteerRequest request;
  *request.mutable_event()->mutable_stimulus()->mutable_shape()->mutable_points_mm() =
      session_.get_status().pacing_trial().sites_mm();
  tools_.select_tool({});
  tools_.send_steer_request(request, "Stimulated");
}

QString PacingTrial::format_result() const {
  if (session_.get_status().has_pacing_trial())
    return to_qstring(session_.get_status().pacing_trial().summary());
  return site_mm_ && is_request_pending_ ? "Preparing the trial…" : "";
}

}  // namespace gheart::viewer
