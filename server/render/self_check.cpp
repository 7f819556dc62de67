#include "server/render/self_check.hpp"

#include <algorithm>

#include "server/render/phantom.hpp"
#include "server/render/reference.hpp"

namespace gheart::render {

SelfCheckResult check_gl() {
  constexpr io::Size kSize{64, 64};
  constexpr double kMinPsnrDb = 40;
  SelfCheckResult result;
  try {
    Renderer renderer;
    result.is_available = true;
    result.device = renderer.get_device_description();
    const Scene scene = Phantom({32, 32, 44}, 4).make_scene(0.5);
    v1::View view;
    view.set_preset("translucent");
    view.set_kappa_t(0.5);
    view.set_beta(0.4);
    const io::RgbImage reference =
        render_reference_image(RenderPlan(scene, view, kSize, {QualityLevel::kSharp}));
    // The first image is ray-cast, and the second is replayed from cached rays.
    result.psnr_db =
        io::compute_psnr_db(renderer.render(scene, view, kSize, {QualityLevel::kSharp}), reference);
    result.psnr_db =
        std::min(result.psnr_db,
                 io::compute_psnr_db(renderer.render(scene, view, kSize, {QualityLevel::kSharp}), reference));
    result.passed = result.psnr_db >= kMinPsnrDb;
  } catch (const std::runtime_error& error) {
    result.device += (result.is_available ? ": " : "") + std::string(error.what());
  }
  return result;
}

}  // namespace gheart::render
