#include "client/qt/widgets/form.hpp"

#include <QCheckBox>
#include <QColorDialog>
#include <QComboBox>
#include <QDoubleSpinBox>
#include <QScrollBar>
#include <QSlider>
#include <QtMath>
#include <cmath>

#include "client/qt/state/format.hpp"
#include "client/qt/widgets/theme.hpp"

namespace gheart::viewer {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;

template <class Value>
ValueBinding<Value> bind_field(const MessageBinding& message, const FieldDescriptor* field,
                               Value (Reflection::*get)(const Message&, const FieldDescriptor*) const,
                               void (Reflection::*set)(Message*, const FieldDescriptor*, Value) const) {
  const Reflection* reflection = message.get().GetReflection();
  return {[=] { return (reflection->*get)(message.get(), field); },
          [=](const Value& value) {
            message.edit([&](Message& draft) { (reflection->*set)(&draft, field, value); });
          }};
}

/// Makes a spin box that refreshes only when its bound value changes, so that typing is not overwritten.
QDoubleSpinBox* make_spin_box(Form& form, double min, double max, int decimals,
                              const ValueBinding<double>& value) {
  auto* box = new QDoubleSpinBox;
  box->setDecimals(decimals);
  box->setRange(min, max);
  box->setSingleStep(std::pow(10, -decimals));
  box->setKeyboardTracking(false);
  box->setButtonSymbols(QAbstractSpinBox::NoButtons);
  box->setAlignment(Qt::AlignRight);
  QObject::connect(box, &QDoubleSpinBox::valueChanged, box, value.set);
  form.add_refresh_callback([box, value, displayed_value = std::optional<double>()]() mutable {
    const QSignalBlocker signal_blocker(box);
    if (std::exchange(displayed_value, value.get()) != value.get()) box->setValue(value.get());
  });
  return box;
}

}  // namespace

const v1::Setting& get_setting(const google::protobuf::Descriptor& message, const std::string& name) {
  return message.FindFieldByName(name)->options().GetExtension(v1::setting);
}

std::vector<Choice> list_choices(const v1::Setting& setting) {
  std::vector<Choice> choices;
  for (const std::string& choice : setting.choices()) choices.push_back({choice, format_label(choice)});
  return choices;
}

Form::Form() {
  setWidgetResizable(true);
  setFrameShape(QFrame::NoFrame);
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  setMinimumWidth(46 * fontMetrics().averageCharWidth());
}

void Form::refresh_controls(const QString& layout_key, const std::function<void()>& build) {
  if (std::exchange(layout_key_, layout_key) != layout_key) {
    refresh_callbacks_.clear();
    const int scroll_position = verticalScrollBar()->value();
    // The caller may be a signal handler of an old control, so defer deletion. Block the old controls'
    // signals: a spin box emits a change on losing focus, and its bound value may no longer exist.
    if (widget()) {
      for (QWidget* control : widget()->findChildren<QWidget*>()) control->blockSignals(true);
      takeWidget()->deleteLater();
    }
    auto* content = new QWidget;
    column_ = new QVBoxLayout(content);
    column_->setContentsMargins(12, 4, 12, 12);
    build();
    column_->addStretch();
    setWidget(content);
    verticalScrollBar()->setValue(scroll_position);
  }
  for (const auto& refresh_control : refresh_callbacks_) refresh_control();
}

void Form::add_settings(const MessageBinding& message, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    const FieldDescriptor* field = message.get().GetDescriptor()->FindFieldByName(name);
    const v1::Setting& setting = field->options().GetExtension(v1::setting);
    const QString help = to_qstring(setting.help());
    // If the help starts with the field name, that name is a symbol from the literature; append it to the
    // label.
    const QString label =
        to_qstring(setting.label() + (setting.help().starts_with(name + ':') ? " (" + name + ')' : ""));
    if (field->type() == FieldDescriptor::TYPE_BOOL) {
      add_checkbox(label, help, bind_field<bool>(message, field, &Reflection::GetBool, &Reflection::SetBool));
    } else if (field->type() == FieldDescriptor::TYPE_DOUBLE) {
      const auto value = bind_field<double>(message, field, &Reflection::GetDouble, &Reflection::SetDouble);
      if (setting.has_max())
        add_slider(label, help, setting.min(), setting.max(), name.ends_with("_mm") ? "mm" : "", value);
      if (!setting.has_max())
        add_row(label, help, make_spin_box(*this, setting.has_min() ? setting.min() : -1e6, 1e6, 1, value));
    } else {
      const auto value =
          bind_field<std::string>(message, field, &Reflection::GetString, &Reflection::SetString);
      if (setting.choices().empty()) add_colour_picker(label, value);
      if (!setting.choices().empty()) add_combo_box(label, help, list_choices(setting), value);
    }
  }
}

void Form::add_heading(const QString& text) { add_widget(make_plain_label(text, "heading")); }

QWidget* Form::add_note(const QString& text) {
  QLabel* note = make_plain_label(text, "muted");
  note->setWordWrap(true);
  add_widget(note);
  return note;
}

