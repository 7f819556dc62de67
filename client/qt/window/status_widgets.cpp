#include "client/qt/window/status_widgets.hpp"

#include <QBoxLayout>
#include <QCheckBox>
#include <QDoubleSpinBox>
#include <QMessageBox>
#include <QPushButton>

#include "client/qt/widgets/theme.hpp"

namespace gheart::viewer {
namespace {

/// A text label with an optional button, displayed over the image.
class MessageOverlay : public QFrame {
 public:
  MessageOverlay() {
    set_style_kind(this, "pill")->hide();
    setAttribute(Qt::WA_NoMousePropagation);
    label_->setWordWrap(true);
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(12, 5, 8, 5);
    row->addWidget(label_);
    row->addWidget(button_);
    connect(button_, &QPushButton::clicked, this, [this] { std::invoke(std::function(action_)); });
  }

  void show_message(const QString& message, bool is_error = false, const QString& button_label = {},
                    std::function<void()> action = {}) {
    action_ = std::move(action);
    button_->setText(button_label);
    button_->setVisible(!button_label.isEmpty());
    setVisible(!message.isEmpty());
    if (label_->text() == message) return;
    label_->setText(message);
    label_->setStyleSheet(is_error ? "color: palette(bright-text)" : "");
    label_->setFixedWidth(std::min(560, label_->fontMetrics().horizontalAdvance(message) + 8));
    label_->setFixedHeight(label_->fontMetrics()
                               .boundingRect(QRect(0, 0, label_->width(), 0), Qt::TextWordWrap, message)
                               .height());
  }

