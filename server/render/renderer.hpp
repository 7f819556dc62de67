#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>

#include "gheart/v1/view.pb.h"
#include "kernels/device/device.hpp"
#include "server/base/errors.hpp"
#include "server/io/video/rgb_image.hpp"
#include "server/render/scene/scene.hpp"

namespace gheart::render {

/// No usable GL device exists. The message lists what was tried.
class NoGlError : public DeviceUnavailableError {
 public:
  using DeviceUnavailableError::DeviceUnavailableError;
};

enum class QualityLevel {
  kDraft,   ///< For interaction: long steps, and fewer rays than pixels.
  kSharp,   ///< One ray per pixel.
  kFine,    ///< Adds shorter steps, smoother interpolation and ambient occlusion.
  kFinest,  ///< Adds four rays per pixel: for still images, videos and idle views.
};

struct Quality {
  QualityLevel level = QualityLevel::kSharp;
  /// For kDraft, rays per pixel along each axis, in (0, 1]. The image keeps the requested size.
  float scale = 1;
  bool operator==(const Quality&) const = default;
};

/// Cost of rendering one image.
struct RenderStatistics {
  /// Ray-casting time, excluding one-off work such as shader compilation and volume preparation.
  double seconds = 0;
  /// Only a live channel was sampled, along rays cached from an earlier image.
  bool was_replayed = false;
  /// The same view of the next frame can be replayed, at kSharp and kFine.
  bool is_replayable = false;
};

struct RendererOptions {
  /// The CUDA device whose GL device is preferred.
  int cuda_device = 0;
  /// Use llvmpipe even where there is a GPU.
  bool force_software = false;
  /// Budget for prepared volumes and cached rays over all views. Resources of the current image are never
  /// evicted.
  std::int64_t cache_bytes = std::int64_t{1} << 30;
  /// Budget for the cached rays of one view; a larger image is recast every time.
  std::int64_t view_cache_bytes = std::int64_t{256} << 20;
  /// The device that extracts the meshes of `View::surfaces`.
  Device meshing_device = Device::kAuto;
};

/// Headless ray caster. Thread-safe: calls are serialised, so encode images on another thread. One renderer
/// serves any number of scenes and views, because its caches are keyed by content.
class Renderer {
 public:
  /// Uses an NVIDIA device if available, and llvmpipe otherwise. Throws NoGlError.
  explicit Renderer(const RendererOptions& options = {});
  ~Renderer();

  /// Such as "llvmpipe (LLVM 15.0.6, 256 bits), on the CPU: no NVIDIA device with GL was found".
  const std::string& get_device_description() const;
  bool is_software() const;

  /// `view` need not be resolved. Throws InputError, naming the field, for an invalid view or size. At kFine
  /// and kFinest `is_cancelled` is polled every few tens of milliseconds; if it returns true, the result is
  /// an empty image.
  io::RgbImage render(const Scene& scene, const v1::View& view, io::Size size,
                      Quality quality = {QualityLevel::kFinest}, RenderStatistics* statistics = nullptr,
                      const std::function<bool()>& is_cancelled = {});

  /// Returns the point that contributes most at (`x`, `y`), in [0, 1]^2 from the top-left corner of the
  /// image.
  v1::Pick pick(const Scene& scene, const v1::View& view, io::Size size, double x, double y);

  /// Current size of the caches in bytes.
  std::int64_t get_cached_bytes() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace gheart::render
