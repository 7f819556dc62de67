#pragma once

#include <atomic>
#include <functional>
#include <thread>
#include <vector>

#include "server/render/renderer.hpp"
#include "server/service/auto_reset_event.hpp"
#include "server/service/metrics.hpp"
#include "server/service/streaming/viewer_group.hpp"
#include "server/service/thread_pool.hpp"

namespace gheart::service {

/// Renders the viewports of all sessions on one thread, least recently rendered first, and encodes the frames
/// on a thread pool.
///
/// A viewport is rendered only if it has changed or can be refined, and one of its viewers can receive a
/// frame immediately. Refinements are interrupted by all other work.
class RenderScheduler {
 public:
  using GroupLister = std::move_only_function<std::vector<std::shared_ptr<ViewerGroup>>() const>;

  /// `render_event` signals that a viewport may need a frame. Throws NoGlError.
  RenderScheduler(GroupLister list_groups, AutoResetEvent& render_event, ServiceCounters& counters,
                  Device meshing_device);

  const std::string& get_renderer_name() const { return renderer_.get_device_description(); }
  bool is_software_renderer() const { return renderer_.is_software(); }

  /// Calls `operation` with the renderer on the calling thread, interrupting any refinement.
  void with_renderer(std::move_only_function<void(render::Renderer&)> operation);
  /// Stops rendering streamed frames, without waiting.
  void begin_shutdown() { thread_.request_stop(); }

 private:
  void run_render_loop(const std::stop_token& stop_token);
  void render_frame(const std::shared_ptr<RenderTask>& task, const std::stop_token& stop_token);
  bool should_interrupt_refinement(const RenderTask& task) const;
  bool is_competing_with_solver() const;
  void encode_and_publish(const RenderTask& task);

  const GroupLister list_groups_;
  AutoResetEvent& render_event_;
  ServiceCounters& counters_;
  render::Renderer renderer_;
  std::atomic<int> external_user_count_ = 0;
  /// See RenderSelection. Only the render thread accesses these.
  Clock::time_point scene_updates_allowed_at_{};
  Clock::time_point refinements_allowed_at_{};
  asio::thread_pool encoder_pool_{2};
  std::jthread thread_;
};

}  // namespace gheart::service
