#include "server/service/sessions/scene_source.hpp"

#include <algorithm>
#include <format>

#include "server/scenes/image_scenes.hpp"

namespace gheart::service {
namespace {

class ImageSource final : public SceneSource {
 public:
  ImageSource(std::shared_ptr<const io::Image> image, v1::View view)
      : image_(std::move(image)), scenes_(image_), view_(std::move(view)) {}

  Timeline get_timeline() const override {
    constexpr double kFramesPerSecond = 10;
    return {{0, scenes_.get_frame_count(), 1}, false, kFramesPerSecond};
  }
  render::Scene make_scene(std::int64_t frame, std::int64_t, bool) override {
    return scenes_.make_scene(static_cast<int>(frame));
  }
  v1::Subject get_subject() const override {
    const glm::ivec3 dims = image_->geometry.dims;
    const glm::dvec3 spacing = image_->geometry.get_spacing_mm();
    v1::Subject subject;
    subject.set_summary(std::format("{} × {} × {} voxels of {:.3g} × {:.3g} × {:.3g} mm", dims.x, dims.y,
                                    dims.z, spacing.x, spacing.y, spacing.z));
    subject.set_spacing_mm(std::min({spacing.x, spacing.y, spacing.z}));
    return subject;
  }
  v1::View get_default_view() const override { return view_; }
  void fill_status(v1::Status& status) const override {
    for (const std::string& warning : image_->warnings) status.add_warnings(warning);
  }

 private:
  std::shared_ptr<const io::Image> image_;
  scenes::ImageSceneBuilder scenes_;
  v1::View view_;
};

}  // namespace

std::shared_ptr<SceneSource> make_image_source(io::Image image, const v1::View& view) {
  return std::make_shared<ImageSource>(std::make_shared<io::Image>(std::move(image)), view);
}

v1::View sanitise_view(v1::View view, bool with_scan) {
  view.clear_meshes();
  if (with_scan) return view;
  constexpr std::string_view kScanChannel = "image";
  auto& show = *view.mutable_show();
  show.erase(std::ranges::remove(show, kScanChannel).begin(), show.end());
  auto& channels = *view.mutable_channels();
  channels.erase(std::ranges::remove_if(
                     channels, [&](const v1::ChannelView& channel) { return channel.name() == kScanChannel; })
                     .begin(),
                 channels.end());
  auto& surfaces = *view.mutable_surfaces();
  surfaces.erase(std::ranges::remove_if(surfaces,
                                        [&](const v1::Surface& surface) {
                                          return surface.channel() == kScanChannel ||
                                                 surface.colour_by() == kScanChannel;
                                        })
                     .begin(),
                 surfaces.end());
  if (view.preset() == "scan" || view.preset() == "mip") view.clear_preset();
  return view;
}

}  // namespace gheart::service
