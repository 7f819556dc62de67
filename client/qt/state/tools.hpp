#pragma once

#include <QPolygonF>
#include <map>

#include "client/qt/state/view_controller.hpp"

namespace gheart::viewer {

/// Selects and applies the tools that the subject describes. Positions are normalised image coordinates in
/// [0, 1].
class Tools : public QObject {
  Q_OBJECT
 public:
  Tools(Connection& connection, Session& session, ViewController& view_controller);

  bool is_available(const v1::Tool& tool) const;
  /// The selected tool if it is available, otherwise the subject's first; a default instance without a
  /// subject.
  const v1::Tool& get_active_tool() const;
  /// An empty `tool_id` selects the default tool.
  void select_tool(const std::string& tool_id);
  double get_radius_mm() const;
  void set_radius_mm(double radius_mm);

  /// Applies the active tool at a point or along a stroke. PacingTrial applies TRY_PACING tools.
  void apply_tool(const QPolygonF& normalised_positions);
  /// Sends `request` for this session, resuming a finished run first, and notifies "`confirmation` at 412
  /// ms".
  void send_steer_request(v1::SteerRequest request, const QString& confirmation);
  /// Adds an annotation, or removes that with `annotation.id` if `annotation.text` is empty.
  void send_annotation(const v1::Annotation& annotation);
  /// Requests the picks at `normalised_positions` in the displayed frame.
  void request_picks(const QPolygonF& normalised_positions, const Connection::ReplyHandler& on_reply,
                     const Connection::ErrorHandler& on_error = {});

 Q_SIGNALS:
  void changed();
  void inspected(QPointF normalised_position, const gheart::v1::Pick& pick);
  void annotation_requested(const gheart::v1::Vec3& position_mm);

 private:
  void steer_at_picks(const v1::Tool& tool, const v1::Picks& picks);

  Connection& connection_;
  Session& session_;
  ViewController& view_controller_;
  std::string selected_tool_id_;
  /// By tool id.
  std::map<std::string, double> radius_overrides_mm_;
};

}  // namespace gheart::viewer
