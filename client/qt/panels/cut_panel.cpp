#include <cmath>

#include "client/qt/panels/panels.hpp"

namespace gheart::viewer {
namespace {

/// The side that a clip plane removes, with its normal in LPS. A plane with no normal faces the camera.
using Direction = std::array<double, 3>;
const std::vector<std::pair<std::string, Direction>> kSides{
    {"Nearest the eye", {0, 0, 0}}, {"Left", {1, 0, 0}},      {"Right", {-1, 0, 0}},
    {"Anterior", {0, -1, 0}},       {"Posterior", {0, 1, 0}}, {"Superior", {0, 0, 1}},
    {"Inferior", {0, 0, -1}}};

std::string get_side_name(const v1::ClipPlane& plane) {
  const v1::Vec3& normal = plane.normal();
  const auto side = std::ranges::find(kSides, Direction{normal.x(), normal.y(), normal.z()},
                                      &decltype(kSides)::value_type::second);
  return side == kSides.end() ? "" : side->first;
}

void set_plane_side(v1::ClipPlane& plane, const std::string& side) {
  const auto [x, y, z] = std::ranges::find(kSides, side, &decltype(kSides)::value_type::first)->second;
  if (side == kSides.front().first) return plane.clear_normal();
  plane.mutable_normal()->set_x(x);
  plane.mutable_normal()->set_y(y);
  plane.mutable_normal()->set_z(z);
}

void add_clip_plane(Form& form, ViewController& view_controller, int index, double max_offset_mm) {
  const auto get_plane = [&view_controller, index] {
    return view_controller.get_resolved_view().clip_planes(index);
  };
  const auto edit_planes = [&view_controller](const auto& edit) {
    edit_repeated_field(view_controller, &v1::View::mutable_clip_planes, edit);
  };
  std::vector<Choice> sides;
  sides.reserve(kSides.size());
  for (const auto& side : kSides) sides.push_back({side.first, to_qstring(side.first)});
  form.add_combo_box("Side to cut away", {}, sides,
                     {[=] { return get_side_name(get_plane()); },
                      [=](const std::string& side) {
                        edit_planes([&](auto& planes) { set_plane_side(planes[index], side); });
                      }});
  form.add_slider("Offset", to_qstring(get_setting(*v1::ClipPlane::descriptor(), "offset_mm").help()),
                  -max_offset_mm, max_offset_mm, "mm",
                  {[=] { return get_plane().offset_mm(); },
                   [=](double offset_mm) {
                     edit_planes([&](auto& planes) { planes[index].set_offset_mm(offset_mm); });
                   }});
  form.add_button("Remove this plane",
                  [=] { edit_planes([&](auto& planes) { planes.DeleteSubrange(index, 1); }); });
}

void build_cut_panel(Form& form, ViewController& view_controller, double radius_mm, bool has_slice) {
  form.add_heading("Clip planes");
  const int plane_count = view_controller.get_resolved_view().clip_planes_size();
  for (int index = 0; index < plane_count; ++index)
    add_clip_plane(form, view_controller, index, std::ceil(radius_mm));
  form.add_button("Add a clip plane",
                  [&view_controller] {
                    edit_repeated_field(view_controller, &v1::View::mutable_clip_planes,
                                        [](auto& planes) { planes.Add()->set_offset_mm(0); });
                  })
      ->setEnabled(
          std::cmp_less(plane_count, get_setting(*v1::View::descriptor(), "clip_planes").max_items()));

  form.add_heading("Slice");
  // Reset the camera so that it faces the new slice plane.
  const auto reset_camera_and_get_slice = [](v1::View& view) {
    view.clear_camera();
    return view.mutable_slice();
  };
  form.add_settings(bind_view_field(view_controller, &v1::View::slice, reset_camera_and_get_slice),
                    {"plane"});
  if (has_slice)
    form.add_settings(bind_view_field(view_controller, &v1::View::slice, &v1::View::mutable_slice),
                      {"position", "thickness_mm"});
}

}  // namespace

Form* make_cut_panel(State& state) {
  auto* form = new Form;
  state.observe_changes(form, [form, &state] {
    const v1::View& view = state.view_controller.get_resolved_view();
    const double radius_mm = state.session.get_subject().radius_mm();
    const bool has_slice = view.slice().has_plane() && view.slice().plane() != "none";
    form->refresh_controls(QString("%1 %2 %3").arg(radius_mm).arg(view.clip_planes_size()).arg(has_slice),
                           [&] {
                             if (state.session.is_ready())
                               build_cut_panel(*form, state.view_controller, radius_mm, has_slice);
                           });
  });
  return form;
}

}  // namespace gheart::viewer
