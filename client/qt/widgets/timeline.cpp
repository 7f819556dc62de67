#include "client/qt/widgets/timeline.hpp"

#include <QBoxLayout>
#include <QComboBox>
#include <QPainter>
#include <QSlider>

#include "client/qt/widgets/theme.hpp"

namespace gheart::viewer {
namespace {

/// A slider whose value is a frame index.
class Scrubber : public QSlider {
 public:
  explicit Scrubber(State& state) : QSlider(Qt::Horizontal), session_(state.session) {
    setAccessibleName("Time");
    set_style_kind(this, "scrubber");
    connect(this, &QSlider::valueChanged, this, [this, &state](int frame_index) {
      state.view_controller.seek(std::min(frame_index * get_interval_ms(), session_.get_status().last_ms()));
    });
    connect(&session_, &Session::frame_changed, this, &Scrubber::sync_with_session);
    connect(&session_, &Session::changed, this, &Scrubber::sync_with_session);
  }

 private:
  double get_interval_ms() const {
    return session_.get_status().interval_ms() > 0 ? session_.get_status().interval_ms() : 1;
  }
  int to_frame_index(double time_ms) const { return qRound(std::min(time_ms / get_interval_ms(), 2e9)); }

  /// Updates the range and value from the session, except while the thumb is being dragged.
  void sync_with_session() {
    if (isSliderDown()) return;
    const v1::Status& status = session_.get_status();
    const QSignalBlocker signal_blocker(this);
    setRange(to_frame_index(status.first_ms()),
             to_frame_index(std::max({status.end_ms(), status.last_ms(), session_.get_frame().time_ms()})));
    setValue(to_frame_index(session_.get_frame().time_ms()));
    update();
  }

  void paintEvent(QPaintEvent*) override {
    constexpr double kThumbRadius = 7;
    const double y = height() / 2.0;
    const auto to_pixel_x = [&](int frame_index) {
      const double fraction =
          static_cast<double>(frame_index - minimum()) / std::max(1, maximum() - minimum());
      return kThumbRadius + (width() - 2 * kThumbRadius) * std::clamp(fraction, 0.0, 1.0);
    };
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    const auto draw_track_to = [&](int frame_index, const QBrush& brush) {
      painter.setPen(QPen(brush, 4, Qt::SolidLine, Qt::RoundCap));
      painter.drawLine(QLineF(kThumbRadius, y, to_pixel_x(frame_index), y));
    };
    draw_track_to(maximum(), palette().mid());
    draw_track_to(to_frame_index(session_.get_status().last_ms()), palette().dark());
    draw_track_to(value(), palette().link());
    painter.setPen(Qt::NoPen);
    for (const v1::Status::Mark& mark : session_.get_status().marks()) {
      const int frame_index = to_frame_index(mark.time_ms());
      if (frame_index < minimum() || frame_index > maximum()) continue;
      painter.setBrush(mark.kind() == "stimulus" ? palette().brightText() : palette().link());
      painter.drawPolygon(QPolygonF({{-4, -13}, {4, -13}, {0, -6}}).translated(to_pixel_x(frame_index), y));
    }
    painter.setBrush(hasFocus() ? palette().link() : palette().text());
    painter.drawEllipse(QPointF(to_pixel_x(value()), y), kThumbRadius, kThumbRadius);
  }

  const Session& session_;
};

}  // namespace

QWidget* make_scrubber(State& state) {
  auto* container = new QWidget;
  container->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Preferred);
  QLabel* time_label = make_plain_label();
  time_label->setAccessibleName("Clock");
  time_label->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
  // A fixed size avoids a window layout pass on every frame.
  time_label->setFixedSize(time_label->fontMetrics().size(0, "000,000.0 ms"));
  QObject::connect(&state.session, &Session::frame_changed, time_label,
                   [time_label, &session = state.session] {
                     const double time_ms = session.get_frame().time_ms();
                     time_label->setText(session.is_image() ? "frame " + format_number(time_ms, 6)
                                                            : format_milliseconds(time_ms));
                   });
  auto* row = new QHBoxLayout(container);
  row->setContentsMargins(0, 0, 6, 0);
  row->addWidget(time_label);
  row->addWidget(new Scrubber(state), 1);
  return container;
}

QWidget* make_speed_menu(State& state) {
  auto* combo_box = new QComboBox;
  combo_box->setAccessibleName("Playback speed");
  combo_box->setToolTip("Playback speed");
  combo_box->setMinimumContentsLength(9);
  QObject::connect(combo_box, &QComboBox::activated, combo_box, [combo_box, &state] {
    state.view_controller.edit_playback(
        [&](auto& playback) { playback.set_speed_ms_per_s(combo_box->currentData().toDouble()); });
  });
  state.observe_changes(combo_box, [combo_box, &state] {
    const double speed = state.view_controller.get_playback().speed_ms_per_s();
    const QString unit = state.session.is_image() ? " frames/s" : " ms/s";
    if (speed == 0 || combo_box->currentText() == format_number(speed) + unit) return;
    QList<double> speeds{-50, 2, 5, 10, 25, 50, 100, 250, 1000};
    if (!speeds.contains(speed)) speeds << speed;
    combo_box->clear();
    for (const double choice : speeds) combo_box->addItem(format_number(choice) + unit, choice);
    combo_box->setCurrentIndex(static_cast<int>(speeds.indexOf(speed)));
  });
  return combo_box;
}

}  // namespace gheart::viewer
