#pragma once

#include <QWidget>

#include "client/qt/state/state.hpp"

namespace gheart::viewer {

/// Displays the rendered image and its overlays, and handles gestures on it.
class ViewportWidget : public QWidget {
 public:
  explicit ViewportWidget(State& state);

 protected:
  bool event(QEvent* event) override;
  void paintEvent(QPaintEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  void leaveEvent(QEvent* event) override;
  void wheelEvent(QWheelEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;

 private:
  enum class Gesture { kNone, kClick, kOrbit, kPan, kStroke, kToolDrag };

  /// A follower's image has the presenter's aspect ratio, and is letterboxed.
  QRectF get_image_rect() const;
  /// Conversions between widget pixels and normalised image coordinates.
  QPointF to_normalised_position(QPointF pixel) const;
  QPointF to_pixel_position(QPointF normalised_position) const;
  void zoom_about(QPointF pixel, double factor);
  void apply_tool_at(QPointF normalised_position);
  void publish_pointer(QPointF normalised_position);
  void show_pick_values(QPointF normalised_position, const v1::Pick& pick);
  void prompt_for_annotation(const v1::Vec3& position_mm);
  void paint_overlays(QPainter& painter) const;
  void paint_callout(QPainter& painter, QPointF normalised_position, const QString& label) const;

  State& state_;
  Gesture gesture_ = Gesture::kNone;
  QPointF last_pixel_;
  QPolygonF stroke_;
  /// Normalised position of the pick whose values are in the accessible description.
  QPointF inspected_position_;
};

}  // namespace gheart::viewer
