#pragma once

#include <QIcon>
#include <QLabel>

namespace gheart::viewer {

/// Styles the application. Custom-painted widgets use these palette roles: Link for the accent,
/// PlaceholderText for muted text, Mid for lines, and AlternateBase and Midlight for the ECG background and
/// grid.
void apply_theme(bool is_dark);

/// Makes a scalable line icon in the palette's colours, from path data in a 24 x 24 view box.
QIcon make_path_icon(const QString& svg_path);
/// Makes the built-in icon `name`. "logo" is the application icon.
QIcon make_line_icon(const QString& name);

/// Makes a label that never interprets `text` as HTML. `kind` is "", "muted", "heading", "title" or
/// "failure".
QLabel* make_plain_label(const QString& text = {}, const char* kind = "");

/// Sets the "kind" property, which style sheet selectors match, and returns `widget`.
template <class Widget>
Widget* set_style_kind(Widget* widget, const char* kind) {
  widget->setProperty("kind", kind);
  return widget;
}

}  // namespace gheart::viewer
