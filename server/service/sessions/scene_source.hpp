#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "gheart/v1/service.pb.h"
#include "server/io/image/image.hpp"
#include "server/render/scene/scene.hpp"
#include "server/service/streaming/playhead.hpp"

namespace gheart::service {

/// Counters of the changes that alter the image of an existing frame.
struct SceneRevisions {
  std::uint64_t shapes = 0;
  std::uint64_t maps = 0;
};

/// Provides the frames of a live or recorded heart, or of a plain image. Thread-safe; only `make_scene` may
/// block.
class SceneSource {
 public:
  virtual ~SceneSource() = default;

  virtual Timeline get_timeline() const = 0;
  /// `prefetch_stride` is the value of Playhead::get_prefetch_stride.
  virtual render::Scene make_scene(std::int64_t frame, std::int64_t prefetch_stride, bool with_scan) = 0;
  /// Whether `with_scan` affects the scene.
  virtual bool has_scan() const { return false; }
  virtual SceneRevisions get_revisions() const { return {}; }

  /// Every Subject field except `scene`, `radius_mm` and `view`.
  virtual v1::Subject get_subject() const = 0;
  /// The view configured in the scenario.
  virtual v1::View get_default_view() const = 0;
  /// Adds marks, warnings and the dropped frame count to `status`.
  virtual void fill_status(v1::Status& /*status*/) const {}
  /// The rows in (after_ms, until_ms], limited to `max_values` values in total.
  virtual v1::Traces get_traces(double /*after_ms*/, double /*until_ms*/, int /*max_values*/) const {
    return {};
  }
};

std::shared_ptr<SceneSource> make_image_source(io::Image image, const v1::View& view);

/// Removes file references from a client's view and, unless `with_scan`, all uses of the scan channel.
v1::View sanitise_view(v1::View view, bool with_scan);

}  // namespace gheart::service
