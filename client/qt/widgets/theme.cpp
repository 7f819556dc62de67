#include "client/qt/widgets/theme.hpp"

#include <QApplication>
#include <QIconEngine>
#include <QPainter>
#include <QProxyStyle>
#include <QSvgRenderer>
#include <QToolTip>

namespace gheart::viewer {
namespace {

struct RoleColours {
  QPalette::ColorRole role;
  QRgb dark;
  QRgb light;
};

constexpr RoleColours kRoleColours[] = {
    {QPalette::Window, 0x14171f, 0xffffff},        {QPalette::Base, 0x0c0e13, 0xf3f4f7},
    {QPalette::Button, 0x232835, 0xeff1f5},        {QPalette::Light, 0x303747, 0xe1e5ec},
    {QPalette::Mid, 0x282d3a, 0xdde1e9},           {QPalette::Dark, 0x485064, 0xb4bbca},
    {QPalette::WindowText, 0xe9edf5, 0x1a1f2b},    {QPalette::Text, 0xe9edf5, 0x1a1f2b},
    {QPalette::ButtonText, 0xe9edf5, 0x1a1f2b},    {QPalette::PlaceholderText, 0x9da7bb, 0x565f72},
    {QPalette::ToolTipBase, 0x232835, 0xffffff},   {QPalette::ToolTipText, 0xe9edf5, 0x1a1f2b},
    {QPalette::Link, 0xff8a70, 0xb8321c},          {QPalette::LinkVisited, 0x3a2423, 0xfdeae5},
    {QPalette::Highlight, 0xff8a70, 0xb8321c},     {QPalette::HighlightedText, 0x220b05, 0xffffff},
    {QPalette::AlternateBase, 0x191a22, 0xfff8f7}, {QPalette::Midlight, 0x32262e, 0xf5d3d0},
    {QPalette::BrightText, 0xf5c15c, 0x855600},
};

constexpr const char* kStyleSheet = R"(
QMainWindow::separator { background: palette(mid); width: 1px; height: 1px; }
QMenuBar, QToolBar { border: 0; background: palette(window); }
QMenu { border: 1px solid palette(dark); }
QToolBar { padding: 4px; spacing: 3px; }
QToolBar:top { border-bottom: 1px solid palette(mid); border-top: 1px solid palette(mid); }
QToolBar::separator { background: palette(mid); width: 1px; height: 1px; margin: 4px 6px; }
QStatusBar { border-top: 1px solid palette(mid); }
QStatusBar::item { border: 0; }
QStatusBar QLabel { padding: 0 6px; }
QDockWidget::title { padding: 5px 10px; background: palette(window); }
QPushButton, QToolButton { border: 1px solid transparent; border-radius: 6px; padding: 4px; }
QPushButton { background: palette(button); padding: 5px 12px; }
QPushButton:hover, QToolButton:hover { background: palette(light); }
QPushButton:checked, QToolButton:checked { background: palette(link-visited); color: palette(link); }
QPushButton:focus, QToolButton:focus { border-color: palette(link); outline: 0; }
QPushButton[kind="primary"]:enabled { background: palette(link); color: palette(highlighted-text); }
QPushButton[kind="primary"]:focus { border-color: palette(text); }
QPushButton[kind="chip"] { padding: 4px 2px; }
QLineEdit { border: 1px solid palette(dark); border-radius: 5px; padding: 4px; background: palette(base); }
QLineEdit:focus { border-color: palette(link); }
QDoubleSpinBox[kind="value"] { border: 0; background: transparent; color: palette(text); }
QSlider { min-height: 18px; }
QSlider[kind="scrubber"] { min-height: 28px; }
QListWidget::item { padding: 3px; }
QSlider::groove { height: 4px; border-radius: 2px; background: palette(dark); }
QSlider::sub-page:enabled { border-radius: 2px; background: palette(link); }
QSlider::handle { width: 14px; margin: -5px 0; border-radius: 7px; background: palette(text); }
QSlider::handle:focus { background: palette(link); }
QTabBar::tab { padding: 8px 10px; border: 0; border-bottom: 2px solid transparent; }
QTabBar::tab:selected { border-color: palette(link); color: palette(link); }
QScrollBar:vertical { width: 9px; background: transparent; }
QScrollBar::handle:vertical { min-height: 30px; margin: 2px; border-radius: 2px; background: palette(dark); }
QScrollBar::add-line, QScrollBar::sub-line, QScrollBar::add-page, QScrollBar::sub-page { height: 0; background: none; }
QFrame[kind="pill"] { border: 1px solid palette(dark); border-radius: 10px; background: palette(window); }
QListView[kind="cards"] { border: 0; background: transparent; }
QLabel[kind="failure"] { color: palette(bright-text); }
QLabel[kind="heading"] { font-weight: 600; padding-top: 8px; }
QLabel[kind="title"] { font-weight: 600; font-size: 14pt; }
)";

/// A flat variant of Fusion, with check boxes that are visible on a dark background and sliders that jump to
/// the clicked position.
class FlatStyle : public QProxyStyle {
 public:
  FlatStyle() : QProxyStyle("Fusion") {}
  int styleHint(StyleHint hint, const QStyleOption* option, const QWidget* widget,
                QStyleHintReturn* data) const override {
    if (hint == SH_Slider_AbsoluteSetButtons) return Qt::LeftButton;
    if (hint == SH_DialogButtonBox_ButtonsHaveIcons || hint == SH_EtchDisabledText) return 0;
    return QProxyStyle::styleHint(hint, option, widget, data);
  }