void Form::add_row(const QString& label, const QString& help, QWidget* control) {
  auto* row = new QHBoxLayout;
  QLabel* name = make_plain_label(label);
  name->setToolTip(escape_tool_tip(help));
  control->setToolTip(escape_tool_tip(help));
  control->setAccessibleName(label);
  row->addWidget(name, 1);
  row->addWidget(control);
  column_->addLayout(row);
}

void Form::add_slider(const QString& label, const QString& help, double min, double max, const QString& unit,
                      const ValueBinding<double>& value) {
  const int exponent = max > min ? static_cast<int>(std::floor(std::log10((max - min) / 100))) : 0;
  const double step = std::pow(10, exponent);
  QDoubleSpinBox* box =
      set_style_kind(make_spin_box(*this, min, max, std::max(0, -exponent), value), "value");
  box->setSuffix(unit.isEmpty() ? unit : ' ' + unit);
  add_row(label, help, box);

  auto* slider = new QSlider(Qt::Horizontal);
  // Ticks are multiples of `step`, even if `min` and `max` are not.
  const double first_tick = step * std::floor(min / step);
  slider->setRange(0, qCeil((max - first_tick) / step - 1e-6));
  slider->setAccessibleName(label + " slider");
  slider->setToolTip(escape_tool_tip(help));
  connect(slider, &QSlider::valueChanged, slider,
          [=](int step_count) { value.set(std::max(min, std::min(first_tick + step_count * step, max))); });
  add_refresh_callback([=] {
    const QSignalBlocker signal_blocker(slider);
    if (!slider->isSliderDown())
      slider->setValue(qRound(std::clamp((value.get() - first_tick) / step, 0.0, 1e4)));
  });
  add_widget(slider);
}

void Form::add_combo_box(const QString& label, const QString& help, const std::vector<Choice>& choices,
                         const ValueBinding<std::string>& value) {
  auto* combo_box = new QComboBox;
  combo_box->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  combo_box->setMinimumContentsLength(11);
  for (const Choice& choice : choices) combo_box->addItem(choice.label, to_qstring(choice.value));
  connect(combo_box, &QComboBox::activated, combo_box, [=](int index) { value.set(choices[index].value); });
  add_refresh_callback([=] { combo_box->setCurrentIndex(combo_box->findData(to_qstring(value.get()))); });
  add_row(label, help, combo_box);
}

void Form::add_chips(int column_count, const std::vector<Choice>& choices,
                     const ValueBinding<std::string>& value) {
  auto* grid = new QGridLayout;
  grid->setSpacing(4);
  std::vector<QWidget*> long_chips;
  for (const Choice& choice : choices) {
    auto* chip = set_style_kind(new QPushButton(escape_mnemonics(choice.label)), "chip");
    chip->setCheckable(true);
    chip->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    chip->setToolTip(escape_tool_tip(choice.help));
    const auto refresh_control = [=] { chip->setChecked(value.get() == choice.value); };
    connect(chip, &QPushButton::clicked, chip, [=] {
      value.set(choice.value);
      refresh_control();
    });
    add_refresh_callback(refresh_control);
    const bool fits = fontMetrics().horizontalAdvance(choice.label) < minimumWidth() / column_count - 10;
    if (fits) grid->addWidget(chip, grid->count() / column_count, grid->count() % column_count);
    if (!fits) long_chips.push_back(chip);
  }
  for (QWidget* chip : long_chips) grid->addWidget(chip, grid->rowCount(), 0, 1, column_count);
  column_->addLayout(grid);
}

QWidget* Form::add_checkbox(const QString& label, const QString& help, const ValueBinding<bool>& value) {
  auto* checkbox = new QCheckBox(escape_mnemonics(label));
  checkbox->setToolTip(escape_tool_tip(help));
  connect(checkbox, &QCheckBox::clicked, checkbox, value.set);
  add_refresh_callback([=] { checkbox->setChecked(value.get()); });
  add_widget(checkbox);
  return checkbox;
}

QPushButton* Form::add_button(const QString& label, const std::function<void()>& action) {
  auto* button = new QPushButton(escape_mnemonics(label));
  connect(button, &QPushButton::clicked, button, action);
  add_widget(button);
  return button;
}

void Form::add_colour_picker(const QString& label, const ValueBinding<std::string>& value) {
  auto* button = new QPushButton;
  connect(button, &QPushButton::clicked, button, [=] {
    auto* dialog = new QColorDialog(QColor(to_qstring(value.get())), button);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    connect(dialog, &QColorDialog::colorSelected, button,
            [=](const QColor& colour) { value.set(colour.name().toStdString()); });
    dialog->open();
  });
  add_refresh_callback([=] {
    QPixmap swatch(button->iconSize());
    swatch.fill(QColor(to_qstring(value.get())));
    button->setIcon(swatch);
  });
  add_row(label, {}, button);
}

}  // namespace gheart::viewer
