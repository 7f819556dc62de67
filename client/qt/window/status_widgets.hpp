#pragma once

#include <QStatusBar>

#include "client/qt/state/state.hpp"

namespace gheart::viewer {

// Banners, notifications and status labels.

/// Reports a lost connection, a failed or queued run, or the presenter's name. Hidden if none applies.
QWidget* make_banner(State& state, const std::function<void()>& prompt_for_link);
/// Displays the latest notification, and hides it after a timeout.
QWidget* make_notification(State& state);
/// Displays the QRS duration and activated fraction of the current pacing trial.
QWidget* make_trial_result_label(State& state);
/// Displays the model size and the solver.
QWidget* make_summary_label(State& state);
/// Controls for the active tool's options.
QWidget* make_tool_options(State& state);
/// Adds the tool hint, run progress, warnings, connection state, frame rate and latency.
void populate_status_bar(State& state, QStatusBar& bar);

}  // namespace gheart::viewer
