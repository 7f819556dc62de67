#include "client/qt/window/start_page.hpp"

#include <QBoxLayout>
#include <QDateTime>
#include <QKeyEvent>
#include <QPainter>
#include <QPainterPath>
#include <QPushButton>
#include <QStyledItemDelegate>

#include "client/qt/widgets/theme.hpp"
#include "client/qt/window/file_import.hpp"

namespace gheart::viewer {
namespace {

constexpr int kKeyRole = Qt::UserRole;
constexpr int kJpegHashRole = Qt::UserRole + 1;
constexpr int kSubtitleRole = Qt::AccessibleDescriptionRole;
constexpr int kCardWidth = 236;
constexpr int kThumbnailHeight = 136;

class CardDelegate : public QStyledItemDelegate {
 public:
  using QStyledItemDelegate::QStyledItemDelegate;

  QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex&) const override {
    return {kCardWidth, kThumbnailHeight + 3 * option.fontMetrics.height() + 20};
  }

  void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
    const QPalette& palette = option.widget->window()->palette();
    painter->save();
    painter->setRenderHints(QPainter::Antialiasing | QPainter::SmoothPixmapTransform);
    const QRectF card = QRectF(option.rect).adjusted(0.5, 0.5, -0.5, -0.5);
    const QRectF thumbnail_rect(card.topLeft(), QSizeF(card.width(), kThumbnailHeight));
    QPainterPath outline;
    outline.addRoundedRect(card, 10, 10);
    painter->fillPath(outline, palette.button());
    painter->setClipPath(outline);
    painter->fillRect(thumbnail_rect, QColor(0x0b0d12));
    const auto thumbnail = index.data(Qt::DecorationRole).value<QImage>();
    const QSizeF crop_size = thumbnail_rect.size().scaled(thumbnail.size(), Qt::KeepAspectRatio);
    painter->drawImage(
        thumbnail_rect, thumbnail,
        QRectF(QRectF(thumbnail.rect()).center() - QPointF(crop_size.width(), crop_size.height()) / 2,
               crop_size));
    if (thumbnail.isNull())
      make_line_icon("traces").paint(painter,
                                     QRect(thumbnail_rect.center().toPoint() - QPoint(16, 16), QSize(32, 32)),
                                     Qt::AlignCenter, QIcon::Disabled);
    painter->setClipping(false);
    const bool is_highlighted = option.state & (QStyle::State_MouseOver | QStyle::State_HasFocus);
    painter->strokePath(outline, QPen(is_highlighted ? palette.link() : palette.mid(), 1));

    const int line_height = option.fontMetrics.height();
    QRect text_rect(option.rect.x() + 11, option.rect.y() + kThumbnailHeight + 8, kCardWidth - 22,
                    line_height);
    QFont font = option.font;
    font.setWeight(QFont::DemiBold);
    painter->setFont(font);
    painter->setPen(palette.text().color());
    painter->drawText(
        text_rect, 0,
        painter->fontMetrics().elidedText(index.data().toString(), Qt::ElideRight, text_rect.width()));
    painter->setFont(option.font);
    painter->setPen(palette.placeholderText().color());
    const QString subtitle = option.fontMetrics.elidedText(index.data(kSubtitleRole).toString(),
                                                           Qt::ElideRight, 7 * text_rect.width() / 4);
    painter->drawText(text_rect.adjusted(0, line_height + 2, 0, 2 * line_height + 2), Qt::TextWordWrap,
                      subtitle);
    painter->restore();
  }
};

/// A card is activated by a single click or by Enter.
class CardList : public QListWidget {
 public:
  explicit CardList(const std::function<void(const std::string&)>& on_selected) {
    setViewMode(QListView::IconMode);
    setMovement(QListView::Static);
    setResizeMode(QListView::Adjust);
    setVerticalScrollMode(QAbstractItemView::ScrollPerPixel);
    setSpacing(6);
    setMouseTracking(true);
    setItemDelegate(new CardDelegate(this));
    connect(this, &QListWidget::itemClicked, this, [on_selected](QListWidgetItem* card) {
      on_selected(card->data(kKeyRole).toString().toStdString());
    });
  }

 private:
  void mouseDoubleClickEvent(QMouseEvent*) override {}
  void keyPressEvent(QKeyEvent* event) override {
    if (currentItem() && (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter))
      return Q_EMIT itemClicked(currentItem());
    QListWidget::keyPressEvent(event);
  }
};

