#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "gheart/v1/view.pb.h"
#include "server/render/scene/scene.hpp"

namespace gheart::anatomy {
class Model;
}
namespace gheart::simulation {
struct Snapshot;
}

namespace gheart::scenes {

using Polyline = std::vector<glm::vec3>;

/// State of a heart at one instant; every field is optional. Positions are in LPS.
struct HeartState {
  /// A live snapshot or recorded frame. Provides the channels "voltage" and, if it has Ca_i_mM, "calcium".
  std::shared_ptr<const simulation::Snapshot> snapshot;
  /// Per-slot arrays named "activation", "repolarisation", "apd", "velocity" or "regions" (RegionCode). Reuse
  /// the same pointers while the maps are unchanged: they are cache keys.
  std::map<std::string, render::SharedValues> maps;
  std::vector<glm::vec3> probes_mm;
  std::vector<glm::vec3> electrodes_mm;
  struct Lesion {
    Polyline path_mm;
    float radius_mm = 0;
  };
  std::vector<Lesion> lesions;
  /// Unordered points with a spacing of about 1 mm.
  std::vector<Polyline> filaments_mm;
};

/// Builds the scenes of one model. Reuse the instance while the model is displayed, because its scenes share
/// their static data. Thread-safe; does not require GL.
class HeartSceneBuilder {
 public:
  /// Reads the files of `view.meshes`. If `include_scan` is false, scenes omit the model's context image.
  explicit HeartSceneBuilder(std::shared_ptr<const anatomy::Model> model, const v1::View& view = {},
                             bool include_scan = true);
  ~HeartSceneBuilder();

  /// Channels: "anatomy", "labels", "image" if there is a scan, and those of `state`.
  render::Scene make_scene(const HeartState& state = {}) const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace gheart::scenes