 private:
  QLabel* label_ = make_plain_label();
  QPushButton* button_ = new QPushButton;
  std::function<void()> action_;
};

void update_banner(MessageOverlay& overlay, State& state, const std::function<void()>& prompt_for_link) {
  Session& session = state.session;
  if (state.connection.get_state() == Connection::State::kIdle ||
      state.connection.get_state() == Connection::State::kRejected)
    return overlay.show_message("Not connected", false, "Connect…", prompt_for_link);
  if (state.connection.get_state() == Connection::State::kConnecting)
    return overlay.show_message("Connecting…");
  if (state.connection.get_state() == Connection::State::kLost) {
    const bool was_open = !state.connection.get_description().instance().empty();
    return overlay.show_message(
        (was_open ? "The connection is lost." : state.connection.get_error_message()) + " Trying again…",
        true);
  }
  if (session.get_status().phase() == v1::Status::FAILED)
    return overlay.show_message(to_qstring(session.get_status().detail()), true,
                                session.can_steer() ? "Try again" : "",
                                [&session] { session.set_running(true); });
  if (session.get_status().phase() == v1::Status::QUEUED)
    return overlay.show_message("This run starts when another ends or pauses.");
  const QString presenter = to_qstring(session.find_viewer(session.get_room().presenter()).name());
  if (presenter.isEmpty() || session.is_presenting()) return overlay.show_message({});
  if (session.get_local_viewer().following())
    return overlay.show_message("Following " + presenter, false, "Look on my own",
                                [&state] { state.view_controller.set_following(false); });
  overlay.show_message(presenter + " is presenting", false, "Follow",
                       [&state] { state.view_controller.set_following(true); });
}

QString format_progress(const Session& session) {
  const v1::Status& status = session.get_status();
  if (session.get_id().empty() || session.is_image()) return {};
  if (status.rate_ms_per_s() <= 0) return to_qstring(status.phase_label());
  const QString time_remaining =
      status.has_end_ms()
          ? " · " + format_time_remaining((status.end_ms() - status.last_ms()) / status.rate_ms_per_s())
          : "";
  return "Running at " + format_number(status.rate_ms_per_s(), 2) + " ms/s" + time_remaining;
}

QLabel* make_stream_statistics_label(State& state) {
  QLabel* statistics_label = make_plain_label({}, "muted");
  const auto frame_count = std::make_shared<int>();
  QObject::connect(&state.session, &Session::frame_shown, statistics_label,
                   [frame_count] { ++*frame_count; });
  auto* update_timer = new QTimer(statistics_label);
  update_timer->callOnTimeout(statistics_label, [statistics_label, frame_count, &state] {
    const QUrl& page_url = state.connection.get_link().page_url;
    QStringList fields{page_url.authority() + (page_url.scheme() == "https" ? " (TLS)" : "")};
    if (!state.session.get_id().empty()) fields << QString("%1 frames/s").arg(std::exchange(*frame_count, 0));
    if (!state.session.get_id().empty() && state.view_controller.get_latency_ms())
      fields << QString("%1 ms delay").arg(*state.view_controller.get_latency_ms());
    statistics_label->setText(state.connection.get_state() == Connection::State::kOpen ? fields.join(" · ")
                                                                                       : "Not connected");
    statistics_label->setToolTip(escape_tool_tip(to_qstring(state.connection.get_description().renderer())));
  });
  update_timer->start(1000);
  return statistics_label;
}

}  // namespace

QWidget* make_banner(State& state, const std::function<void()>& prompt_for_link) {
  auto* overlay = new MessageOverlay;
  state.observe_changes(overlay, [=, &state] { update_banner(*overlay, state, prompt_for_link); });
  return overlay;
}

QWidget* make_notification(State& state) {
  auto* overlay = new MessageOverlay;
  auto* hide_timer = new QTimer(overlay);
  hide_timer->setSingleShot(true);
  hide_timer->callOnTimeout(overlay, &QWidget::hide);
  QObject::connect(&state.connection, &Connection::notification_raised, overlay,
                   [overlay, hide_timer](const QString& message, bool is_error) {
                     overlay->show_message(message, is_error, is_error ? "Dismiss" : "",
                                           [overlay] { overlay->hide(); });
                     hide_timer->start(is_error ? 15'000 : 3000 + 40 * static_cast<int>(message.size()));
                   });
  return overlay;
}

QWidget* make_tool_options(State& state) {
  auto* radius = new QDoubleSpinBox;
  radius->setAccessibleName("Radius");
  radius->setPrefix("Radius ");
  radius->setSuffix(" mm");
  radius->setDecimals(2);
  radius->setRange(0.1, 200);
  QObject::connect(radius, &QDoubleSpinBox::valueChanged, &state.tools, &Tools::set_radius_mm);
  auto* intrinsic_beat_checkbox = new QCheckBox("With its own beat");
  intrinsic_beat_checkbox->setToolTip("The scenario's rhythm and stimuli fire too, as in resynchronisation");
  QObject::connect(intrinsic_beat_checkbox, &QCheckBox::toggled, &state.trial,
                   &PacingTrial::set_intrinsic_beat);
  auto* commit_button = new QPushButton("Stimulate here");
  QObject::connect(commit_button, &QPushButton::clicked, &state.trial, &PacingTrial::commit_site);

  auto* options = new QWidget;
  auto* row = new QHBoxLayout(options);
  row->setContentsMargins({});
  for (QWidget* widget : std::initializer_list<QWidget*>{radius, intrinsic_beat_checkbox, commit_button})
    row->addWidget(widget);
  row->addStretch();
  state.observe_changes(options, [=, &state] {
    const v1::Tool& tool = state.tools.get_active_tool();
    radius->setVisible(tool.has_radius_mm());
    const QSignalBlocker signal_blocker(radius);
    if (radius->value() != state.tools.get_radius_mm()) radius->setValue(state.tools.get_radius_mm());
    intrinsic_beat_checkbox->setVisible(tool.action() == v1::Tool::TRY_PACING);
    commit_button->setVisible(tool.action() == v1::Tool::TRY_PACING && state.session.can_steer());
    commit_button->setEnabled(state.session.get_status().has_pacing_trial());
  });
  return options;
}

QWidget* make_trial_result_label(State& state) {
  auto* overlay = new MessageOverlay;
  state.observe_changes(overlay, [overlay, &state] { overlay->show_message(state.trial.format_result()); });
  return overlay;
}

QWidget* make_summary_label(State& state) {
  QLabel* summary = make_plain_label({}, "muted");
  summary->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
  summary->setContentsMargins(0, 3, 10, 0);
  summary->setMinimumWidth(80 * summary->fontMetrics().averageCharWidth());
  state.observe_changes(
      summary, [summary, &state] { summary->setText(to_qstring(state.session.get_subject().summary())); });
  return summary;
}

void populate_status_bar(State& state, QStatusBar& bar) {
  QLabel* hint = make_plain_label();
  hint->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  QLabel* progress = make_plain_label();
  auto* warnings = new QPushButton;
  warnings->setStyleSheet("color: palette(bright-text); padding: 0 8px");
  QObject::connect(warnings, &QPushButton::clicked, &bar, [&state, &bar] {
    QStringList warning_texts;
    for (const std::string& warning : state.session.get_status().warnings())
      warning_texts << to_qstring(warning);
    auto* box = new QMessageBox(QMessageBox::Warning, "Warnings", warning_texts.join("\n\n"),
                                QMessageBox::Close, bar.window());
    box->setTextFormat(Qt::PlainText);
    box->setAttribute(Qt::WA_DeleteOnClose);
    box->open();
  });
  bar.setSizeGripEnabled(false);
  bar.addWidget(hint, 1);
  for (QWidget* widget :
       std::initializer_list<QWidget*>{warnings, progress, make_stream_statistics_label(state)})
    bar.addPermanentWidget(widget);
  state.observe_changes(&bar, [=, &state, &session = state.session] {
    const v1::Tool& tool = state.tools.get_active_tool();
    const char* camera_hint =
        tool.gesture() == v1::Tool::CLICK ? " · drag to turn · scroll to zoom" : " · Ctrl and drag to turn";
    hint->setText(tool.hint().empty() ? QString() : to_qstring(tool.hint() + camera_hint));
    progress->setText(format_progress(session));
    const int warning_count = session.get_status().warnings_size();
    warnings->setText(warning_count == 1 ? "1 warning" : QString("%1 warnings").arg(warning_count));
    warnings->setVisible(warning_count > 0);
  });
}

}  // namespace gheart::viewer
