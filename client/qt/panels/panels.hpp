#pragma once

#include "client/qt/state/state.hpp"
#include "client/qt/widgets/form.hpp"

namespace gheart::viewer {

// Factories for the contents of the dock widgets.

/// Presets, kappa, standard views, light and overlays.
Form* make_view_panel(State& state);
/// Channel visibility and transfer functions.
Form* make_channels_panel(State& state);
/// Clip planes and the slice.
Form* make_cut_panel(State& state);
/// Marching-cubes surfaces, with their thresholds.
Form* make_surfaces_panel(State& state);
/// Participants, presenting, control and share links.
Form* make_participants_panel(State& state);

/// Binds a submessage of the view. Controls read it from the resolved view with `get_field`, and edit the
/// message that `get_mutable_field` returns.
template <class Getter, class MutableGetter>
MessageBinding bind_view_field(ViewController& view_controller, Getter get_field,
                               MutableGetter get_mutable_field) {
  return {[&view_controller, get_field]() -> const MessageBinding::Message& {
            return std::invoke(get_field, view_controller.get_resolved_view());
          },
          [&view_controller, get_mutable_field](const MessageBinding::Edit& edit) {
            view_controller.edit_view([&](v1::View& view) { edit(*std::invoke(get_mutable_field, view)); });
          }};
}

inline MessageBinding bind_view(ViewController& view_controller) {
  return bind_view_field(view_controller, std::identity(), [](v1::View& view) { return &view; });
}

/// Edits a repeated field of the view. A non-empty list replaces the preset's, so the edit starts from the
/// resolved list.
template <class Entry>
void edit_repeated_field(
    ViewController& view_controller,
    google::protobuf::RepeatedPtrField<Entry>* (v1::View::*get_mutable_list)(),
    const std::type_identity_t<std::function<void(google::protobuf::RepeatedPtrField<Entry>&)>>& edit) {
  v1::View resolved = view_controller.get_resolved_view();
  edit(*(resolved.*get_mutable_list)());
  view_controller.edit_view(
      [&](v1::View& view) { *(view.*get_mutable_list)() = *(resolved.*get_mutable_list)(); });
}

/// Adds a slider or, for a categorical channel, a combo box.
void add_channel_value_control(Form& form, const QString& label, const v1::ChannelInfo& channel,
                               const ValueBinding<double>& value);
std::vector<Choice> list_channel_choices(const Session& session);

}  // namespace gheart::viewer
