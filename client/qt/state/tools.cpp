#include "client/qt/state/tools.hpp"

#include <algorithm>

#include "client/qt/state/format.hpp"

namespace gheart::viewer {

Tools::Tools(Connection& connection, Session& session, ViewController& view_controller)
    : connection_(connection), session_(session), view_controller_(view_controller) {
  connect(&session, &Session::changed, this, &Tools::changed);
  connect(&session, &Session::cleared, this, [this] { radius_overrides_mm_.clear(); });
}

bool Tools::is_available(const v1::Tool& tool) const {
  return connection_.get_description().role() >= tool.min_role() &&
         std::ranges::contains(tool.session_kinds(), int{session_.get_room().session().kind()}) &&
         !std::ranges::contains(tool.excluded_phases(), int{session_.get_status().phase()});
}

const v1::Tool& Tools::get_active_tool() const {
  const auto& tools = session_.get_subject().tools();
  for (const v1::Tool& tool : tools)
    if ((selected_tool_id_.empty() ? tool.is_default() : tool.id() == selected_tool_id_) &&
        is_available(tool))
      return tool;
  return tools.empty() ? v1::Tool::default_instance() : tools[0];
}

void Tools::select_tool(const std::string& tool_id) {
  selected_tool_id_ = tool_id;
  Q_EMIT changed();
}

double Tools::get_radius_mm() const {
  const auto entry = radius_overrides_mm_.find(get_active_tool().id());
  return entry == radius_overrides_mm_.end() ? get_active_tool().radius_mm() : entry->second;
}

void Tools::set_radius_mm(double radius_mm) { radius_overrides_mm_[get_active_tool().id()] = radius_mm; }

void Tools::request_picks(const QPolygonF& normalised_positions, const Connection::ReplyHandler& on_reply,
                          const Connection::ErrorHandler& on_error) {
  v1::PickRequest request;
  request.set_session(session_.get_id());
  *request.mutable_shot() = view_controller_.get_current_shot();
  for (const QPointF position : normalised_positions) {
    v1::Point& point = *request.add_points();
    point.set_x(std::clamp<float>(position.x(), 0, 1));
    point.set_y(std::clamp<float>(position.y(), 0, 1));
  }
  // Discard the picks if the window has changed session since the request.
  const auto forward_reply = [this, on_reply, on_error, session = session_.get_id()](const v1::Reply& reply) {
    if (session == session_.get_id()) return on_reply(reply);
    if (on_error) on_error({});
  };
  connection_.send_request(request, this, forward_reply, on_error);
}

void Tools::apply_tool(const QPolygonF& normalised_positions) {
  v1::Tool tool = get_active_tool();
  if (tool.has_radius_mm()) tool.set_radius_mm(get_radius_mm());
  request_picks(normalised_positions,
                [this, tool, position = normalised_positions.first()](const v1::Reply& reply) {
                  if (tool.action() == v1::Tool::STEER) return steer_at_picks(tool, reply.picks());
                  for (const v1::Pick& pick : reply.picks().picks()) {
                    if (tool.action() == v1::Tool::INSPECT) Q_EMIT inspected(position, pick);
                    if (tool.action() == v1::Tool::ANNOTATE && pick.hit())
                      Q_EMIT annotation_requested(pick.position_mm());
                  }
                });
}

void Tools::steer_at_picks(const v1::Tool& tool, const v1::Picks& picks) {
  v1::SteerRequest request;
  v1::ToolUse& use = *request.mutable_tool_use();
  use.set_tool_id(tool.id());
  if (tool.has_radius_mm()) use.set_radius_mm(tool.radius_mm());
  for (const v1::Pick& pick : picks.picks())
    if (pick.in_tissue()) *use.add_cells_mm() = pick.cell_mm();
  if (!use.cells_mm().empty()) return send_steer_request(request, to_qstring(tool.confirmation()));
  if (std::ranges::any_of(picks.picks(), &v1::Pick::hit))
    Q_EMIT connection_.notification_raised("That part is only drawn. Try the simulated muscle.", false);
}

void Tools::send_annotation(const v1::Annotation& annotation) {
  v1::AnnotateRequest request;
  request.set_session(session_.get_id());
  *request.mutable_annotation() = annotation;
  connection_.send_request(request, this);
}

void Tools::send_steer_request(v1::SteerRequest request, const QString& confirmation) {
  request.set_session(session_.get_id());
  request.set_command_id(generate_random_key());
  const auto send_request = [this, request, confirmation](const v1::Reply&) {
    connection_.send_request(request, this, [this, confirmation](const v1::Reply& reply) {
      if (!view_controller_.get_playback().live())
        view_controller_.edit_playback([](auto& playback) { playback.set_live(true); });
      const bool is_paused = session_.get_status().phase() == v1::Status::PAUSED;
      Q_EMIT connection_.notification_raised(confirmation + " at " +
                                                 format_milliseconds(reply.event().at_ms()) +
                                                 (is_paused ? ". The simulation is paused." : "."),
                                             false);
    });
  };
  if (session_.get_status().phase() != v1::Status::FINISHED) return send_request({});
  v1::DriveRequest resume_request;
  resume_request.set_session(session_.get_id());
  resume_request.set_running(true);
  connection_.send_request(resume_request, this, send_request);
}

}  // namespace gheart::viewer