/// Updates the card in place, to preserve the keyboard focus and scroll position.
void set_card(QListWidget& cards, int row, const std::string& key, const std::string& title,
              const QString& subtitle, const std::string& jpeg) {
  QListWidgetItem* card = row < cards.count() ? cards.item(row) : new QListWidgetItem(&cards);
  card->setData(kKeyRole, to_qstring(key));
  card->setText(to_qstring(title));
  card->setData(kSubtitleRole, subtitle);
  card->setToolTip(escape_tool_tip(subtitle));
  const QVariant hash = qulonglong{qHash(QByteArrayView(jpeg))};
  if (card->data(kJpegHashRole) == hash) return;
  card->setData(kJpegHashRole, hash);
  card->setData(Qt::DecorationRole, QImage::fromData(QByteArrayView(jpeg)));
}

}  // namespace

StartPage::StartPage(State& state) : state_(state) {
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins(24, 16, 24, 0);
  sessions_ =
      add_card_section("Sessions", [&state](const std::string& id) { state.navigation.navigate_to(id); });
  examples_ = add_card_section("Examples", [this](const std::string& name) {
    v1::CreateSessionRequest request;
    request.set_example(name);
    state_.navigation.create_session(request, this);
  });
  auto* open_button = set_style_kind(new QPushButton("Open a heart, scan or scenario…"), "primary");
  open_button->setToolTip("Or drop files or a directory on this window");
  connect(open_button, &QPushButton::clicked, this, [this] { prompt_for_files(state_, window(), false); });
  sessions_->parentWidget()->layout()->itemAt(0)->layout()->addWidget(open_button);
  state.observe_changes(open_button,
                        [open_button, &state] { open_button->setVisible(state.session.is_owner()); });
  auto* timer = new QTimer(this);
  timer->callOnTimeout(this, &StartPage::refresh_cards);
  timer->start(3000);
  connect(&state.connection, &Connection::state_changed, this, [this] {
    for (QListWidget* cards : {sessions_, examples_}) {
      cards->clear();
      cards->parentWidget()->hide();
    }
    refresh_cards();
  });
}

QListWidget* StartPage::add_card_section(const QString& heading,
                                         const std::function<void(const std::string&)>& on_selected) {
  auto* section = new QWidget;
  auto* column = new QVBoxLayout(section);
  column->setContentsMargins({});
  auto* cards = set_style_kind(new CardList(on_selected), "cards");
  cards->setAccessibleName(heading);
  cards->setMinimumHeight(cards->itemDelegate()->sizeHint({}, {}).height() + 24);
  auto* heading_row = new QHBoxLayout;
  heading_row->setContentsMargins(6, 0, 6, 0);
  heading_row->addWidget(make_plain_label(heading, "title"), 1);
  column->addLayout(heading_row);
  column->addWidget(cards);
  static_cast<QBoxLayout*>(layout())->addWidget(section, 1 + layout()->count());
  section->hide();
  return cards;
}

void StartPage::refresh_cards() {
  if (!isVisible() || is_request_pending_ || state_.connection.get_state() != Connection::State::kOpen)
    return;
  is_request_pending_ = true;
  v1::ListSessionsRequest list;
  list.set_thumbnails(true);
  state_.connection.send_request(
      list, this, [this](const v1::Reply& reply) { show_sessions(reply.sessions()); },
      [this](const QString&) { is_request_pending_ = false; });
  sessions_->parentWidget()->show();
  examples_->parentWidget()->setVisible(state_.session.is_owner());
  if (examples_->count() > 0 || !state_.session.is_owner()) return;
  v1::DescribeRequest describe_request;
  describe_request.set_thumbnails(true);
  state_.connection.send_request(describe_request, this,
                                 [this](const v1::Reply& reply) { show_examples(reply.description()); });
}

void StartPage::show_sessions(const v1::SessionList& list) {
  is_request_pending_ = false;
  while (sessions_->count() > list.sessions_size()) delete sessions_->takeItem(sessions_->count() - 1);
  for (int row = 0; row < list.sessions_size(); ++row) {
    const v1::SessionEntry& session = list.sessions(list.sessions_size() - 1 - row);
    QStringList subtitle{to_qstring(session.state_label())};
    if (session.viewers() > 0) subtitle << QString("%1 here").arg(session.viewers());
    subtitle << QLocale().toString(QDateTime::fromSecsSinceEpoch(static_cast<qint64>(session.created())),
                                   "d MMM yyyy, hh:mm");
    set_card(*sessions_, row, session.id(), session.name(), subtitle.join(" · "), session.thumbnail_jpeg());
  }
}

void StartPage::show_examples(const v1::Description& description) {
  for (int row = 0; row < description.examples_size(); ++row) {
    const v1::Description::Example& example = description.examples(row);
    set_card(*examples_, row, example.name(), example.title(), to_qstring(example.summary()),
             example.thumbnail_jpeg());
  }
}

}  // namespace gheart::viewer
