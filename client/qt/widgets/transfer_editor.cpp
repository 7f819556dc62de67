#include "client/qt/widgets/transfer_editor.hpp"

#include <QMouseEvent>
#include <QPainter>
#include <cmath>

namespace gheart::viewer {

TransferEditor::TransferEditor(State& state, std::string channel)
    : state_(state), channel_(std::move(channel)), info_(state.session.find_channel(channel_)) {
  setAccessibleName("Transfer function");
  setToolTip(escape_tool_tip(
      "Opacity by value. Click adds a point and double-click removes it. On the keyboard, Page Up "
      "and Page Down choose a point, arrows move it and Delete removes it."));
  setFocusPolicy(Qt::StrongFocus);
  setFixedHeight(160);
  connect(&state.view_controller, &ViewController::changed, this, qOverload<>(&QWidget::update));
  auto* timer = new QTimer(this);
  timer->callOnTimeout(this, &TransferEditor::refresh_histogram);
  timer->start(500);
}

void TransferEditor::refresh_histogram() {
  const double time_ms = state_.session.get_frame().time_ms();
  if (is_request_pending_ || histogram_ms_ == time_ms || visibleRegion().isEmpty()) return;
  v1::HistogramRequest request;
  request.set_session(state_.session.get_id());
  request.set_channel(channel_);
  request.set_time_ms(time_ms);
  is_request_pending_ = true;
  const auto on_reply = [this, time_ms](const v1::Reply& reply) {
    is_request_pending_ = false;
    histogram_ms_ = time_ms;
    histogram_ = reply.histogram();
    setAccessibleDescription(QString("A histogram of %1 bins").arg(histogram_.counts_size()));
    update();
  };
  state_.connection.send_request(request, this, on_reply,
                                 [this](const QString&) { is_request_pending_ = false; });
}

QRectF TransferEditor::get_plot_rect() const {
  return QRectF(rect()).adjusted(7, 7, -7, -22 - fontMetrics().height());
}

QPolygonF TransferEditor::get_knots() const {
  QPolygonF knots;
  for (const v1::CurvePoint& point : get_channel_view().opacity())
    knots << QPointF(point.value(), point.opacity());
  return knots.isEmpty() ? QPolygonF{QPointF(info_.min(), 1), QPointF(info_.max(), 1)} : knots;
}

double TransferEditor::to_pixel_x(double value) const {
  return get_plot_rect().x() +
         get_plot_rect().width() * (value - info_.min()) / std::max(info_.max() - info_.min(), 1e-30);
}

QPointF TransferEditor::to_pixel_position(QPointF knot) const {
  return {std::clamp(to_pixel_x(knot.x()), get_plot_rect().left(), get_plot_rect().right()),
          get_plot_rect().bottom() - get_plot_rect().height() * std::sqrt(knot.y())};
}

QPointF TransferEditor::to_knot(QPointF pixel) const {
  const double x_fraction = std::clamp((pixel.x() - get_plot_rect().x()) / get_plot_rect().width(), 0.0, 1.0);
  const double y_fraction =
      std::clamp((get_plot_rect().bottom() - pixel.y()) / get_plot_rect().height(), 0.0, 1.0);
  return {std::lerp(info_.min(), info_.max(), x_fraction), y_fraction * y_fraction};
}

QLinearGradient TransferEditor::make_colour_gradient() const {
  const bool has_custom_colours =
      !get_channel_view().colours().empty() &&
      (get_channel_view().colour_map() == "custom" || !info_.categories().empty());
  const auto& stops = has_custom_colours ? get_channel_view().colours()
                                         : find_by_name(state_.session.get_subject().scene().colour_maps(),
                                                        get_channel_view().colour_map())
                                               .colours();
  const bool has_range = get_channel_view().range_size() == 2;
  QLinearGradient gradient(to_pixel_x(has_range ? get_channel_view().range(0) : info_.min()), 0,
                           to_pixel_x(has_range ? get_channel_view().range(1) : info_.max()), 0);
  for (int index = 0; index < stops.size(); ++index)
    gradient.setColorAt(std::pow(index / std::max(1.0, stops.size() - 1.0),
                                 get_channel_view().has_gamma() ? get_channel_view().gamma() : 1),
                        QColor(to_qstring(stops[index])));
  return gradient;
}

void TransferEditor::paintEvent(QPaintEvent*) {
  QPainter painter(this);
  painter.setRenderHint(QPainter::Antialiasing);
  const QRectF box = get_plot_rect();
  painter.fillRect(box, palette().base());
  painter.setPen(Qt::NoPen);

  QPolygonF points;
  for (const QPointF knot : get_knots()) points << to_pixel_position(knot);
  const QPolygonF curve =
      QPolygonF({{box.left(), points.first().y()}}) + points + QPolygonF({{box.right(), points.last().y()}});
  painter.setBrush(make_colour_gradient());
  painter.drawRoundedRect(QRectF(box.left(), box.bottom() + 8, box.width(), 10), 3, 3);
  painter.setOpacity(0.45);
  painter.drawPolygon(curve + QPolygonF({box.bottomRight(), box.bottomLeft()}));

  // Counts span many orders of magnitude, so bar heights are logarithmic.
  const auto& counts = histogram_.counts();
  const double max_log_count = std::log1p(counts.empty() ? 1 : std::max(1U, std::ranges::max(counts)));
  const auto get_bin_edge_x = [&](int bin) {
    return to_pixel_position(
               {std::lerp(histogram_.min(), histogram_.max(), bin / std::max<double>(1, counts.size())), 0})
        .x();
  };
  QPolygonF bars({{get_bin_edge_x(0), box.bottom()}});
  for (int bin = 0; bin < counts.size(); ++bin) {
    const double top = box.bottom() - 0.92 * box.height() * std::log1p(counts[bin]) / max_log_count;
    bars << QPointF(get_bin_edge_x(bin), top) << QPointF(get_bin_edge_x(bin + 1), top);
  }
  painter.setBrush(palette().placeholderText());
  painter.drawPolygon(bars << QPointF(get_bin_edge_x(counts.size()), box.bottom()));

  painter.setOpacity(1);
  painter.setPen(QPen(palette().text(), 1.5));
  painter.drawPolyline(curve);
  for (qsizetype index = 0; index < points.size(); ++index) {
    painter.setBrush(hasFocus() && index == selected_knot_index_ ? palette().link() : palette().window());
    painter.drawEllipse(points[index], 5, 5);
  }
  painter.setPen(palette().placeholderText().color());
  const QRectF axis(box.left(), 0, box.width(), height());
  painter.drawText(axis, Qt::AlignBottom | Qt::AlignLeft, format_number(info_.min()));
  painter.drawText(axis, Qt::AlignBottom | Qt::AlignRight,
                   format_number(info_.max()) + ' ' + to_qstring(info_.unit()));
}

void TransferEditor::save_knots(const QPolygonF& knots) {
  state_.view_controller.edit_channel(channel_, [&](v1::ChannelView& channel) {
    channel.clear_opacity();
    for (const QPointF knot : knots) {
      v1::CurvePoint& point = *channel.add_opacity();
      point.set_value(knot.x());
      point.set_opacity(knot.y());
    }
  });
}

void TransferEditor::move_selected_knot(QPointF pixel) {
  QPolygonF knot_list = get_knots();
  if (selected_knot_index_ >= knot_list.size()) return;
  const double gap = 1e-4 * (info_.max() - info_.min());
  QPointF& knot = knot_list[selected_knot_index_] = to_knot(pixel);
  if (selected_knot_index_ > 0) knot.setX(std::max(knot.x(), knot_list[selected_knot_index_ - 1].x() + gap));
  if (selected_knot_index_ + 1 < knot_list.size())
    knot.setX(std::min(knot.x(), knot_list[selected_knot_index_ + 1].x() - gap));
  save_knots(knot_list);
}

void TransferEditor::remove_selected_knot() {
  QPolygonF knot_list = get_knots();
  if (selected_knot_index_ >= knot_list.size() || knot_list.size() == 1) return;
  knot_list.removeAt(selected_knot_index_);
  selected_knot_index_ = std::min(selected_knot_index_, knot_list.size() - 1);
  save_knots(knot_list);
}

void TransferEditor::mousePressEvent(QMouseEvent* event) {
  QPolygonF knot_list = get_knots();
  const auto compute_distance = [&](QPointF knot) {
    return QLineF(to_pixel_position(knot), event->position()).length();
  };
  selected_knot_index_ = std::ranges::min_element(knot_list, {}, compute_distance) - knot_list.begin();
  was_just_added_ = compute_distance(knot_list[selected_knot_index_]) > 9;
  update();
  if (!was_just_added_) return;
  const QPointF knot = to_knot(event->position());
  selected_knot_index_ = std::ranges::lower_bound(knot_list, knot.x(), {}, &QPointF::x) - knot_list.begin();
  knot_list.insert(selected_knot_index_, knot);
  save_knots(knot_list);
}

void TransferEditor::mouseMoveEvent(QMouseEvent* event) { move_selected_knot(event->position()); }

void TransferEditor::mouseDoubleClickEvent(QMouseEvent*) {
  if (!was_just_added_) remove_selected_knot();
}

void TransferEditor::keyPressEvent(QKeyEvent* event) {
  const int key = event->key();
  const qsizetype knot_count = get_knots().size();
  const QPointF arrow_direction((key == Qt::Key_Right) - (key == Qt::Key_Left),
                                (key == Qt::Key_Down) - (key == Qt::Key_Up));
  selected_knot_index_ =
      (selected_knot_index_ + knot_count + (key == Qt::Key_PageDown) - (key == Qt::Key_PageUp)) % knot_count;
  update();
  if (key == Qt::Key_Delete) return remove_selected_knot();
  if (!arrow_direction.isNull())
    return move_selected_knot(to_pixel_position(get_knots().at(selected_knot_index_)) + 4 * arrow_direction);
  event->setAccepted(key == Qt::Key_PageDown || key == Qt::Key_PageUp);
}

}  // namespace gheart::viewer
