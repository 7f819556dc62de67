#pragma once

#include <QWidget>

#include "client/qt/state/state.hpp"

namespace gheart::viewer {

/// Plots the 12-lead ECG, probes and electrograms on an ECG grid, with a cursor at the displayed frame. A
/// click seeks to that time. During a pacing trial, plots the trial's leads.
class TracePlots : public QWidget {
 public:
  explicit TracePlots(State& state);

  QSize sizeHint() const override { return {600, 170}; }

 protected:
  void paintEvent(QPaintEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override { mouseMoveEvent(event); }
  void mouseMoveEvent(QMouseEvent* event) override;
  void resizeEvent(QResizeEvent*) override { invalidate(); }
  void changeEvent(QEvent*) override { invalidate(); }

 private:
  struct Scale {
    double low_mv;
    double high_mv;
    double grid_mv;
  };
  struct Plot {
    QRectF box;
    Scale scale;
    std::vector<const v1::Traces::Series*> series;
    bool is_lead;
  };
  struct Page {
    double start_ms;
    double span_ms;
    bool operator==(const Page&) const = default;
  };

  static Scale compute_scale(const std::vector<const v1::Traces::Series*>& series_list);
  bool is_showing_trial() const { return state_.trial.get_traces().time_ms_size() > 1; }
  const v1::Traces& get_rows() const {
    return is_showing_trial() ? state_.trial.get_traces() : state_.traces.get_rows();
  }
  Page get_page() const;
  void invalidate();
  void lay_out_plots();
  QColor get_series_colour(const Plot& plot, std::size_t index) const;
  void paint_curves(QPainter& painter, const Plot& plot) const;
  QStringList paint_readings(QPainter& painter, const Plot& plot) const;

  State& state_;
  std::vector<Plot> plots_;
  /// The grid and curves, which change less often than the cursor.
  QPixmap cached_curves_;
  Page painted_page_{};
};

}  // namespace gheart::viewer
