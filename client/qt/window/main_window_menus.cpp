#include <QMenuBar>
#include <QSettings>
#include <QToolBar>
#include <QToolButton>
#include <ranges>

#include "client/qt/widgets/form.hpp"
#include "client/qt/widgets/theme.hpp"
#include "client/qt/widgets/timeline.hpp"
#include "client/qt/window/file_export.hpp"
#include "client/qt/window/file_import.hpp"
#include "client/qt/window/main_window.hpp"
#include "client/qt/window/status_widgets.hpp"

namespace gheart::viewer {
namespace {

bool is_always_enabled() { return true; }

QToolBar* add_tool_bar(QMainWindow& window, const QString& name, Qt::ToolBarArea area) {
  auto* bar = new QToolBar(name);
  bar->setObjectName(name);
  bar->setMovable(false);
  bar->setIconSize({18, 18});
  window.addToolBar(area, bar);
  return bar;
}

}  // namespace

QAction* MainWindow::add_menu_action(QMenu* menu, const QString& label, const QKeySequence& shortcut,
                                     const std::function<void()>& on_triggered, const Condition& condition) {
  QAction* action = menu->addAction(label, shortcut, this, on_triggered);
  if (!shortcut.isEmpty())
    action->setToolTip(action->toolTip() + " (" + shortcut.toString(QKeySequence::NativeText) + ')');
  action_updaters_.emplace_back(
      [=, this] { action->setEnabled(condition ? condition() : !state_.session.get_image().isNull()); });
  return action;
}

QAction* MainWindow::bind_checked_state(QAction* action, const Condition& condition) {
  action->setCheckable(true);
  const auto update_checked = [=] { action->setChecked(condition()); };
  connect(action, &QAction::triggered, action, update_checked);
  action_updaters_.emplace_back(update_checked);
  return action;
}

void MainWindow::add_file_menu() {
  QMenu* menu = menuBar()->addMenu("&File");
  add_menu_action(menu, "&Connect…", {"Ctrl+L"}, [this] { prompt_for_link(); }, is_always_enabled);
  QMenu* servers_menu = menu->addMenu("&Remembered servers");
  connect(servers_menu, &QMenu::aboutToShow, this, [this, servers_menu] {
    servers_menu->clear();
    for (const Link& link : load_saved_links())
      servers_menu->addAction(escape_mnemonics(link.page_url.toString()), this, [this, link] { open(link); });
    servers_menu->addSeparator();
    servers_menu->addAction("&Forget them and their tokens", this, clear_saved_links);
  });
  menu->addSeparator();
  const Condition is_open = [this] { return state_.connection.get_state() == Connection::State::kOpen; };
  const Condition can_open = [=, this] { return is_open() && state_.session.is_owner(); };
  QAction* sessions_action = add_menu_action(
      menu, "&Sessions", {"Ctrl+H"}, [this] { state_.navigation.navigate_to(std::nullopt); }, is_open);
  sessions_action->setIcon(make_line_icon("sessions"));
  QToolBar* bar = add_tool_bar(*this, "Tools", Qt::TopToolBarArea);
  bar->addAction(sessions_action);
  add_menu_action(
      menu, "&Open a heart, scan or scenario…", QKeySequence::Open,
      [this] { prompt_for_files(state_, this, false); }, can_open);
  add_menu_action(
      menu, "Open a &directory…", {"Ctrl+Shift+O"}, [this] { prompt_for_files(state_, this, true); },
      can_open);
  menu->addSeparator();

  const Condition can_export = [this] {
    return state_.session.can_control() && !state_.session.get_image().isNull();
  };
  add_menu_action(menu, "Save the &image…", QKeySequence::Save, [this] {
    save_image(state_, this);
  })->setIcon(make_line_icon("save"));
  add_menu_action(menu, "Save a &video…", {}, [this] { save_video(state_, this); }, can_export);
  const auto add_export = [&](const QString& name, const QString& filter,
                              v1::Done* (v1::ExportRequest::*select_export_kind)()) {
    add_menu_action(
        menu, "Save the " + name + "…", {},
        [=, this] { save_export(state_, this, name, filter, select_export_kind); },
        [=, this] { return can_export() && !state_.session.is_image(); });
  };
  add_export("ECG", "CSV (*.csv)", &v1::ExportRequest::mutable_ecg_csv);
  add_export("probes", "CSV (*.csv)", &v1::ExportRequest::mutable_probes_csv);
  add_export("report", "HTML (*.html)", &v1::ExportRequest::mutable_report);
  menu->addSeparator();
  add_menu_action(
      menu, "&Quit", {"Ctrl+Q"}, [this] { close(); }, is_always_enabled)
      ->setMenuRole(QAction::QuitRole);
}

void MainWindow::add_view_menu() {
  QMenu* menu = menuBar()->addMenu("&View");
  ViewController& view_controller = state_.view_controller;
  QMenu* presets_menu = menu->addMenu("&Preset");
  connect(presets_menu, &QMenu::aboutToShow, this, [this, presets_menu, &view_controller] {
    presets_menu->clear();
    for (const v1::Preset& preset : state_.session.get_subject().scene().presets()) {
      QAction* action = presets_menu->addAction(
          escape_mnemonics(to_qstring(preset.label())), this,
          [&view_controller, name = preset.name()] { view_controller.select_preset(name); });
      action->setCheckable(true);
      action->setChecked(preset.name() == view_controller.get_resolved_view().preset());
    }
  });
  QMenu* standard_views_menu = menu->addMenu("&Seen from");
  for (const Choice& side : list_choices(get_setting(*v1::Camera::descriptor(), "from")))
    add_menu_action(standard_views_menu, side.label, {},
                    [&view_controller, side] { view_controller.set_standard_view(side.value); });
  add_menu_action(menu, "Zoom &in", {}, [&view_controller] {
    view_controller.pan_and_zoom({}, 1.15);
  })->setShortcuts({QKeySequence::ZoomIn, {"+"}, {"="}});
  add_menu_action(menu, "Zoom &out", {}, [&view_controller] {
    view_controller.pan_and_zoom({}, 1 / 1.15);
  })->setShortcuts({QKeySequence::ZoomOut, {"-"}});
  QAction* reset_action =
      add_menu_action(menu, "&Reset the camera", {}, [&view_controller] { view_controller.reset_camera(); });
  reset_action->setShortcuts({{"Ctrl+0"}, {"0"}});
  reset_action->setIcon(make_line_icon("reset"));
  menu->addSeparator();
  const Condition is_following = [this] { return state_.session.get_local_viewer().following(); };
  const Condition has_presenter = [this] {
    return !state_.session.get_room().presenter().empty() && !state_.session.is_presenting();
  };
  bind_checked_state(
      add_menu_action(
          menu, "&Follow the presenter", {"F"},
          [=, &view_controller] { view_controller.set_following(!is_following()); }, has_presenter),
      is_following);
  menu->addSeparator();
  const Condition is_light = [this] { return palette().window().color().lightness() > 128; };
  const auto toggle_theme = [is_light] {
    QSettings().setValue("light", !is_light());
    apply_theme(is_light());
  };
  bind_checked_state(add_menu_action(menu, "&Light theme", {}, toggle_theme, is_always_enabled), is_light);
  bind_checked_state(add_menu_action(
                         menu, "F&ull screen", {"F11"},
                         [this] { setWindowState(windowState() ^ Qt::WindowFullScreen); }, is_always_enabled),
                     [this] { return isFullScreen(); });
}

void MainWindow::add_playback_controls() {
  QMenu* menu = menuBar()->addMenu("&Playback");
  ViewController& view_controller = state_.view_controller;
  Session& session = state_.session;
  QAction* previous_action = add_menu_action(menu, "Pre&vious frame", {","},
                                             [&view_controller] { view_controller.step_frames(-1); });
  QAction* play_action = add_menu_action(menu, "Play or pause", {"Space"},
                                         [&view_controller] { view_controller.toggle_playing(); });
  QAction* next_action =
      add_menu_action(menu, "&Next frame", {"."}, [&view_controller] { view_controller.step_frames(1); });
  const auto resume_live_playback = [&view_controller, &session] {
    if (!session.is_unfinished()) session.set_running(true);
    view_controller.edit_playback([](auto& playback) { playback.set_live(true); });
  };
  const Condition can_resume_live = [&session] {
    return session.is_ready() && (session.is_unfinished() || session.can_steer());
  };
  QAction* live_action =
      bind_checked_state(add_menu_action(menu, "Live", {"L"}, resume_live_playback, can_resume_live),
                         [&view_controller] { return view_controller.get_playback().live(); });
  const Condition is_looping = [&view_controller] { return view_controller.get_playback().loop(); };
  QAction* loop_action =
      bind_checked_state(add_menu_action(menu, "L&oop", {},
                                         [=, &view_controller] {
                                           view_controller.edit_playback(
                                               [&](auto& playback) { playback.set_loop(!is_looping()); });
                                         }),
                         is_looping);
  // Outside the central widget, Space activates the focused button.
  play_action->setShortcutContext(Qt::WidgetWithChildrenShortcut);
  centralWidget()->addAction(play_action);
  previous_action->setIcon(make_line_icon("back"));
  next_action->setIcon(make_line_icon("forward"));
  loop_action->setIcon(make_line_icon("loop"));
  action_updaters_.emplace_back([play_action, live_action, &view_controller, &session] {
    live_action->setText(session.is_unfinished() || !session.can_steer() ? "Live" : "Run on");
    const QString label = view_controller.is_playing() ? "Pause" : "Play";
    if (play_action->text() == label) return;
    play_action->setText(label);
    play_action->setIcon(make_line_icon(label.toLower()));
  });

  QToolBar* bar = add_tool_bar(*this, "Timeline", Qt::BottomToolBarArea);
  bar->addActions({previous_action, play_action, next_action});
  bar->addWidget(make_scrubber(state_));
  bar->addAction(live_action);
  bar->addWidget(make_speed_menu(state_));
  bar->addAction(loop_action);
}

void MainWindow::add_tools() {
  QMenu* menu = menuBar()->addMenu("&Tools");
  auto* bar = findChild<QToolBar*>("Tools");
  bar->addSeparator();
  QAction* options_separator = bar->addSeparator();
  bar->addWidget(make_tool_options(state_));
  connect(&state_.session, &Session::subject_changed, menu, [=, this] {
    qDeleteAll(menu->actions());
    for (const v1::Tool& tool : state_.session.get_subject().tools()) {
      const QString shortcut = to_qstring(tool.shortcut());
      QAction* action = menu->addAction(make_path_icon(to_qstring(tool.icon_path())),
                                        escape_mnemonics(to_qstring(tool.label())), QKeySequence(shortcut),
                                        this, [this, id = tool.id()] { state_.tools.select_tool(id); });
      action->setCheckable(true);
      action->setToolTip(escape_tool_tip(to_qstring(tool.label()) + " (" + shortcut + ')'));
      bar->insertAction(options_separator, action);
    }
  });
  action_updaters_.emplace_back([this, menu] {
    menu->menuAction()->setEnabled(!menu->isEmpty());
    for (const auto& [action, tool] :
         std::views::zip(menu->actions(), state_.session.get_subject().tools())) {
      action->setEnabled(state_.tools.is_available(tool) && !state_.session.get_image().isNull());
      action->setChecked(tool.id() == state_.tools.get_active_tool().id());
    }
  });
}

}  // namespace gheart::viewer
