#pragma once

#include <cmath>

#include "kernels/core/error.hpp"
#include "server/service/handlers/request_context.hpp"
#include "server/service/jobs/job_queue.hpp"

namespace gheart::service {

/// A Shot with its defaults applied.
struct ResolvedShot {
  v1::View view;
  io::Size size;
  std::int64_t frame_index = 0;
};

/// Returns the frame nearest to `message.time_ms`, or the newest if that is unset. Throws InputError.
template <class Message>
std::int64_t resolve_frame_index(const SceneSource& source, const Message& message) {
  if (!(std::abs(message.time_ms()) <= 1e9)) throw InputError("time_ms: must be from -1e9 to 1e9");
  const recording::FrameRange frames = source.get_timeline().frames;
  return message.has_time_ms() ? frames.find_nearest_frame(message.time_ms()) : frames.end - 1;
}

/// Throws InputError.
ResolvedShot resolve_shot(const AuthContext& auth, const SceneSource& source, const v1::Shot& shot,
                          int max_side);

/// Renders `scene` with the view and size of `shot`. Throws RpcError if the request is cancelled meanwhile.
io::RgbImage render_shot(RenderScheduler& scheduler, const RequestContext& context,
                         const render::Scene& scene, const ResolvedShot& shot, render::QualityLevel level);

/// Draw, Pick and GetHistogram.
class RenderHandler {
 public:
  explicit RenderHandler(const ServiceComponents& components) : components_(components) {}

  /// Validates `request`, and returns the job that sets `file`.
  JobSteps prepare_still(const RequestContext& context, const v1::DrawRequest& request, v1::File& file) const;
  v1::Picks pick_points(const RequestContext& context, const v1::PickRequest& request) const;
  v1::Histogram compute_histogram(const RequestContext& context, const v1::HistogramRequest& request) const;

 private:
  JobSteps render_still(const RequestContext& context, OpenSession opened, ResolvedShot shot, bool is_png,
                        v1::File& file) const;

  const ServiceComponents& components_;
};

}  // namespace gheart::service
