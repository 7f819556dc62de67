#include "client/qt/panels/panels.hpp"
#include "client/qt/widgets/transfer_editor.hpp"

namespace gheart::viewer {
namespace {

class ChannelsPanel : public Form {
 public:
  explicit ChannelsPanel(State& state) : state_(state) {
    connect(&state.session, &Session::cleared, this, [this] { selected_channel_.clear(); });
    state.observe_changes(this, [this] { refresh(); });
  }

 private:
  const v1::View& get_view() const { return state_.view_controller.get_resolved_view(); }
  std::string get_edited_channel_name() const {
    return selected_channel_.empty() && !get_view().show().empty() ? *get_view().show().rbegin()
                                                                   : selected_channel_;
  }
  const v1::ChannelView& get_channel_view() const {
    return find_by_name(get_view().channels(), get_edited_channel_name());
  }

  void refresh() {
    const v1::ChannelInfo& info = state_.session.find_channel(get_edited_channel_name());
    const QString layout_key = to_qstring(info.ShortDebugString() + get_channel_view().mode()) +
                               QString::number(state_.session.get_subject().scene().channels_size());
    refresh_controls(layout_key, [&] {
      if (info.name().empty()) return;
      add_heading("Shown");
      for (const Choice& choice : list_channel_choices(state_.session)) add_visibility_checkbox(choice);
      add_settings(bind_view(state_.view_controller), {"mix"});
      add_transfer_function(info);
    });
  }

  void add_visibility_checkbox(const Choice& choice) {
    const auto is_shown = [this, name = choice.value] {
      return std::ranges::count(get_view().show(), name) > 0;
    };
    const auto set_shown = [this, name = choice.value](bool is_checked) {
      if (is_checked) selected_channel_ = name;
      edit_repeated_field(state_.view_controller, &v1::View::mutable_show, [&](auto& names) {
        names.erase(std::remove(names.begin(), names.end(), name), names.end());
        if (is_checked) *names.Add() = name;
      });
    };
    QWidget* checkbox = add_checkbox(choice.label, {}, {is_shown, set_shown});
    // Keep at least one channel shown: an empty list would select the preset's channels.
    add_refresh_callback([=, this] { checkbox->setEnabled(get_view().show_size() > 1 || !is_shown()); });
  }

  void add_transfer_function(const v1::ChannelInfo& info) {
    const auto edit_channel = [&view_controller = state_.view_controller, name = info.name()](
                                  const auto& edit) { view_controller.edit_channel(name, edit); };
    const MessageBinding settings{[this]() -> const MessageBinding::Message& { return get_channel_view(); },
                                  edit_channel};
    const auto select_channel = [this](const std::string& name) {
      selected_channel_ = name;
      refresh();
    };
    add_heading("Transfer function");
    add_combo_box("Of the channel", {}, list_channel_choices(state_.session),
                  {[this] { return get_edited_channel_name(); }, select_channel});
    add_widget(new TransferEditor(state_, info.name()));
    if (info.categories().empty()) {
      add_settings(settings, {"colour_map"});
      for (const int bound_index : {0, 1}) {
        const auto get_range = [this, info] {
          return get_channel_view().range_size() == 2
                     ? std::array{get_channel_view().range(0), get_channel_view().range(1)}
                     : std::array{info.min(), info.max()};
        };
        const auto set_value = [=](double value) {
          auto bounds = get_range();
          bounds[bound_index] = value;
          if (bounds[0] < bounds[1])
            edit_channel(
                [&](v1::ChannelView& draft) { draft.mutable_range()->Assign(bounds.begin(), bounds.end()); });
        };
        add_channel_value_control(*this, bound_index ? "Colours end at" : "Colours start at", info,
                                  {[=] { return get_range()[bound_index]; }, set_value});
      }
    }
    add_settings(settings, {"mode"});
    if (get_channel_view().mode() == "isosurface") {
      const auto set_value = [=](double value) {
        edit_channel([&](v1::ChannelView& draft) { draft.set_iso_value(value); });
      };
      add_slider("Surface at", {}, info.min(), info.max(), to_qstring(info.unit()),
                 {[this] { return get_channel_view().iso_value(); }, set_value});
      add_settings(settings, {"iso_opacity"});
    }
    add_settings(settings, {"gamma", "smoothing_mm", info.painted() ? "contour_interval" : "equalise"});
  }

  State& state_;
  std::string selected_channel_;
};

}  // namespace

Form* make_channels_panel(State& state) { return new ChannelsPanel(state); }

std::vector<Choice> list_channel_choices(const Session& session) {
  std::vector<Choice> choices;
  for (const v1::ChannelInfo& channel : session.get_subject().scene().channels())
    choices.push_back({channel.name(), to_qstring(channel.label())});
  return choices;
}

void add_channel_value_control(Form& form, const QString& label, const v1::ChannelInfo& channel,
                               const ValueBinding<double>& value) {
  if (channel.categories().empty())
    return form.add_slider(label, {}, channel.min(), channel.max(), to_qstring(channel.unit()), value);
  std::vector<Choice> labels;
  for (int category_index = 0; category_index < channel.categories_size(); ++category_index)
    if (!channel.categories(category_index).empty())
      labels.push_back({std::to_string(category_index), to_qstring(channel.categories(category_index))});
  form.add_combo_box(label, {}, labels,
                     {[value] { return std::to_string(std::lround(value.get())); },
                      [value](const std::string& category_index) { value.set(std::stod(category_index)); }});
}

}  // namespace gheart::viewer
