#pragma once

#include "client/qt/state/format.hpp"
#include "client/qt/state/navigation.hpp"
#include "client/qt/state/pacing_trial.hpp"
#include "client/qt/state/tools.hpp"
#include "client/qt/state/trace_pages.hpp"

namespace gheart::viewer {

/// The state of one window. Widgets read and modify it, and update on its signals.
struct State {
  Connection connection;
  Session session{connection};
  ViewController view_controller{connection, session};
  Navigation navigation{connection, session, view_controller};
  TracePages traces{connection, session};
  Tools tools{connection, session, view_controller};
  PacingTrial trial{connection, session, view_controller, tools};

  /// Calls `refresh` immediately, and after every state change other than a new frame or new traces.
  void observe_changes(QObject* observer, const std::function<void()>& refresh) const {
    QObject::connect(&connection, &Connection::state_changed, observer, refresh);
    QObject::connect(&view_controller, &ViewController::changed, observer, refresh);
    // Tools::changed is also emitted for Session::changed.
    QObject::connect(&tools, &Tools::changed, observer, refresh);
    QObject::connect(&trial, &PacingTrial::changed, observer, refresh);
    refresh();
  }
};

}  // namespace gheart::viewer
