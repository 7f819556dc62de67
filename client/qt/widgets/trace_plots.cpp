#include "client/qt/widgets/trace_plots.hpp"

#include <QMouseEvent>
#include <QPainter>
#include <algorithm>
#include <cmath>

namespace gheart::viewer {
namespace {

constexpr double kPlotGap = 4;
constexpr double kGridMs = 100;
constexpr int kMaxSeries = 8;

std::vector<const v1::Traces::Series*> slice_series(
    const google::protobuf::RepeatedPtrField<v1::Traces::Series>& series_list, int first_index, int count) {
  first_index = std::clamp(first_index, 0, series_list.size());
  return {series_list.pointer_begin() + first_index,
          series_list.pointer_begin() + std::min(first_index + count, series_list.size())};
}

}  // namespace

TracePlots::TracePlots(State& state) : state_(state) {
  setAccessibleName("Traces");
  setToolTip("Upright lines are 100 ms apart. Click to go to that time.");
  setAttribute(Qt::WA_OpaquePaintEvent);
  setMinimumHeight(90);
  connect(&state.traces, &TracePages::changed, this, &TracePlots::invalidate);
  connect(&state.trial, &PacingTrial::changed, this, &TracePlots::invalidate);
  connect(&state.session, &Session::frame_changed, this, qOverload<>(&QWidget::update));
}

/// Computes one symmetric scale that contains the peak amplitude of every series.
TracePlots::Scale TracePlots::compute_scale(const std::vector<const v1::Traces::Series*>& series_list) {
  float peak_mv = 0;
  for (const auto* series : series_list)
    for (const float value : series->values_mv())
      peak_mv = std::isfinite(value) ? std::max(peak_mv, std::abs(value)) : peak_mv;
  const double high_mv = peak_mv <= 2 ? std::max(0.5, std::ceil(2 * peak_mv) / 2.0) : std::ceil(peak_mv);
  return {-1.05 * high_mv, 1.05 * high_mv, high_mv <= 2 ? 0.5 : std::ceil(high_mv / 4)};
}

TracePlots::Page TracePlots::get_page() const {
  if (!is_showing_trial()) return {state_.traces.get_start_ms(), state_.traces.get_span_ms()};
  // A minimum span of 250 ms gives most trials the same time axis, so that QRS widths are comparable.
  return {get_rows().time_ms(0), std::max(250.0, *get_rows().time_ms().rbegin() - get_rows().time_ms(0))};
}

void TracePlots::invalidate() {
  plots_.clear();
  cached_curves_ = {};
  update();
}

void TracePlots::lay_out_plots() {
  const v1::Traces& traces = get_rows();
  const int column_count = (traces.ecg().empty() ? 0 : 6) + (traces.probes().empty() ? 0 : 2) +
                           (traces.electrograms().empty() ? 0 : 2);
  const QSizeF cell((width() - kPlotGap) / std::max(column_count, 1), (height() - kPlotGap) / 2);
  const auto get_cell_rect = [&](int column, int row, int cell_span) {
    return QRectF(column * cell.width(), row * cell.height(), cell_span * cell.width(),
                  cell_span * cell.height())
        .adjusted(kPlotGap, kPlotGap, 0, 0);
  };
  plots_.clear();
  for (int lead = 0; lead < std::min(traces.ecg_size(), 12); ++lead)
    plots_.push_back({get_cell_rect(lead % 6, lead / 6, 1),
                      compute_scale(slice_series(traces.ecg(), lead / 6 * 6, 6)),
                      {&traces.ecg(lead)},
                      true});
  const auto probes = slice_series(traces.probes(), traces.probes_size() - kMaxSeries, kMaxSeries);
  if (!probes.empty())
    plots_.push_back({get_cell_rect(traces.ecg().empty() ? 0 : 6, 0, 2), {-100, 60, 40}, probes, false});
  const auto electrograms = slice_series(traces.electrograms(), 0, kMaxSeries);
  if (!electrograms.empty())
    plots_.push_back(
        {get_cell_rect(column_count - 2, 0, 2), compute_scale(electrograms), electrograms, false});
}

QColor TracePlots::get_series_colour(const Plot& plot, std::size_t index) const {
  constexpr int kHues[kMaxSeries] = {200, 35, 140, 290, 0, 60, 170, 250};
  const bool is_dark = palette().window().color().lightness() < 128;
  return plot.is_lead ? palette().text().color() : QColor::fromHsl(kHues[index], 204, is_dark ? 173 : 82);
}

void TracePlots::paint_curves(QPainter& painter, const Plot& plot) const {
  const auto& [box, scale, series_list, is_lead] = plot;
  const auto to_pixel_x = [&, page = painted_page_](double time_ms) {
    return plot.box.x() + plot.box.width() * (time_ms - page.start_ms) / page.span_ms;
  };
  const auto to_pixel_y = [&](double mv) {
    return plot.box.y() +
           plot.box.height() * (plot.scale.high_mv - mv) / (plot.scale.high_mv - plot.scale.low_mv);
  };
  painter.setClipRect(box);
  painter.setPen(Qt::NoPen);
  painter.setBrush(palette().alternateBase());
  painter.drawRoundedRect(box, 5, 5);
  for (double ms = kGridMs; ms < painted_page_.span_ms; ms += kGridMs)
    painter.fillRect(QRectF(std::round(to_pixel_x(painted_page_.start_ms + ms)), box.y(), 1, box.height()),
                     palette().midlight());
  for (double mv = std::ceil(scale.low_mv / scale.grid_mv) * scale.grid_mv; mv < scale.high_mv;
       mv += scale.grid_mv)
    painter.fillRect(QRectF(box.x(), std::round(to_pixel_y(mv)), box.width(), 1), palette().midlight());

  for (std::size_t index = 0; index < series_list.size(); ++index) {
    // The previous page is drawn at reduced opacity.
    for (const int page_offset : {1, 0}) {
      QPolygonF curve;
      for (int row = 0; row < std::min(get_rows().time_ms_size(), series_list[index]->values_mv_size());
           ++row) {
        const QPointF point(to_pixel_x(get_rows().time_ms(row) + page_offset * painted_page_.span_ms),
                            to_pixel_y(series_list[index]->values_mv(row)));
        if (std::isfinite(point.y()) && point.x() >= box.left() && point.x() <= box.right()) curve << point;
      }
      QColor colour = get_series_colour(plot, index);
      colour.setAlphaF(page_offset ? 0.25F : 1);
      // Qt strokes a one-pixel line much faster than a wider one, so draw several offset one-pixel lines.
      painter.setPen(QPen(colour, 0));
      for (int pass = 0; pass < (page_offset ? 1 : qRound(devicePixelRatioF()) + 1); ++pass)
        painter.drawPolyline(curve.translated(QPointF(0.4, 0.4) * pass / devicePixelRatioF()));
    }
  }
}

QStringList TracePlots::paint_readings(QPainter& painter, const Plot& plot) const {
  const double cursor_ms = state_.session.get_frame().time_ms();
  const auto& times_ms = get_rows().time_ms();
  const auto row = std::ranges::upper_bound(times_ms, cursor_ms + 1e-6) - times_ms.begin() - 1;
  QRectF line = plot.box.adjusted(5, 2, -5, 0);
  QStringList readings;
  for (std::size_t index = 0; index < plot.series.size(); ++index) {
    const v1::Traces::Series& series = *plot.series[index];
    const double mv = row >= 0 && row < series.values_mv_size() && !is_showing_trial()
                          ? series.values_mv(static_cast<int>(row))
                          : NAN;
    const QString reading = format_millivolts(mv);
    readings << to_qstring(series.name()) + ' ' + reading;
    painter.setPen(get_series_colour(plot, index));
    if (plot.is_lead) painter.drawText(line, Qt::AlignLeft, to_qstring(series.name()));
    painter.drawText(line, Qt::AlignRight, plot.is_lead ? reading : readings.last());
    line.setTop(line.top() + painter.fontMetrics().height());
  }
  const double x =
      plot.box.x() + plot.box.width() * (cursor_ms - painted_page_.start_ms) / painted_page_.span_ms;
  if (!is_showing_trial())
    painter.fillRect(QRectF(x - 0.5, plot.box.y() + 18, 1, plot.box.height() - 18), palette().link());
  return readings;
}

void TracePlots::paintEvent(QPaintEvent*) {
  if (std::exchange(painted_page_, get_page()) != get_page() || cached_curves_.isNull() ||
      cached_curves_.devicePixelRatio() != devicePixelRatioF()) {
    lay_out_plots();
    cached_curves_ = QPixmap(size() * devicePixelRatioF());
    cached_curves_.setDevicePixelRatio(devicePixelRatioF());
    cached_curves_.fill(palette().window().color());
    QPainter painter(&cached_curves_);
    painter.setRenderHint(QPainter::Antialiasing);
    for (const Plot& plot : plots_) paint_curves(painter, plot);
  }
  QPainter painter(this);
  painter.drawPixmap(0, 0, cached_curves_);
  painter.setPen(palette().placeholderText().color());
  if (plots_.empty())
    painter.drawText(rect(), Qt::AlignCenter, "The ECG and the probes' voltages appear here.");
  QFont small_font = font();
  small_font.setPointSizeF(0.85 * small_font.pointSizeF());
  painter.setFont(small_font);
  QStringList readings;
  for (const Plot& plot : plots_) readings << paint_readings(painter, plot);
  setAccessibleDescription(readings.join(", "));
}

void TracePlots::mouseMoveEvent(QMouseEvent* event) {
  if (event->buttons() != Qt::LeftButton || is_showing_trial()) return;
  lay_out_plots();
  for (const Plot& plot : plots_) {
    const double fraction = (event->position().x() - plot.box.x()) / plot.box.width();
    if (plot.box.contains(event->position()))
      state_.view_controller.seek(get_page().start_ms + get_page().span_ms * std::max(fraction, 0.005));
  }
}

}  // namespace gheart::viewer
