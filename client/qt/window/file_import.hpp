#pragma once

#include <QWidget>

#include "client/qt/state/state.hpp"

namespace gheart::viewer {

/// Creates a session from a scenario file, or uploads a heart or scan and prompts for its label roles. A
/// directory is expanded to its files.
void open_files(State& state, QWidget* window, QStringList paths);
/// Shows a file dialog, then calls `open_files`.
void prompt_for_files(State& state, QWidget* window, bool select_directory);

}  // namespace gheart::viewer
