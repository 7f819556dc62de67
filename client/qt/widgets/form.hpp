#pragma once

#include <QBoxLayout>
#include <QPushButton>
#include <QScrollArea>
#include <functional>

#include "gheart/v1/options.pb.h"

namespace gheart::viewer {

/// Getter and setter of a value that is stored outside the form.
template <class Value>
struct ValueBinding {
  std::function<Value()> get;
  std::function<void(const Value&)> set;
};

/// Getter and editor of a protobuf message that is stored outside the form.
struct MessageBinding {
  using Message = google::protobuf::Message;
  using Edit = std::function<void(Message&)>;
  std::function<const Message&()> get;
  std::function<void(const Edit&)> edit;
};

struct Choice {
  std::string value;
  QString label;
  QString help = {};
};

/// The label, help, range and choices that the schema gives a setting.
const v1::Setting& get_setting(const google::protobuf::Descriptor& message, const std::string& name);
std::vector<Choice> list_choices(const v1::Setting& setting);

/// A scrollable column of controls, each bound to external state.
class Form : public QScrollArea {
 public:
  Form();

  /// Clears the form and calls `build` if `layout_key` has changed, then updates every control from its
  /// binding.
  void refresh_controls(const QString& layout_key, const std::function<void()>& build);

  /// Adds a control for each field in `names`, with the type, label, help and range in the schema.
  void add_settings(const MessageBinding& message, const std::vector<std::string>& names);
  void add_heading(const QString& text);
  QWidget* add_note(const QString& text);
  void add_slider(const QString& label, const QString& help, double min, double max, const QString& unit,
                  const ValueBinding<double>& value);
  void add_combo_box(const QString& label, const QString& help, const std::vector<Choice>& choices,
                     const ValueBinding<std::string>& value);
  /// Adds a grid of toggle buttons; the one that matches `value` is checked.
  void add_chips(int column_count, const std::vector<Choice>& choices,
                 const ValueBinding<std::string>& value);
  QWidget* add_checkbox(const QString& label, const QString& help, const ValueBinding<bool>& value);
  QPushButton* add_button(const QString& label, const std::function<void()>& action);
  void add_row(const QString& label, const QString& help, QWidget* control);
  void add_widget(QWidget* widget) { column_->addWidget(widget); }
  void add_refresh_callback(std::function<void()> callback) {
    refresh_callbacks_.push_back(std::move(callback));
  }

 private:
  void add_colour_picker(const QString& label, const ValueBinding<std::string>& value);

  std::optional<QString> layout_key_;
  QVBoxLayout* column_ = nullptr;
  std::vector<std::function<void()>> refresh_callbacks_;
};

}  // namespace gheart::viewer
