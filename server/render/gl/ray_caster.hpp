#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "server/render/gl/frame_data.hpp"

namespace gheart::render::gl {

/// Executes the shaders of a RenderPlan. The GL context must be current.
class RayCaster {
 public:
  RayCaster(const RendererOptions& options, bool is_software);

  /// A plan and the device resources that it reads.
  struct Job {
    const RenderPlan& plan;
    std::vector<PassResources> passes;
    std::vector<std::shared_ptr<ShapeBuffers>> shapes;
    /// Index of the overlay channel that is sampled through taps; set only if rays are to be cached.
    std::optional<int> tapped_overlay_index;
    std::function<bool()> is_cancelled;
    RenderStatistics statistics;
  };

  Job prepare_job(const RenderPlan& plan);
  /// Records that the view was drawn, and enables ray caching if it was drawn recently and the rays fit the
  /// budget.
  void update_ray_cache(Job& job, io::Size ray_grid_size);

  /// Returns RGBA8 per ray, valid until the next call; null if the job was cancelled.
  const std::uint8_t* draw(Job& job, const RayGrid& rays);
  /// Distance along the first ray from the view plane to the sample with the largest contribution.
  std::optional<double> pick_depth_mm(Job& job, const RayGrid& rays);

  Cache& get_cache() { return cache_; }

 private:
  struct RaySampleCache;

  bool cast_rays(Job& job, const RayGrid& rays);
  bool cast_pass(Job& job, std::size_t pass_index, const FrameData& data, const std::vector<Tile>& tiles);
  bool record_and_replay(Job& job, const RayGrid& rays);
  void draw_shapes(const Job& job, const FrameData& data, io::Size size);
  bool dispatch_tiles(Job& job, FrameData data, const std::vector<Tile>& tiles, bool is_newly_compiled);
  void upload_frame_data(const FrameData& data);

  bool is_software_;
  std::int64_t view_budget_bytes_;
  Cache cache_;
  ProgramCache programs_;
  ResourceManager resources_;
  Buffer frame_buffer_;
  Buffer tile_buffer_;
  Buffer pick_buffer_;
  Texture image_;
  Texture layer_texture_;
  Texture shape_texture_;
  Texture shape_depths_;
  Texture empty_shape_texture_;
  std::vector<std::uint8_t> pixels_;
  std::deque<std::size_t> recent_view_hashes_;
  double setup_seconds_ = 0;
};

}  // namespace gheart::render::gl
