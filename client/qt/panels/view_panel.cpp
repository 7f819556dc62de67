#include "client/qt/panels/panels.hpp"

namespace gheart::viewer {
namespace {

void add_all_settings(Form& form, const MessageBinding& message) {
  const google::protobuf::Descriptor& schema = *message.get().GetDescriptor();
  for (int index = 0; index < schema.field_count(); ++index)
    form.add_settings(message, {schema.field(index)->name()});
}

void build_view_panel(Form& form, ViewController& view_controller, const v1::SceneInfo& scene) {
  std::vector<Choice> presets;
  for (const v1::Preset& preset : scene.presets())
    presets.push_back({preset.name(), to_qstring(preset.label()), to_qstring(preset.help())});
  form.add_heading("Preset");
  form.add_chips(2, presets,
                 {[&] { return view_controller.get_resolved_view().preset(); },
                  [&](const auto& name) { view_controller.select_preset(name); }});
  form.add_heading("Context-preserving rendering");
  const MessageBinding view = bind_view(view_controller);
  form.add_settings(view, {"kappa_t", "kappa_s", "weight", "beta"});
  form.add_heading("Seen from");
  form.add_chips(
      4, list_choices(get_setting(*v1::Camera::descriptor(), "from")),
      {[] { return std::string(); }, [&](const auto& name) { view_controller.set_standard_view(name); }});
  form.add_heading("Light and tone");
  add_all_settings(form, bind_view_field(view_controller, &v1::View::lighting, &v1::View::mutable_lighting));
  add_all_settings(form, bind_view_field(view_controller, &v1::View::tone, &v1::View::mutable_tone));
  form.add_settings(view, {"background"});
  form.add_heading("Shapes and overlays");
  add_all_settings(form, bind_view_field(view_controller, &v1::View::shapes, &v1::View::mutable_shapes));
  add_all_settings(form, bind_view_field(view_controller, &v1::View::overlays, &v1::View::mutable_overlays));
}

}  // namespace

Form* make_view_panel(State& state) {
  auto* form = new Form;
  state.observe_changes(form, [form, &state] {
    const v1::SceneInfo& scene = state.session.get_subject().scene();
    QString layout_key;
    for (const v1::Preset& preset : scene.presets()) layout_key += to_qstring(preset.name());
    form->refresh_controls(layout_key, [&] {
      if (state.session.is_ready()) build_view_panel(*form, state.view_controller, scene);
    });
  });
  return form;
}

}  // namespace gheart::viewer
