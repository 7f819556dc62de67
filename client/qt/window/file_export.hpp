#pragma once

#include <QWidget>

#include "client/qt/state/state.hpp"

namespace gheart::viewer {

// Each function prompts for a path, has the server generate the file from the current view, and shows
// progress.

/// Saves at twice the displayed size and the highest quality.
void save_image(State& state, QWidget* window);
/// Covers the time range of the current trace page.
void save_video(State& state, QWidget* window);
void save_surface(State& state, QWidget* window, const v1::Surface& surface);
/// `filter` is a file dialog filter such as "CSV (*.csv)".
void save_export(State& state, QWidget* window, const QString& name, const QString& filter,
                 v1::Done* (v1::ExportRequest::*select_export_kind)());

}  // namespace gheart::viewer
