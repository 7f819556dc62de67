#include "client/qt/window/connect_dialog.hpp"

#include <QDialogButtonBox>
#include <QFileDialog>
#include <QFormLayout>
#include <QLineEdit>
#include <QListWidget>
#include <QPushButton>

#include "client/qt/widgets/theme.hpp"

namespace gheart::viewer {
namespace {

/// Adds a text field with a button that fills it from a file dialog.
QLineEdit* add_file_field(QFormLayout& form, const QString& label, const QString& placeholder) {
  auto* field = new QLineEdit;
  field->setAccessibleName(label);
  field->setPlaceholderText(placeholder);
  auto* browse_button = new QPushButton("File…");
  browse_button->setAutoDefault(false);
  QObject::connect(browse_button, &QPushButton::clicked, field, [field, label] {
    auto* dialog = new QFileDialog(field->window(), label);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setFileMode(QFileDialog::ExistingFile);
    QObject::connect(dialog, &QFileDialog::fileSelected, field, &QLineEdit::setText);
    dialog->open();
  });
  auto* row = new QHBoxLayout;
  row->setSpacing(6);
  row->addWidget(field);
  row->addWidget(browse_button);
  form.addRow(label, row);
  return field;
}

}  // namespace

QDialog* make_connect_dialog(QWidget* window, const QString& error_message,
                             const std::function<void(const Link&)>& on_link_selected) {
  auto* dialog = new QDialog(window);
  dialog->setWindowTitle("Connect");
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  dialog->setMinimumWidth(600);
  auto* form = new QFormLayout(dialog);
  form->setContentsMargins(20, 16, 20, 16);
  form->setVerticalSpacing(10);
  form->addRow(make_plain_label("Connect to G-Heart", "title"));
  form->addRow(
      make_plain_label("Paste the link that the server printed, or one that was shared with you.", "muted"));
  QLineEdit* link_input = add_file_field(*form, "Link", "http://127.0.0.1:8740/#token=…");
  QLineEdit* certificate_input = add_file_field(*form, "Certificate", "Only if the server made its own");

  auto* server_list = new QListWidget;
  server_list->setAccessibleName("Remembered servers");
  server_list->setMaximumHeight(6 * server_list->fontMetrics().height());
  for (const Link& saved_link : load_saved_links()) server_list->addItem(saved_link.page_url.toString());
  form->addRow("Remembered", server_list);
  form->setRowVisible(server_list, server_list->count() > 0);
  QObject::connect(server_list, &QListWidget::currentTextChanged, link_input, &QLineEdit::setText);

  QLabel* error_label = make_plain_label(error_message, "failure");
  error_label->setWordWrap(true);
  form->addRow(error_label);
  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Cancel);
  set_style_kind(buttons->addButton("Connect", QDialogButtonBox::AcceptRole), "primary")->setDefault(true);
  form->addRow(buttons);
  const auto submit_link = [=] {
    try {
      const Link parsed_link = Link::parse(link_input->text().trimmed(), certificate_input->text());
      dialog->accept();
      on_link_selected(parsed_link);
    } catch (const std::invalid_argument& error) {
      error_label->setText(error.what());
      dialog->adjustSize();
    }
  };
  QObject::connect(buttons, &QDialogButtonBox::accepted, dialog, submit_link);
  QObject::connect(server_list, &QListWidget::itemDoubleClicked, dialog, submit_link);
  QObject::connect(buttons, &QDialogButtonBox::rejected, dialog, &QDialog::reject);
  return dialog;
}

}  // namespace gheart::viewer
