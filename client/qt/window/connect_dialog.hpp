#pragma once

#include <QDialog>
#include <functional>

#include "client/qt/network/link.hpp"

namespace gheart::viewer {

/// Makes a dialog that prompts for a link and lists the saved servers. `error_message` explains why the
/// previous link failed.
QDialog* make_connect_dialog(QWidget* window, const QString& error_message,
                             const std::function<void(const Link&)>& on_link_selected);

}  // namespace gheart::viewer
