#pragma once

#include "client/qt/state/tools.hpp"

namespace gheart::viewer {

/// A pacing site dragged over the heart. The server computes an eikonal beat for each position. One request
/// is in flight at a time, always for the latest position. Selecting another tool ends the trial.
class PacingTrial : public QObject {
  Q_OBJECT
 public:
  PacingTrial(Connection& connection, const Session& session, ViewController& view_controller, Tools& tools);

  void move_site(QPointF normalised_position);
  /// Sets whether the scenario's rhythm and stimuli are included in the trial.
  void set_intrinsic_beat(bool with_intrinsic_beat);
  /// Applies a stimulus at the trial site to the running simulation.
  void commit_site();

  /// The ECG of this viewer's trial; empty without a trial.
  const v1::Traces& get_traces() const { return traces_; }
  /// Returns text such as "QRS 112 ms · 100% active after 98 ms"; empty without a trial.
  QString format_result() const;

 Q_SIGNALS:
  void changed();

 private:
  void handle_tool_change();
  void send_next_request();
  void finish_request(const QString& error_message);

  Connection& connection_;
  const Session& session_;
  ViewController& view_controller_;
  Tools& tools_;
  bool is_active_ = false;
  std::string previous_preset_;
  bool with_intrinsic_beat_ = false;
  std::optional<QPointF> pending_position_;
  std::optional<v1::Vec3> site_mm_;
  bool is_stale_ = false;
  bool is_request_pending_ = false;
  v1::Traces traces_;
};

}  // namespace gheart::viewer
