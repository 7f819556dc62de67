#include "client/qt/window/main_window.hpp"

#include <QDockWidget>
#include <QDropEvent>
#include <QGridLayout>
#include <QMenuBar>
#include <QMimeData>
#include <QSettings>
#include <QToolBar>

#include "client/qt/panels/panels.hpp"
#include "client/qt/widgets/theme.hpp"
#include "client/qt/widgets/trace_plots.hpp"
#include "client/qt/widgets/viewport_widget.hpp"
#include "client/qt/window/connect_dialog.hpp"
#include "client/qt/window/file_import.hpp"
#include "client/qt/window/start_page.hpp"
#include "client/qt/window/status_widgets.hpp"

namespace gheart::viewer {

MainWindow::MainWindow() {
  apply_theme(!QSettings().value("light").toBool());
  setWindowIcon(make_line_icon("logo"));
  setAcceptDrops(true);
  setContextMenuPolicy(Qt::NoContextMenu);
  resize(1360, 860);
  add_central_widget();
  add_file_menu();
  add_view_menu();
  add_playback_controls();
  add_tools();
  add_docks();
  menuBar()->setCornerWidget(make_summary_label(state_));
  populate_status_bar(state_, *statusBar());
  default_layout_ = saveState();
  restoreGeometry(QSettings().value("geometry").toByteArray());
  restoreState(QSettings().value("layout").toByteArray());

  const auto update_actions = [this] {
    for (const auto& update : action_updaters_) update();
  };
  connect(&state_.session, &Session::frame_changed, this, update_actions);
  state_.observe_changes(this, [this, update_actions] {
    update_actions();
    const QString name = to_qstring(state_.session.get_room().session().name());
    setWindowTitle(name.isEmpty() ? "G-Heart" : name + " · G-Heart");
  });
  connect(&state_.navigation, &Navigation::target_changed, this, &MainWindow::update_current_page);
  connect(&state_.connection, &Connection::opened, this, [this] { save_link(state_.connection.get_link()); });
  connect(&state_.connection, &Connection::state_changed, this, [this] {
    if (state_.connection.get_state() == Connection::State::kRejected) {
      state_.navigation.navigate_to(std::nullopt);
      prompt_for_link(state_.connection.get_error_message());
    }
  });
  update_current_page();
}

/// The widgets reference `state_`, so they must be destroyed before it.
MainWindow::~MainWindow() {
  while (auto* child = findChild<QWidget*>(QString(), Qt::FindDirectChildrenOnly)) delete child;
}

void MainWindow::open(const Link& link) { state_.navigation.open(link); }

void MainWindow::prompt_for_link(const QString& error_message) {
  make_connect_dialog(this, error_message, [this](const Link& link) { open(link); })->open();
}

void MainWindow::add_central_widget() {
  pages_ = new QStackedWidget;
  pages_->addWidget(new StartPage(state_));
  pages_->addWidget(new ViewportWidget(state_));
  auto* central_widget = new QWidget;
  auto* layers = new QGridLayout(central_widget);
  layers->setContentsMargins({});
  layers->addWidget(pages_, 0, 0);
  // The banners overlay the page, and must not affect its size.
  layers->setSizeConstraint(QLayout::SetNoConstraint);
  central_widget->setMinimumSize(400, 240);
  auto* overlay_layout = new QVBoxLayout;
  overlay_layout->setContentsMargins(0, 10, 0, 14);
  overlay_layout->addWidget(make_banner(state_, [this] { prompt_for_link(); }), 0, Qt::AlignHCenter);
  overlay_layout->addStretch();
  overlay_layout->addWidget(make_notification(state_), 0, Qt::AlignHCenter);
  overlay_layout->addWidget(make_trial_result_label(state_), 0, Qt::AlignHCenter);
  layers->addLayout(overlay_layout, 0, 0);
  setCentralWidget(central_widget);
}

void MainWindow::add_docks() {
  QMenu* menu = menuBar()->addMenu("&Window");
  setCorner(Qt::BottomRightCorner, Qt::RightDockWidgetArea);
  setTabPosition(Qt::AllDockWidgetAreas, QTabWidget::North);
  setDocumentMode(true);
  const auto add_dock = [&](const QString& title, QWidget* contents, Qt::DockWidgetArea area) {
    auto* dock = new QDockWidget(title, this);
    dock->setObjectName(title);
    dock->setWidget(contents);
    addDockWidget(area, dock);
    const auto toggle_dock = [dock] {
      const bool is_exposed = !dock->visibleRegion().isEmpty();
      dock->setVisible(!is_exposed);
      dock->raise();
    };
    const QKeySequence shortcut(QString("Ctrl+%1").arg(menu->actions().size() + 1));
    bind_checked_state(
        add_menu_action(menu, title, shortcut, toggle_dock,
                        [this] { return state_.navigation.get_target_session_id().has_value(); }),
        [dock] { return dock->isVisible(); });
    return dock;
  };
  QDockWidget* view_dock = add_dock("Look", make_view_panel(state_), Qt::RightDockWidgetArea);
  for (const auto& [title, make_panel] : {std::pair("Channels", &make_channels_panel),
                                          {"Cut", &make_cut_panel},
                                          {"Surfaces", &make_surfaces_panel},
                                          {"People", &make_participants_panel}})
    tabifyDockWidget(view_dock, add_dock(title, make_panel(state_), Qt::RightDockWidgetArea));
  view_dock->raise();
  resizeDocks({view_dock}, {52 * fontMetrics().averageCharWidth()}, Qt::Horizontal);
  QDockWidget* traces_dock = add_dock("ECG and traces", new TracePlots(state_), Qt::BottomDockWidgetArea);
  // An image session has no traces, so hide their dock.
  connect(&state_.session, &Session::changed, this, [this, traces_dock] {
    if (state_.session.is_image() == traces_auto_hidden_ || (!traces_auto_hidden_ && traces_dock->isHidden()))
      return;
    traces_auto_hidden_ = state_.session.is_image();
    traces_dock->setVisible(!traces_auto_hidden_);
  });
  menu->addSeparator();
  // A title bar is needed only to drag its dock, so locking replaces it with an empty widget.
  const auto toggle_lock = [this] {
    for (QDockWidget* dock : findChildren<QDockWidget*>()) {
      QWidget* empty_title_bar = dock->titleBarWidget();
      dock->setTitleBarWidget(empty_title_bar ? nullptr : new QWidget);
      if (!empty_title_bar) dock->setFloating(false);
      delete empty_title_bar;
    }
  };
  bind_checked_state(add_menu_action(menu, "&Lock the panels", {}, toggle_lock),
                     [view_dock] { return view_dock->titleBarWidget() != nullptr; });
  if (QSettings().value("locked", true).toBool()) toggle_lock();
  add_menu_action(menu, "&Restore the layout", {}, [this] { restoreState(default_layout_); });
  connect(menu, &QMenu::aboutToShow, this, [this] {
    for (const auto& update : action_updaters_) update();
  });
}

void MainWindow::update_current_page() {
  const bool is_in_session = state_.navigation.get_target_session_id().has_value();
  pages_->setCurrentIndex(is_in_session);
  if (is_in_session) pages_->currentWidget()->setFocus();
  if (is_in_session == session_layout_.isEmpty()) return;
  if (is_in_session) {
    restoreState(std::exchange(session_layout_, {}));
    return;
  }
  session_layout_ = saveState();
  for (QWidget* dock : findChildren<QDockWidget*>()) dock->hide();
  for (QWidget* bar : findChildren<QToolBar*>()) bar->hide();
}

void MainWindow::closeEvent(QCloseEvent* event) {
  state_.navigation.navigate_to(std::nullopt);
  QSettings().setValue("locked", findChild<QDockWidget*>()->titleBarWidget() != nullptr);
  QSettings().setValue("geometry", saveGeometry());
  QSettings().setValue("layout", session_layout_);
  QMainWindow::closeEvent(event);
}

/// A narrow window omits the tools' labels, which would push the tool options out of the bar.
void MainWindow::resizeEvent(QResizeEvent* event) {
  const bool has_width_for_labels = width() >= 180 * fontMetrics().averageCharWidth();
  findChild<QToolBar*>("Tools")->setToolButtonStyle(has_width_for_labels ? Qt::ToolButtonTextBesideIcon
                                                                         : Qt::ToolButtonIconOnly);
  QMainWindow::resizeEvent(event);
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
  const QList<QUrl> urls = event->mimeData()->urls();
  if (state_.session.is_owner() && !urls.isEmpty() && std::ranges::all_of(urls, &QUrl::isLocalFile))
    event->acceptProposedAction();
}

void MainWindow::dropEvent(QDropEvent* event) {
  QStringList paths;
  for (const QUrl& url : event->mimeData()->urls()) paths << url.toLocalFile();
  open_files(state_, this, paths);
}

}  // namespace gheart::viewer
