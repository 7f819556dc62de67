#include "client/qt/panels/panels.hpp"
#include "client/qt/window/file_export.hpp"

namespace gheart::viewer {
namespace {

void add_surface(Form& form, State& state, int index) {
  ViewController& view_controller = state.view_controller;
  const auto get_surface = [&view_controller, index]() -> const v1::Surface& {
    return view_controller.get_resolved_view().surfaces(index);
  };
  const auto edit_surface = [&view_controller, index](const auto& edit) {
    edit_repeated_field(view_controller, &v1::View::mutable_surfaces,
                        [&](auto& surfaces) { edit(surfaces[index]); });
  };
  // Changing the channel resets the surface to that channel's defaults.
  const auto select_channel = [=](const std::string& name) {
    edit_surface([&](v1::Surface& draft) {
      draft.Clear();
      draft.set_channel(name);
    });
  };
  std::vector<Choice> channels = list_channel_choices(state.session);
  form.add_heading(QString("Surface %1").arg(index + 1));
  form.add_combo_box("Channel", {}, channels, {[=] { return get_surface().channel(); }, select_channel});
  const v1::ChannelInfo& info = state.session.find_channel(get_surface().channel());
  add_channel_value_control(
      form, info.categories().empty() ? "Threshold" : "Label", info,
      {[=] { return get_surface().iso_value(); },
       [=](double value) { edit_surface([&](v1::Surface& draft) { draft.set_iso_value(value); }); }});
  form.add_settings({get_surface, edit_surface}, {"below", "smoothing_mm", "colour"});
  channels.insert(channels.begin(), {"", "Its own colour"});
  form.add_combo_box("Colour by", {}, channels,
                     {[=] { return get_surface().colour_by(); },
                      [=](const std::string& name) {
                        edit_surface([&](v1::Surface& draft) { draft.set_colour_by(name); });
                      }});
  form.add_button("Save this surface…",
                  [=, &form, &state] { save_surface(state, form.window(), get_surface()); })
      ->setEnabled(state.session.can_control());
  form.add_button("Remove this surface", [&view_controller, index] {
    edit_repeated_field(view_controller, &v1::View::mutable_surfaces,
                        [&](auto& surfaces) { surfaces.DeleteSubrange(index, 1); });
  });
}

void build_surfaces_panel(Form& form, State& state) {
  ViewController& view_controller = state.view_controller;
  const int surface_count = view_controller.get_resolved_view().surfaces_size();
  for (int index = 0; index < surface_count; ++index) add_surface(form, state, index);
  if (surface_count == 0) {
    form.add_heading("Surfaces");
    form.add_note(
        "A closed mesh round all of a channel that is above a threshold: the anatomy, a scan's contrast, the "
        "moving wave. It can be saved for printing or meshing.");
  }
  // The opaque heart would occlude the first surface, so add it through the "mesh" preset, which hides the
  // volume.
  form.add_button("Add a surface",
                  [&view_controller, surface_count] {
                    if (surface_count == 0) return view_controller.select_preset("mesh");
                    edit_repeated_field(view_controller, &v1::View::mutable_surfaces,
                                        [](auto& surfaces) { surfaces.Add(); });
                  })
      ->setEnabled(
          std::cmp_less(surface_count, get_setting(*v1::View::descriptor(), "surfaces").max_items()));
}

}  // namespace

Form* make_surfaces_panel(State& state) {
  auto* form = new Form;
  state.observe_changes(form, [form, &state] {
    QString layout_key = QString::number(state.session.get_subject().scene().channels_size());
    for (const v1::Surface& surface : state.view_controller.get_resolved_view().surfaces())
      layout_key += '/' + to_qstring(state.session.find_channel(surface.channel()).ShortDebugString());
    form->refresh_controls(layout_key, [&] {
      if (state.session.is_ready()) build_surfaces_panel(*form, state);
    });
  });
  return form;
}

}  // namespace gheart::viewer