  void drawPrimitive(PrimitiveElement element, const QStyleOption* option, QPainter* painter,
                     const QWidget* widget) const override {
    if (element != PE_IndicatorCheckBox && element != PE_PanelButtonCommand)
      return QProxyStyle::drawPrimitive(element, option, painter, widget);
    const QPalette& palette = option->palette;
    const bool is_checked = element == PE_IndicatorCheckBox && option->state & State_On;
    const QRectF box = QRectF(option->rect).adjusted(0.5, 0.5, -0.5, -0.5);
    painter->save();
    painter->setRenderHint(QPainter::Antialiasing);
    painter->setPen(QPen(option->state & State_HasFocus ? palette.link() : palette.dark(), 1));
    painter->setBrush(!is_checked                     ? palette.button()
                      : option->state & State_Enabled ? palette.link()
                                                      : palette.dark());
    painter->drawRoundedRect(box, 4, 4);
    painter->setPen(QPen(palette.highlightedText(), 1.8));
    if (is_checked)
      painter->drawPolyline(QPolygonF({{-3.5, 0}, {-1, 2.5}, {3.5, -2.5}}).translated(box.center()));
    painter->restore();
  }
};

/// SVG paths in a 24 x 24 view box.
const QHash<QString, QString> kIconPaths{
    {"sessions", "M4 4h7v7H4zM13 4h7v7h-7zM4 13h7v7H4zM13 13h7v7h-7z"},
    {"reset", "M20 12a8 8 0 1 1 -2.6 -5.9M20 4v4.5h-4.5"},
    {"play", "M8 5v14l11-7z"},
    {"pause", "M8 5v14M16 5v14"},
    {"back", "M17 6v12l-8-6zM6 6v12"},
    {"forward", "M7 6v12l8-6zM18 6v12"},
    {"loop", "M17 3l3 3-3 3M20 6H8a4 4 0 0 0 -4 4v1M7 21l-3-3 3-3M4 18h12a4 4 0 0 0 4 -4v-1"},
    {"traces", "M2 13h5l2.5-7 4 13 2.5-6h6"},
    {"save", "M12 4v11M7.5 11l4.5 4.5 4.5-4.5M5 19.5h14"},
};

constexpr const char* kLogoSvg =
    "<path fill='#e5484d' stroke='none' d='M12 22C6 17 1.5 13 1.5 8.2a5.6 5.6 0 0 1 10.5 -2.8A5.6 5.6 0 0 1 "
    "22.5 8.2C22.5 13 18 17 12 22z'/>"
    "<path stroke='#fff' stroke-width='1.5' d='M5.2 11.2H9l1.5-3 2.6 6.8 1.5-3.8h4.2'/>";

class LineIconEngine : public QIconEngine {
 public:
  explicit LineIconEngine(QString shapes) : shapes_(std::move(shapes)) {}
  QIconEngine* clone() const override { return new LineIconEngine(shapes_); }

  void paint(QPainter* painter, const QRect& box, QIcon::Mode mode, QIcon::State state) override {
    const QColor stroke_colour = QApplication::palette().color(mode == QIcon::Disabled ? QPalette::Dark
                                                               : state == QIcon::On    ? QPalette::Link
                                                                                       : QPalette::Text);
    const QString svg =
        "<svg viewBox='0 0 24 24'><g fill='none' stroke='%1' stroke-width='1.7' stroke-linecap='round' "
        "stroke-linejoin='round'>%2</g></svg>";
    QSvgRenderer(svg.arg(stroke_colour.name(), shapes_).toUtf8()).render(painter, box);
  }

  QPixmap pixmap(const QSize& size, QIcon::Mode mode, QIcon::State state) override {
    QPixmap pixmap(size);
    pixmap.fill(Qt::transparent);
    QPainter painter(&pixmap);
    paint(&painter, pixmap.rect(), mode, state);
    return pixmap;
  }

 private:
  QString shapes_;
};

}  // namespace

void apply_theme(bool is_dark) {
  QPalette palette;
  for (const RoleColours& colours : kRoleColours)
    palette.setColor(colours.role, is_dark ? colours.dark : colours.light);
  for (const auto role : {QPalette::Text, QPalette::WindowText, QPalette::ButtonText})
    palette.setColor(QPalette::Disabled, role, 0x727b8e);
  qApp->setStyleSheet({});
  QApplication::setStyle(new FlatStyle);
  QApplication::setPalette(palette);
  QToolTip::setPalette(palette);
  // Style sheets cannot refer to the PlaceholderText role by name.
  const QString muted_rule = "QLabel[kind='muted'] { color: %1; }";
  qApp->setStyleSheet(kStyleSheet + muted_rule.arg(palette.color(QPalette::PlaceholderText).name()));
}

QIcon make_path_icon(const QString& svg_path) {
  return QIcon(new LineIconEngine("<path d=\"" + svg_path.toHtmlEscaped() + "\"/>"));
}

QIcon make_line_icon(const QString& name) {
  return name == "logo" ? QIcon(new LineIconEngine(kLogoSvg)) : make_path_icon(kIconPaths[name]);
}

QLabel* make_plain_label(const QString& text, const char* kind) {
  auto* label = set_style_kind(new QLabel, kind);
  label->setTextFormat(Qt::PlainText);
  label->setIndent(0);
  label->setText(text);
  return label;
}

}  // namespace gheart::viewer
