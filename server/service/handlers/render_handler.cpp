#include "server/service/handlers/render_handler.hpp"

#include "server/render/view/view.hpp"

namespace gheart::service {

ResolvedShot resolve_shot(const AuthContext& auth, const SceneSource& source, const v1::Shot& shot,
                          int max_side) {
  const std::int64_t frame_index = resolve_frame_index(source, shot);
  return {sanitise_view(shot.has_view() ? shot.view() : source.get_default_view(),
                        auth.can_view_scan || !source.has_scan()),
          resolve_image_size(shot.size(), max_side), frame_index};
}

io::RgbImage render_shot(RenderScheduler& scheduler, const RequestContext& context,
                         const render::Scene& scene, const ResolvedShot& shot, render::QualityLevel level) {
  io::RgbImage image;
  scheduler.with_renderer([&](render::Renderer& renderer) {
    image = renderer.render(scene, shot.view, shot.size, {level}, nullptr,
                            [&] { return context.stop_token.stop_requested(); });
  });
  throw_if_cancelled(context.stop_token);
  return image;
}

JobSteps RenderHandler::prepare_still(const RequestContext& context, const v1::DrawRequest& request,
                                      v1::File& file) const {
  OpenSession opened = open_session(components_, context, request.session());
  // Rendering a still blocks all streams, so only the owner may exceed the streamed size.
  const int max_side = context.auth.role == v1::ROLE_OWNER ? io::kMaxImageSide : kMaxStreamedSide;
  ResolvedShot shot = resolve_shot(context.auth, *opened.source, request.shot(), max_side);
  return render_still(context, std::move(opened), std::move(shot), request.png(), file);
}

JobSteps RenderHandler::render_still(const RequestContext& context, OpenSession opened, ResolvedShot shot,
                                     bool is_png, v1::File& file) const {
  constexpr int kJpegQuality = 92;
  const render::Scene scene = opened.source->make_scene(shot.frame_index, 0, context.auth.can_view_scan);
  const io::RgbImage image =
      render_shot(components_.render_scheduler, context, scene, shot, render::QualityLevel::kFinest);
  opened.session->mark_used();
  file = offer_download(
      components_, context, opened.session->get_id(), is_png ? "picture.png" : "picture.jpg",
      is_png ? io::encode_png(image) : io::encode_jpeg(image, kJpegQuality), "download_picture");
  co_return;
}

v1::Picks RenderHandler::pick_points(const RequestContext& context, const v1::PickRequest& request) const {
  if (request.points_size() > 200) throw InputError("points: at most 200 are allowed");
  for (const v1::Point& point : request.points()) {
    if (!(point.x() >= 0 && point.x() <= 1 && point.y() >= 0 && point.y() <= 1))
      throw InputError("points: x and y must be from 0 to 1");
  }
  const OpenSession opened = open_session(components_, context, request.session());
  const ResolvedShot shot = resolve_shot(context.auth, *opened.source, request.shot(), io::kMaxImageSide);
  const render::Scene scene = opened.source->make_scene(shot.frame_index, 0, context.auth.can_view_scan);
  v1::Picks picks;
  components_.render_scheduler.with_renderer([&](render::Renderer& renderer) {
    for (const v1::Point& point : request.points())
      *picks.add_picks() = renderer.pick(scene, shot.view, shot.size, point.x(), point.y());
  });
  return picks;
}

v1::Histogram RenderHandler::compute_histogram(const RequestContext& context,
                                               const v1::HistogramRequest& request) const {
  const OpenSession opened = open_session(components_, context, request.session());
  const std::int64_t frame_index = resolve_frame_index(*opened.source, request);
  return render::compute_histogram(opened.source->make_scene(frame_index, 0, context.auth.can_view_scan),
                                   request.channel());
}

}  // namespace gheart::service
