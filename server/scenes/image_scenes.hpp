#pragma once

#include <memory>
#include <string>
#include <vector>

#include "server/render/scene/scene.hpp"

namespace gheart::io {
struct Image;
}

namespace gheart::scenes {

/// Builds the scenes of a 3D or 4D image without a simulation. Grey values give the channel "image", and
/// further components "image2" to "image8"; a label image gives "anatomy" and "labels". Thread-safe; does not
/// require GL.
class ImageSceneBuilder {
 public:
  /// kAutoDetect treats an image as labels if it names segments, or has one frame of small integers in
  /// uniform regions.
  enum class Interpretation { kAutoDetect, kGreyValues };

  explicit ImageSceneBuilder(const std::shared_ptr<const io::Image>& image,
                             Interpretation interpretation = Interpretation::kAutoDetect);
  ~ImageSceneBuilder();

  int get_frame_count() const;
  /// Throws InputError if `frame_index` is out of range.
  render::Scene make_scene(int frame_index = 0) const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

/// Creates a scene with the channels "anatomy" (`occupancy`, the filled fraction of each voxel) and "labels".
/// `labels` must be set wherever `occupancy` is nonzero, and `names` must name each label that occurs.
render::Scene make_labelled_scene(const io::ImageGeometry& geometry, std::vector<float> occupancy,
                                  std::vector<float> labels, std::vector<std::string> names);

}  // namespace gheart::scenes
