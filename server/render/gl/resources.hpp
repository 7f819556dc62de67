#pragma once

#include <memory>
#include <string>
#include <vector>

#include "server/render/gl/objects.hpp"
#include "server/render/scene/cache.hpp"
#include "server/render/view/render_plan.hpp"
#include "server/render/volume/overlay_volume.hpp"
#include "server/render/volume/skip_field.hpp"

namespace gheart::render::gl {

class CudaBuffer;

struct DensityTexture : CacheEntry {
  Texture texture;
  CellRanges ranges;
  /// `Channel::simulated`, on the channel's own grid.
  Texture simulated;
};

struct SkipTexture : CacheEntry {
  Texture texture;
  Hull hull;
};

struct CachedOverlayLayout : CacheEntry {
  explicit CachedOverlayLayout(const Channel& channel) : layout(channel) {}
  OverlayLayout layout;
  /// Device copy of `layout.sources`, created when values first come from CUDA memory.
  std::unique_ptr<Buffer> sources;
};

struct OverlayTexture : CacheEntry {
  std::shared_ptr<CachedOverlayLayout> layout;
  Texture texture;
  Texture label_extinction;
  /// Identity of the current contents; `version` is a serial number that changes with them.
  std::weak_ptr<const void> values;
  std::string encoding;
  std::uint64_t version = 0;
};

struct TableTexture : CacheEntry {
  Texture texture;
  /// For each channel, the normalised value at which visible material starts.
  std::vector<float> edges;
};

struct OcclusionTexture : CacheEntry {
  Texture texture;
  io::ImageGeometry geometry;
};

struct ShapeBuffers : CacheEntry {
  Buffer vertices;
  Buffer triangles;
};

/// Textures read by one pass, in the order of its density and overlay channels.
struct PassResources {
  std::vector<std::shared_ptr<DensityTexture>> density_textures;
  std::vector<std::shared_ptr<SkipTexture>> skip_textures;
  std::vector<std::shared_ptr<OverlayTexture>> overlay_textures;
  std::shared_ptr<TableTexture> tables;
  /// Null unless the plan enables ambient occlusion.
  std::shared_ptr<OcclusionTexture> occlusion;
};

/// Uploads a scene to the GL device, creating only the resources that are not cached.
class ResourceManager {
 public:
  ResourceManager(Cache& cache, ProgramCache& programs, int cuda_device);
  ~ResourceManager();

  PassResources get_pass_resources(const RenderPlan& plan, const RenderPass& pass);
  std::shared_ptr<TableTexture> get_tables(const std::vector<const TransferFunction*>& transfer_functions);
  std::shared_ptr<ShapeBuffers> get_shape_buffers(const std::shared_ptr<const Shape>& shape);

  /// Fills `overlay` from a GL buffer with one float per slot.
  void scatter_slot_values(const Channel& channel, const Buffer& slot_values, OverlayTexture& overlay);

 private:
  std::shared_ptr<DensityTexture> get_density_texture(const TransferFunction& transfer_function);
  std::shared_ptr<SkipTexture> get_skip_texture(const std::shared_ptr<DensityTexture>& density,
                                                const Visibility& visibility);
  std::shared_ptr<OverlayTexture> get_overlay_texture(const TransferFunction& transfer_function);
  std::shared_ptr<OcclusionTexture> get_occlusion_texture(const RenderPlan& plan, const RenderPass& pass,
                                                          const PassResources& resources);

  Cache& cache_;
  ProgramCache& programs_;
  std::unique_ptr<CudaBuffer> cuda_buffer_;
};

}  // namespace gheart::render::gl
