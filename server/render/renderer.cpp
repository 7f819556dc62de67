#include "server/render/renderer.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <format>
#include <mutex>

#include "kernels/core/error.hpp"
#include "server/render/gl/context.hpp"
#include "server/render/gl/ray_caster.hpp"
#include "server/render/overlay/annotations.hpp"
#include "server/render/pick.hpp"
#include "server/render/scene/resample.hpp"
#include "server/render/surface/surface_shapes.hpp"

namespace gheart::render {
namespace {

/// Larger images are cast in bands of at most this many rays, to bound memory use.
constexpr int kMaxRaysPerBand = 1 << 22;

io::Size compute_draft_ray_grid(io::Size size, float scale) {
  if (!(scale > 0)) throw InputError(std::format("scale: must be above 0, not {}", scale));
  const auto scale_side = [&](int pixel_count) {
    return std::max(static_cast<int>(static_cast<float>(pixel_count) * std::min(scale, 1.0F)), 1);
  };
  return {scale_side(size.width), scale_side(size.height)};
}

}  // namespace

class Renderer::Impl {
 public:
  explicit Impl(const RendererOptions& options)
      : context(options.cuda_device, options.force_software), meshing_device(options.meshing_device) {
    const gl::Context::ScopedBinding binding(context);
    caster = std::make_unique<gl::RayCaster>(options, context.is_software());
  }
  ~Impl() {
    const gl::Context::ScopedBinding binding(context);
    caster.reset();
  }

  /// Locks the renderer and makes its GL context current.
  class ContextLock {
   public:
    explicit ContextLock(Impl& impl) : impl_(impl), lock_(impl.mutex), binding_(impl.context) {}
    ~ContextLock() { impl_.cached_bytes = impl_.caster->get_cache().get_byte_count(); }

   private:
    Impl& impl_;
    std::lock_guard<std::mutex> lock_;
    gl::Context::ScopedBinding binding_;
  };

  /// Returns false if the job was cancelled.
  bool draw_image(gl::RayCaster::Job& job, io::RgbImage& image) {
    const RenderPlan& plan = job.plan;
    const int supersampling = plan.quality.level == QualityLevel::kFinest ? 2 : 1;
    const io::Size rays = plan.quality.level == QualityLevel::kDraft
                              ? compute_draft_ray_grid(plan.size, plan.quality.scale)
                              : io::Size{supersampling * plan.size.width, supersampling * plan.size.height};
    const glm::dvec2 pitch(1.0 / rays.width, 1.0 / rays.height);
    const bool needs_upsampling = supersampling == 1 && rays != plan.size;
    caster->update_ray_cache(job, rays);
    const int band_height =
        needs_upsampling || job.tapped_overlay_index ? rays.height : kMaxRaysPerBand / rays.width / 8 * 8;
    for (int row = 0; row < rays.height; row += band_height) {
      const int row_count = std::min(band_height, rays.height - row);
      const std::uint8_t* colours = caster->draw(job, {{rays.width, row_count}, {0, row * pitch.y}, pitch});
      if (colours == nullptr) return false;
      if (needs_upsampling)
        upsample_rays(colours, rays, image);
      else
        downsample_rays(colours, supersampling, row / supersampling, row_count / supersampling, image);
    }
    return true;
  }

  gl::Context context;
  const Device meshing_device;
  std::mutex mutex;
  std::unique_ptr<gl::RayCaster> caster;
  std::atomic<std::int64_t> cached_bytes = 0;
};

Renderer::Renderer(const RendererOptions& options) : impl_(std::make_unique<Impl>(options)) {}
Renderer::~Renderer() = default;

const std::string& Renderer::get_device_description() const { return impl_->context.get_description(); }
bool Renderer::is_software() const { return impl_->context.is_software(); }
std::int64_t Renderer::get_cached_bytes() const { return impl_->cached_bytes; }

io::RgbImage Renderer::render(const Scene& scene, const v1::View& view, io::Size size, Quality quality,
                              RenderStatistics* statistics, const std::function<bool()>& is_cancelled) {
  RenderPlan plan(scene, view, size, quality);
  io::RgbImage image{size.width, size.height,
                     std::vector<std::uint8_t>(std::size_t{3} * size.width * size.height)};
  {
    const Impl::ContextLock context_lock(*impl_);
    add_surfaces(plan, impl_->caster->get_cache(), impl_->meshing_device);
    gl::RayCaster::Job job = impl_->caster->prepare_job(plan);
    if (quality.level >= QualityLevel::kFine) job.is_cancelled = is_cancelled;
    if (!impl_->draw_image(job, image)) return {};
    if (statistics != nullptr) *statistics = job.statistics;
  }
  draw_annotations(plan, image);
  return image;
}

v1::Pick Renderer::pick(const Scene& scene, const v1::View& view, io::Size size, double x, double y) {
  for (const auto& [name, coordinate] : {std::pair("x", x), std::pair("y", y)})
    if (!(coordinate >= 0 && coordinate <= 1))
      throw InputError(std::format("{}: must be from 0 to 1, not {}", name, coordinate));
  RenderPlan plan(scene, view, size, {QualityLevel::kSharp});
  const glm::dvec2 pitch(1.0 / size.width, 1.0 / size.height);
  std::optional<double> depth_mm;
  {
    const Impl::ContextLock context_lock(*impl_);
    add_surfaces(plan, impl_->caster->get_cache(), impl_->meshing_device);
    gl::RayCaster::Job job = impl_->caster->prepare_job(plan);
    depth_mm = impl_->caster->pick_depth_mm(job, {{1, 1}, glm::dvec2(x, y) - pitch / 2.0, pitch});
  }
  if (!depth_mm) return {};
  const glm::dvec3 origin = plan.camera.get_ray_origin({x, y});
  return make_pick_result(scene,
                          scene.centre_mm + origin + *depth_mm * plan.camera.get_ray_direction(origin));
}

}  // namespace gheart::render
