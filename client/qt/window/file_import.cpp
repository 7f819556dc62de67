#include "client/qt/window/file_import.hpp"

#include <QComboBox>
#include <QDialogButtonBox>
#include <QDoubleSpinBox>
#include <QFileDialog>
#include <QFontDatabase>
#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>
#include <QLineEdit>
#include <QProgressBar>

#include "client/qt/network/transfers.hpp"
#include "client/qt/widgets/form.hpp"
#include "client/qt/widgets/theme.hpp"
#include "gheart/v1/anatomy.pb.h"

namespace gheart::viewer {
namespace {

constexpr qint64 kMaxScenarioBytes = 512 << 10;

class UploadDialog : public QDialog {
 public:
  UploadDialog(State& state, QWidget* window, const QStringList& paths) : QDialog(window), state_(state) {
    setWindowTitle("Open a heart or a scan");
    setAttribute(Qt::WA_DeleteOnClose);
    resize(800, 620);
    error_label_->setWordWrap(true);
    auto* column = new QVBoxLayout(this);
    for (QWidget* widget : std::initializer_list<QWidget*>{form_, progress_, error_label_, buttons_})
      column->addWidget(widget);
    connect(buttons_, &QDialogButtonBox::rejected, this, &QDialog::reject);
    connect(&state.navigation, &Navigation::target_changed, this, &QDialog::accept);
    form_->refresh_controls("sending",
                            [this] { form_->add_note("Sending the data. The server then reads it."); });
    // A maximum of 0 makes the progress bar indeterminate.
    const auto show_progress = [this](double fraction) {
      progress_->setMaximum(fraction < 1 ? 100 : 0);
      progress_->setValue(qRound(100 * fraction));
    };
    const auto on_uploaded = [this](const v1::Reply& reply) {
      uploaded_ = reply.uploaded();
      finish_request({});
      form_->refresh_controls("read", [this] { build_form(); });
    };
    upload_files(state.connection, paths, this, show_progress, on_uploaded,
                 [this](const QString& error_message) { finish_request(error_message); });
  }

 private:
  void finish_request(const QString& error_message) {
    error_label_->setText(error_message);
    progress_->hide();
    buttons_->setEnabled(true);
  }

  void build_form() {
    const QImage preview = QImage::fromData(QByteArrayView(uploaded_.preview_jpeg()), "JPEG");
    if (!preview.isNull()) {
      QLabel* preview_label = make_plain_label();
      preview_label->setAccessibleName("Axial, coronal and sagittal slices");
      preview_label->setPixmap(QPixmap::fromImage(preview));
      preview_label->setAlignment(Qt::AlignCenter);
      form_->add_widget(preview_label);
      add_start_button(uploaded_.grey() ? "Open" : "Only look at it", true);
    }
    auto* name = new QLineEdit;
    name->setMaxLength(60);
    name->setPlaceholderText("Not the patient's");
    connect(name, &QLineEdit::textChanged, this, [this](const QString& input_text) { name_ = input_text; });
    form_->add_row("Name of the session", {}, name);
    if (!uploaded_.grey()) {
      add_grid_controls();
      const QJsonArray labels =
          QJsonDocument::fromJson(QByteArray::fromStdString(uploaded_.json()))["labels"].toArray();
      if (!labels.isEmpty())
        form_->add_note("Say what each label is. Muscle is simulated, and the rest helps to find its shape.");
      for (const auto label : labels) add_label_row(label.toObject());
      add_start_button("Run", false);
    }
    form_->add_heading("What the file holds");
    form_->add_note(to_qstring(uploaded_.text()))
        ->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
  }

  void add_grid_controls() {
    const std::string field_name = "spacing_mm";
    const v1::Setting& setting = get_setting(*v1::Anatomy::descriptor(), field_name);
    auto* spacing = new QDoubleSpinBox;
    spacing->setRange(0, setting.max());
    spacing->setSingleStep(0.25);
    spacing->setSpecialValueText("To suit the server");
    connect(spacing, &QDoubleSpinBox::valueChanged, this,
            [this](double spacing_mm) { spacing_mm_ = spacing_mm; });
    form_->add_row("Grid spacing, mm", to_qstring(setting.help()), spacing);
    std::vector<Choice> units{{"", "As the file says"}};
    for (const std::string& unit : get_setting(*v1::Anatomy::descriptor(), "units").choices())
      units.push_back({unit, to_qstring(unit)});
    form_->add_combo_box("The file's unit", {}, units,
                         {[this] { return units_; }, [this](const std::string& unit) { units_ = unit; }});
  }

