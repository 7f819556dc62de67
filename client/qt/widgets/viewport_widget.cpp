#include "client/qt/widgets/viewport_widget.hpp"

#include <QApplication>
#include <QInputDialog>
#include <QKeyEvent>
#include <QLineEdit>
#include <QPainter>
#include <cmath>

#include "client/qt/state/viewport_maths.hpp"
#include "client/qt/widgets/theme.hpp"

namespace gheart::viewer {

ViewportWidget::ViewportWidget(State& state) : state_(state) {
  setAccessibleName("Image");
  setAttribute(Qt::WA_OpaquePaintEvent);
  setFocusPolicy(Qt::StrongFocus);
  setMouseTracking(true);
  setMinimumSize(240, 160);
  connect(&state.session, &Session::frame_changed, this, qOverload<>(&QWidget::update));
  connect(&state.session, &Session::pointer_changed, this, qOverload<>(&QWidget::update));
  connect(&state.session, &Session::cleared, this, [this] { show_pick_values({}, {}); });
  connect(&state.tools, &Tools::inspected, this, &ViewportWidget::show_pick_values);
  connect(&state.tools, &Tools::annotation_requested, this, &ViewportWidget::prompt_for_annotation);
  state.observe_changes(this, [this] {
    setCursor(state_.tools.get_active_tool().action() == v1::Tool::INSPECT ? Qt::ArrowCursor
                                                                           : Qt::CrossCursor);
    if (state_.session.get_image().isNull()) update();
  });
}

QRectF ViewportWidget::get_image_rect() const {
  const v1::PictureSize& frame_size = state_.session.get_frame().size();
  const QSizeF fitted_size =
      QSizeF(frame_size.width(), frame_size.height()).scaled(size(), Qt::KeepAspectRatio);
  if (fitted_size.width() > width() - 3 && fitted_size.height() > height() - 3) return rect();
  return {QPointF(width() - fitted_size.width(), height() - fitted_size.height()) / 2, fitted_size};
}

QPointF ViewportWidget::to_normalised_position(QPointF pixel) const {
  const QRectF box = get_image_rect();
  return {(pixel.x() - box.x()) / box.width(), (pixel.y() - box.y()) / box.height()};
}

QPointF ViewportWidget::to_pixel_position(QPointF normalised_position) const {
  const QRectF box = get_image_rect();
  return box.topLeft() +
         QPointF(normalised_position.x() * box.width(), normalised_position.y() * box.height());
}

void ViewportWidget::resizeEvent(QResizeEvent*) {
  state_.navigation.resize_image(size(), devicePixelRatioF());
}

void ViewportWidget::paintEvent(QPaintEvent*) {
  // The window may have moved to a screen with a different pixel ratio.
  state_.navigation.resize_image(size(), devicePixelRatioF());
  QPainter painter(this);
  const QImage& image = state_.session.get_image();
  if (image.isNull()) {
    painter.fillRect(rect(), palette().base());
    const QString detail = to_qstring(state_.session.get_status().detail());
    make_line_icon("logo").paint(&painter, QRect(rect().center() - QPoint(28, 64), QSize(56, 56)));
    painter.setPen(palette().placeholderText().color());
    if (state_.session.get_status().phase() != v1::Status::FAILED &&
        state_.connection.get_state() == Connection::State::kOpen)
      painter.drawText(rect().adjusted(0, 40, 0, 0), Qt::AlignCenter,
                       (detail.isEmpty() ? "Drawing the first image" : detail) + "…");
  } else {
    if (get_image_rect() != QRectF(rect()))
      painter.fillRect(rect(), QColor(to_qstring(state_.view_controller.get_resolved_view().background())));
    painter.setRenderHint(QPainter::SmoothPixmapTransform);
    painter.drawImage(get_image_rect(), image);
    paint_overlays(painter);
  }
  // The queued call runs after the window is flushed. A hidden window does not paint or acknowledge, so the
  // server renders no frames for it.
  QMetaObject::invokeMethod(&state_.session, &Session::acknowledge_frame, Qt::QueuedConnection);
}

void ViewportWidget::paint_overlays(QPainter& painter) const {
  painter.setRenderHint(QPainter::Antialiasing);
  QPolygonF line;
  for (const QPointF position : stroke_) line << to_pixel_position(position);
  painter.setPen(QPen(Qt::white, 3, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
  painter.drawPolyline(line);

  const Session& session = state_.session;
  for (const v1::Annotation& annotation : session.get_room().annotations()) {
    const auto position = session.get_frame().annotations().find(annotation.id());
    if (position != session.get_frame().annotations().end())
      paint_callout(painter, {position->second.x(), position->second.y()}, to_qstring(annotation.text()));
  }
  if (session.get_local_viewer().following() && session.get_presenter_pointer())
    paint_callout(painter, *session.get_presenter_pointer(),
                  to_qstring(session.find_viewer(session.get_room().presenter()).name()));
  if (!accessibleDescription().isEmpty())
    paint_callout(painter, inspected_position_, accessibleDescription());
}

void ViewportWidget::paint_callout(QPainter& painter, QPointF normalised_position,
                                   const QString& label) const {
  const QPointF pixel = to_pixel_position(normalised_position);
  painter.setPen(QPen(Qt::white, 2));
  painter.setBrush(palette().link());
  painter.drawEllipse(pixel, 5, 5);
  const QMarginsF padding(8, 5, 8, 5);
  QRectF box = painter.boundingRect(QRectF(0, 0, 280, 0), Qt::TextWordWrap, label) + padding;
  box.moveLeft(pixel.x() + 12 + box.width() < width() ? pixel.x() + 12 : pixel.x() - 12 - box.width());
  box.moveTop(std::max(0.0, std::min(pixel.y() - 12, height() - box.height())));
  painter.setPen(palette().dark().color());
  painter.setBrush(palette().window());
  painter.drawRoundedRect(box, 6, 6);
  painter.setPen(palette().text().color());
  painter.drawText(box - padding, Qt::TextWordWrap, label);
}

void ViewportWidget::show_pick_values(QPointF normalised_position, const v1::Pick& pick) {
  QStringList lines;
  for (const v1::Pick::Value& value : pick.values()) {
    if (!std::isfinite(value.value())) continue;
    const QString reading = value.category().empty()
                                ? format_number(value.value(), 4) + ' ' + to_qstring(value.unit())
                                : to_qstring(value.category());
    lines << to_qstring(state_.session.find_channel(value.channel()).label()) + ": " + reading;
  }
  const v1::Vec3& position_mm = pick.position_mm();
  if (pick.hit())
    lines << QString("LPS: %1, %2, %3 mm")
                 .arg(position_mm.x(), 0, 'f', 1)
                 .arg(position_mm.y(), 0, 'f', 1)
                 .arg(position_mm.z(), 0, 'f', 1);
  inspected_position_ = normalised_position;
  setAccessibleDescription(lines.join('\n'));
  update();
}

void ViewportWidget::prompt_for_annotation(const v1::Vec3& position_mm) {
  auto* dialog = new QInputDialog(this);
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  dialog->setWindowTitle("Annotate");
  dialog->setLabelText("Write a note for everyone");
  dialog->setInputMode(QInputDialog::TextInput);
  auto* input = dialog->findChild<QLineEdit*>();
  input->setAccessibleName("Note");
  input->setMaxLength(100);
  connect(&state_.session, &Session::cleared, dialog, &QDialog::reject);
  connect(dialog, &QInputDialog::textValueSelected, this, [this, position_mm](const QString& text) {
    v1::Annotation annotation;
    annotation.set_id(generate_random_key());
    annotation.set_text(text.toStdString());
    *annotation.mutable_position_mm() = position_mm;
    if (!text.isEmpty()) state_.tools.send_annotation(annotation);
  });
  dialog->open();
}

void ViewportWidget::apply_tool_at(QPointF normalised_position) {
  if (state_.tools.get_active_tool().action() == v1::Tool::TRY_PACING)
    return state_.trial.move_site(normalised_position);
  state_.tools.apply_tool(QPolygonF({normalised_position}));
}

void ViewportWidget::publish_pointer(QPointF normalised_position) {
  if (!state_.session.is_presenting() || state_.session.get_room().viewers_size() < 2) return;
  state_.connection.send([&](auto& message) {
    message.mutable_pointer()->set_x(normalised_position.x());
    message.mutable_pointer()->set_y(normalised_position.y());
  });
}

void ViewportWidget::mousePressEvent(QMouseEvent* event) {
  if (state_.session.get_image().isNull()) return;
  show_pick_values({}, {});
  stroke_.clear();
  last_pixel_ = event->position();
  const v1::Tool::Gesture tool_gesture = state_.tools.get_active_tool().gesture();
  if (event->button() != Qt::LeftButton || event->modifiers() & Qt::ShiftModifier) {
    gesture_ = Gesture::kPan;
  } else if (event->modifiers() & Qt::ControlModifier || !get_image_rect().contains(last_pixel_)) {
    gesture_ = Gesture::kOrbit;
  } else {
    gesture_ = tool_gesture == v1::Tool::STROKE ? Gesture::kStroke
               : tool_gesture == v1::Tool::DRAG ? Gesture::kToolDrag
                                                : Gesture::kClick;
  }
  mouseMoveEvent(event);
}

void ViewportWidget::mouseMoveEvent(QMouseEvent* event) {
  if (state_.session.get_image().isNull()) return;
  const QPointF position = to_normalised_position(event->position());
  const QPointF displacement = event->position() - last_pixel_;
  publish_pointer(position);
  if (gesture_ == Gesture::kClick && displacement.manhattanLength() < QApplication::startDragDistance())
    return;
  if (gesture_ == Gesture::kClick) gesture_ = Gesture::kOrbit;
  last_pixel_ = event->position();
  if (gesture_ == Gesture::kOrbit && !displacement.isNull())
    state_.view_controller.orbit_camera(displacement / get_image_rect().height());
  if (gesture_ == Gesture::kPan && !displacement.isNull())
    state_.view_controller.pan_and_zoom(displacement / get_image_rect().height());
  if (gesture_ == Gesture::kToolDrag) apply_tool_at(position);
  if (gesture_ != Gesture::kStroke) return;
  stroke_ << position;
  update();
}

void ViewportWidget::mouseReleaseEvent(QMouseEvent* event) {
  const Gesture gesture = std::exchange(gesture_, Gesture::kNone);
  if (gesture == Gesture::kClick) apply_tool_at(to_normalised_position(event->position()));
  if (gesture == Gesture::kStroke && !stroke_.isEmpty()) state_.tools.apply_tool(resample_stroke(stroke_));
  stroke_.clear();
  update();
}

void ViewportWidget::leaveEvent(QEvent*) { publish_pointer({-1, 0}); }

void ViewportWidget::zoom_about(QPointF pixel, double factor) {
  if (state_.session.get_image().isNull()) return;
  show_pick_values({}, {});
  state_.view_controller.pan_and_zoom({}, factor,
                                      (pixel - get_image_rect().center()) / get_image_rect().height());
}

void ViewportWidget::wheelEvent(QWheelEvent* event) {
  zoom_about(event->position(), std::exp(0.0015 * event->angleDelta().y()));
}

bool ViewportWidget::event(QEvent* event) {
  if (event->type() != QEvent::NativeGesture) return QWidget::event(event);
  const auto* pinch = static_cast<QNativeGestureEvent*>(event);
  if (pinch->gestureType() == Qt::ZoomNativeGesture) zoom_about(pinch->position(), 1 + pinch->value());
  return true;
}

void ViewportWidget::keyPressEvent(QKeyEvent* event) {
  if (state_.session.get_image().isNull()) return QWidget::keyPressEvent(event);
  const int key = event->key();
  const QPointF arrow_direction((key == Qt::Key_Right) - (key == Qt::Key_Left),
                                (key == Qt::Key_Down) - (key == Qt::Key_Up));
  if (key == Qt::Key_Return || key == Qt::Key_Enter) return apply_tool_at({0.5, 0.5});
  if (key == Qt::Key_Escape) return show_pick_values({}, {});
  if (arrow_direction.isNull()) return QWidget::keyPressEvent(event);
  if (event->modifiers() & Qt::ShiftModifier)
    return state_.view_controller.pan_and_zoom(0.05 * arrow_direction);
  state_.view_controller.orbit_camera(0.05 * arrow_direction);
}

}  // namespace gheart::viewer
