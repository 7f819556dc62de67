#pragma once

#include "server/service/auto_reset_event.hpp"

namespace gheart::service {

/// The events on which the two scheduling threads sleep.
struct ServiceEvents {
  /// A session may need to open, close, step or report a new status.
  AutoResetEvent lifecycle;
  /// A viewport may need a new frame.
  AutoResetEvent render;

  void notify_all() {
    lifecycle.notify();
    render.notify();
  }
};

}  // namespace gheart::service