  /// `label` is an entry of "labels" in the output of `gheart info --json`.
  void add_label_row(const QJsonObject& label) {
    const int value = label["value"].toInt();
    auto* combo_box = new QComboBox;
    QPixmap swatch(14, 14);
    swatch.fill(uploaded_.label_colours().contains(value)
                    ? QColor(to_qstring(uploaded_.label_colours().at(value)))
                    : Qt::transparent);
    combo_box->addItem(swatch, "Left out", "");
    const google::protobuf::Descriptor& roles = *v1::Labels::descriptor();
    for (int index = 0; index < roles.field_count(); ++index)
      combo_box->addItem(swatch, to_qstring(get_setting(roles, roles.field(index)->name()).label()),
                         to_qstring(roles.field(index)->name()));
    combo_box->setCurrentIndex(std::max(0, combo_box->findData(label["role"].toString())));
    const QString name =
        label["name"].toString().isEmpty() ? QString("Label %1").arg(value) : label["name"].toString();
    form_->add_row(
        name +
            (label.contains("volume_ml") ? ", " + format_number(label["volume_ml"].toDouble()) + " mL" : ""),
        {}, combo_box);
    combo_box->setAccessibleName(name);
    roles_[value] = combo_box;
  }

  void add_start_button(const QString& label, bool as_image) {
    const bool is_default = as_image == uploaded_.grey();
    auto* button = set_style_kind(new QPushButton(label), is_default ? "primary" : "");
    buttons_->addButton(button, QDialogButtonBox::ActionRole);
    button->setDefault(is_default);
    connect(button, &QPushButton::clicked, this, [this, as_image] {
      v1::CreateSessionRequest request;
      request.set_name(name_.toStdString());
      request.set_upload(uploaded_.upload());
      request.set_as_image(as_image);
      request.set_scenario_toml(format_scenario_toml().toStdString());
      finish_request({});
      progress_->show();
      buttons_->setEnabled(false);
      state_.navigation.create_session(
          request, this, [this](const QString& error_message) { finish_request(error_message); });
    });
  }

  QString format_scenario_toml() const {
    QString toml = "[anatomy]\n";
    if (spacing_mm_ > 0) toml += QString("spacing_mm = %1\n").arg(spacing_mm_);
    if (!units_.empty()) toml += QString("units = '%1'\n").arg(to_qstring(units_));
    std::map<QString, QStringList> labels;
    for (const auto& [value, combo_box] : roles_)
      labels[combo_box->currentData().toString()] << QString::number(value);
    labels.erase("");
    for (const auto& [role, values] : labels)
      toml += QString("labels.%1 = [%2]\n").arg(role, values.join(", "));
    return toml;
  }

  State& state_;
  Form* form_ = new Form;
  QProgressBar* progress_ = new QProgressBar;
  QLabel* error_label_ = make_plain_label({}, "failure");
  QDialogButtonBox* buttons_ = new QDialogButtonBox(QDialogButtonBox::Cancel);
  v1::Uploaded uploaded_;
  QString name_;
  double spacing_mm_ = 0;
  std::string units_;
  std::map<int, QComboBox*> roles_;
};

}  // namespace

void open_files(State& state, QWidget* window, QStringList paths) {
  if (paths.size() == 1 && QFileInfo(paths[0]).isDir()) {
    const QDir directory(paths.takeFirst());
    for (const QString& name : directory.entryList(QDir::Files)) paths << directory.filePath(name);
  }
  if (paths.isEmpty())
    return Q_EMIT state.connection.notification_raised("That directory holds no files.", true);
  if (paths.size() > 1 || !paths[0].endsWith(".toml"))
    return (new UploadDialog(state, window, paths))->open();

  QFile file(paths[0]);
  if (!file.open(QIODevice::ReadOnly) || file.size() > kMaxScenarioBytes)
    return Q_EMIT state.connection.notification_raised("The scenario cannot be read, or is over 512 kB.",
                                                       true);
  v1::CreateSessionRequest request;
  request.set_scenario_toml(QString::fromUtf8(file.readAll()).toStdString());
  state.navigation.create_session(request, window);
}

void prompt_for_files(State& state, QWidget* window, bool select_directory) {
  auto* dialog = new QFileDialog(window, select_directory ? "Open a directory of slices or masks"
                                                          : "Open a heart, a scan or a scenario");
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  dialog->setFileMode(select_directory ? QFileDialog::Directory : QFileDialog::ExistingFiles);
  QObject::connect(
      dialog, &QFileDialog::filesSelected, window,
      [&state, window](const QStringList& paths) { open_files(state, window, paths); }, Qt::QueuedConnection);
  dialog->open();
}

}  // namespace gheart::viewer
