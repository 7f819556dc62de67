#include "server/service/streaming/viewport.hpp"

#include <format>
#include <utility>

#include "server/settings/settings.hpp"

namespace gheart::service {

const std::string& EncodedFrame::select_jpeg(int level_index) const {
  for (std::size_t index = level_index; index < jpegs.size(); ++index)
    if (!jpegs[index].empty()) return jpegs[index];
  while (level_index > 0 && jpegs[level_index].empty()) --level_index;
  return jpegs[level_index];
}

std::shared_ptr<Viewport> Viewport::clone() const {
  auto copy = std::make_shared<Viewport>(*this);
  copy->render_states = {};
  return copy;
}

void Viewport::apply_look(const v1::Look& look, const std::string& viewer_id) {
  if (look.has_view()) {
    v1::View requested_view = sanitise_view(look.view(), true);
    settings::validate_settings(requested_view, "view");
    view = std::move(requested_view);
    camera.reset();
    ++settings_version;
  } else {
    settings::validate_settings(look.camera(), "view.camera");
    camera = look.camera();
  }
  author_id = viewer_id;
  revision = look.revision();
  invalidate();
}

void Viewport::resize(io::Size new_size) {
  if (std::exchange(size, new_size) != new_size) invalidate();
}

void Viewport::invalidate() {
  for (ViewportRenderState& state : render_states) {
    state.refiner.on_view_changed(Clock::now());
    state.is_view_stale = true;
  }
}

void Viewport::update_scene_state(const std::shared_ptr<SceneSource>& source, bool with_scan,
                                  Clock::time_point now) {
  ViewportRenderState& state = render_states[with_scan];
  const std::int64_t frame_index = playhead.advance_to(source->get_timeline(), now);
  const SceneRevisions revisions = source->get_revisions();
  const bool is_new_source = state.source.lock() != source;
  if (is_new_source) state.settings_version = 0;
  if (is_new_source || frame_index != state.frame_index || revisions.shapes != state.revisions.shapes ||
      (state.shows_maps && revisions.maps != state.revisions.maps)) {
    state.refiner.on_scene_changed(now);
    state.is_scene_stale = true;
  }
  state.source = source;
  state.frame_index = frame_index;
  state.revisions = revisions;
}

io::Size resolve_image_size(const v1::PictureSize& size, int max_side) {
  constexpr int kDefaultSide = 768;
  if (size.width() == 0 && size.height() == 0) return {kDefaultSide, kDefaultSide};
  const auto validate_side = [&](const char* name, std::uint32_t pixels) {
    if (pixels < 1 || pixels > static_cast<std::uint32_t>(max_side))
      throw InputError(std::format("size.{}: must be from 1 to {} pixels, not {}", name, max_side, pixels));
    return static_cast<int>(pixels);
  };
  return {validate_side("width", size.width()), validate_side("height", size.height())};
}

}  // namespace gheart::service
