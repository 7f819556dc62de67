#pragma once

#include <QMainWindow>
#include <QStackedWidget>

#include "client/qt/state/state.hpp"

namespace gheart::viewer {

/// The main window: the start page or the viewport, surrounded by menus, tool bars and docks.
class MainWindow : public QMainWindow {
 public:
  MainWindow();
  ~MainWindow() override;

  void open(const Link& link);
  void prompt_for_link(const QString& error_message = {});
  State& get_state() { return state_; }

 protected:
  void closeEvent(QCloseEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void dragEnterEvent(QDragEnterEvent* event) override;
  void dropEvent(QDropEvent* event) override;

 private:
  using Condition = std::function<bool()>;

  void add_central_widget();
  void add_file_menu();
  void add_view_menu();
  void add_playback_controls();
  void add_tools();
  void add_docks();
  /// The action is enabled while `condition` is true; by default, while an image is displayed.
  QAction* add_menu_action(QMenu* menu, const QString& label, const QKeySequence& shortcut,
                           const std::function<void()>& on_triggered, const Condition& condition = {});
  /// Makes `action` checkable, and checked while `condition` is true.
  QAction* bind_checked_state(QAction* action, const Condition& condition);
  void update_current_page();

  State state_;
  QStackedWidget* pages_ = nullptr;
  /// The session's dock and tool bar layout, saved while the start page hides them.
  QByteArray session_layout_;
  QByteArray default_layout_;
  bool traces_auto_hidden_ = false;
  std::vector<std::function<void()>> action_updaters_;
};

}  // namespace gheart::viewer
