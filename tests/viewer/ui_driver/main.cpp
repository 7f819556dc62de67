// Drives the viewer's real window with simulated user input. Each line of standard input is a JSON array,
// such as ["click", "Play"]. Each reply is a JSON array with the result, which is null if the named control
// is missing, hidden or disabled. The client is web/tests/qt-driver.js.
#include <QTest>
#include <QtWidgets>
#include <iostream>

#include "client/qt/window/main_window.hpp"

namespace gheart::viewer {
namespace {

QString strip_mnemonic(QString label) { return label.remove(QRegularExpression("&(?!&)")); }

/// Returns the modal dialog if one is open, since it blocks input to `window`.
QWidget* get_active_window(MainWindow& window) {
  return QApplication::activeModalWidget() ? QApplication::activeModalWidget() : &window;
}

/// A dock on an inactive tab reports isVisible(), but is positioned outside the window.
bool is_shown(const QWidget* widget) {
  return widget->isVisible() && widget->mapTo(widget->window(), QPoint()).x() >= 0;
}

QWidget* find_control(MainWindow& window, const QString& name) {
  for (QWidget* widget : get_active_window(window)->findChildren<QWidget*>()) {
    const auto* button = qobject_cast<QAbstractButton*>(widget);
    const bool matches = widget->accessibleName() == name || widget->objectName() == name ||
                         (button && strip_mnemonic(button->text()) == name);
    if (!matches || !is_shown(widget) || !widget->isEnabled()) continue;
    for (QWidget* ancestor = widget; ancestor; ancestor = ancestor->parentWidget())
      if (auto* area = qobject_cast<QScrollArea*>(ancestor)) area->ensureWidgetVisible(widget);
    return widget;
  }
  return nullptr;
}

/// Events are sent to the QWindow, which dispatches them to the widget under the pointer, as for real input.
bool drag_mouse(QWidget* widget, const QPolygon& points, Qt::KeyboardModifiers modifiers = {}) {
  QWindow* window = widget->window()->windowHandle();
  const QPolygon path = points.translated(widget->mapTo(widget->window(), QPoint()));
  QTest::mousePress(window, Qt::LeftButton, modifiers, path.first());
  for (qsizetype index = 1; index < path.size(); ++index) QTest::mouseMove(window, path[index]);
  QTest::mouseRelease(window, Qt::LeftButton, modifiers, path.last());
  return true;
}

QJsonValue click_control(MainWindow& window, const QString& name) {
  if (QWidget* widget = find_control(window, name)) {
    return drag_mouse(widget, {qobject_cast<QCheckBox*>(widget) ? QPoint(6, widget->height() / 2)
                                                                : widget->rect().center()});
  }
  for (QTabBar* bar : get_active_window(window)->findChildren<QTabBar*>())
    for (int tab_index = 0; tab_index < bar->count() && bar->isVisible(); ++tab_index)
      if (bar->tabText(tab_index) == name) return drag_mouse(bar, {bar->tabRect(tab_index).center()});
  for (QListWidget* list : get_active_window(window)->findChildren<QListWidget*>()) {
    const auto items = list->findItems(name, Qt::MatchExactly);
    if (items.isEmpty() || !list->isVisible()) continue;
    list->scrollToItem(items.first());
    return drag_mouse(list->viewport(), {list->visualItemRect(items.first()).center()});
  }
  for (QAction* action : get_active_window(window)->findChildren<QAction*>()) {
    if (strip_mnemonic(action->text()) != name || !action->isEnabled() ||
        qobject_cast<QDockWidget*>(action->parent()))
      continue;
    action->trigger();
    return true;
  }
  return {};
}

QJsonValue set_control_value(QWidget* widget, const QJsonValue& value) {
  if (auto* slider = qobject_cast<QSlider*>(widget)) {
    slider->setValue(value.toInt());
  } else if (auto* combo_box = qobject_cast<QComboBox*>(widget)) {
    const int index = combo_box->findText(value.toString());
    if (index < 0) return {};
    combo_box->setCurrentIndex(index);
    Q_EMIT combo_box->activated(index);
  } else {
    QTest::keyClick(widget, Qt::Key_A, Qt::ControlModifier);
    QTest::keyClicks(widget, value.toVariant().toString());
    if (auto* spin_box = qobject_cast<QAbstractSpinBox*>(widget)) spin_box->interpretText();
  }
  return true;
}

QString collect_visible_text(MainWindow& window) {
  QStringList lines{window.windowTitle()};
  for (QLabel* label : window.findChildren<QLabel*>())
    if (is_shown(label))
      lines << (label->textFormat() == Qt::PlainText
                    ? label->text()
                    : QTextDocumentFragment::fromHtml(label->text()).toPlainText());
  return lines.join('\n');
}

/// Returns the centre of the image, which has no overlays, as 24 x 24 RGBA pixels.
QJsonArray sample_centre_pixels(QWidget* widget) {
  const QImage full_image = widget->grab().toImage();
  const int side = 7 * full_image.height() / 10;
  const QImage thumbnail =
      full_image.copy((full_image.width() - side) / 2, (full_image.height() - side) / 2, side, side)
          .scaled(24, 24, Qt::IgnoreAspectRatio, Qt::SmoothTransformation)
          .convertToFormat(QImage::Format_RGBA8888);
  QJsonArray values;
  std::copy_n(thumbnail.constBits(), thumbnail.sizeInBytes(), std::back_inserter(values));
  return values;
}

QJsonValue execute_widget_command(QWidget* widget, const QString& command_name, const QJsonValue& value) {
  if (command_name == "has") return true;
  if (command_name == "size") return QJsonArray{widget->width(), widget->height()};
  if (command_name == "fill") return set_control_value(widget, value);
  if (command_name == "pixels") return sample_centre_pixels(widget);
  if (command_name == "read")
    return qobject_cast<QLabel*>(widget) ? widget->property("text").toString()
                                         : widget->accessibleDescription();
  if (command_name == "choose") {
    // Set the text directly: typing a path would open the dialog's completion popup asynchronously.
    widget->setProperty("text", value.toString());
    return QMetaObject::invokeMethod(widget->window(), "accept");
  }
  if (command_name == "press") {
    widget->activateWindow();
    if (!QTest::qWaitForWindowActive(widget)) return {};
    widget->setFocus();
    QTest::keySequence(widget->window()->windowHandle(), QKeySequence(value.toString()));
    return true;
  }
  QPolygon points;
  for (const auto position : value.toArray())
    points << QPointF(position.toArray()[0].toDouble() * widget->width(),
                      position.toArray()[1].toDouble() * widget->height())
                  .toPoint();
  return drag_mouse(widget, points);
}

QJsonValue execute_command(MainWindow& window, const QJsonArray& command, QJsonArray& latencies_ms) {
  const QString command_name = command[0].toString();
  const QString name = command[1].toString();
  if (command_name == "click") return click_control(window, name);
  if (command_name == "texts") return collect_visible_text(window);
  if (command_name == "clipboard") return QGuiApplication::clipboard()->text();
  if (command_name == "delays") return std::exchange(latencies_ms, {});
  if (command_name == "drawn")
    return QJsonArray{window.get_state().session.get_image().width(),
                      window.get_state().session.get_image().height()};
  if (command_name == "snap")
    return window.screen()->grabWindow(0, window.x(), window.y(), window.width(), window.height()).save(name);
  if (command_name == "resize") {
    window.setGeometry(0, 0, command[1].toInt(), command[2].toInt());
    return true;
  }
  QWidget* widget = find_control(window, name);
  return widget ? execute_widget_command(widget, command_name, command[2]) : QJsonValue();
}

}  // namespace
}  // namespace gheart::viewer

int main(int argc, char** argv) {
  using namespace gheart::viewer;
  QCoreApplication::setOrganizationName("gheart");
  QCoreApplication::setAttribute(Qt::AA_DontUseNativeDialogs);
  QApplication application(argc, argv);
  MainWindow window;
  window.show();
  window.prompt_for_link();

  QJsonArray latencies_ms;
  QObject::connect(&window.get_state().session, &Session::frame_shown, &application,
                   [&](double latency_ms) { latencies_ms << latency_ms; });
  QSocketNotifier input(0, QSocketNotifier::Read);
  QObject::connect(&input, &QSocketNotifier::activated, [&] {
    std::string line;
    input.setEnabled(false);
    if (!std::getline(std::cin, line)) return QApplication::exit();
    const QJsonValue result =
        execute_command(window, QJsonDocument::fromJson(line.c_str()).array(), latencies_ms);
    std::cout << QJsonDocument(QJsonArray{result}).toJson(QJsonDocument::Compact).toStdString() << '\n'
              << std::flush;
    input.setEnabled(true);
  });
  return QApplication::exec();
}
