#pragma once

#include <QWidget>

#include "client/qt/state/state.hpp"

namespace gheart::viewer {

/// Edits a channel's opacity curve over its histogram. Height is the square root of opacity, which expands
/// the range of low opacities.
class TransferEditor : public QWidget {
 public:
  TransferEditor(State& state, std::string channel);

 protected:
  void paintEvent(QPaintEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;

 private:
  const v1::ChannelView& get_channel_view() const {
    return find_by_name(state_.view_controller.get_resolved_view().channels(), channel_);
  }
  QRectF get_plot_rect() const;
  /// Each knot has the channel value as x and the opacity as y.
  QPolygonF get_knots() const;
  double to_pixel_x(double value) const;
  QPointF to_pixel_position(QPointF knot) const;
  QPointF to_knot(QPointF pixel) const;
  QLinearGradient make_colour_gradient() const;
  void save_knots(const QPolygonF& knots);
  void move_selected_knot(QPointF pixel);
  void remove_selected_knot();
  void refresh_histogram();

  State& state_;
  const std::string channel_;
  const v1::ChannelInfo info_;
  v1::Histogram histogram_;
  std::optional<double> histogram_ms_;
  bool is_request_pending_ = false;
  qsizetype selected_knot_index_ = 0;
  bool was_just_added_ = false;
};

}  // namespace gheart::viewer
