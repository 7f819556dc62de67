#include <algorithm>
#include <array>

#include "server/render/renderer.hpp"
#include "server/report/report.hpp"
#include "server/report/sections.hpp"
#include "server/scenes/heart_scenes.hpp"

namespace gheart::report {
namespace {

constexpr int kPanelSide = 400;

/// Arranges `panels` in rows of three, each centred in a white square.
io::RgbImage tile_panels(const std::vector<io::RgbImage>& panels) {
  const int panel_count = static_cast<int>(panels.size());
  io::RgbImage sheet{std::min(panel_count, 3) * kPanelSide, (panel_count + 2) / 3 * kPanelSide, {}};
  sheet.rgb.assign(std::size_t{3} * sheet.width * sheet.height, 255);
  for (int i = 0; i < panel_count; ++i) {
    const io::RgbImage& panel = panels[i];
    const std::int64_t left = i % 3 * kPanelSide + (kPanelSide - panel.width) / 2;
    const std::int64_t top = i / 3 * kPanelSide + (kPanelSide - panel.height) / 2;
    for (std::int64_t y = 0; y < panel.height; ++y)
      std::copy_n(&panel.rgb[3 * y * panel.width], 3 * panel.width,
                  &sheet.rgb[3 * ((top + y) * sheet.width + left)]);
  }
  return sheet;
}

std::vector<io::RgbImage> render_3d_panels(const std::shared_ptr<const anatomy::Model>& model) {
  try {
    render::Renderer renderer;
    const render::Scene scene = scenes::HeartSceneBuilder(model, {}, false).make_scene();
    std::vector<io::RgbImage> panels;
    const std::array<std::pair<const char*, const char*>, 3> views{
        {{"labels", "anterior"}, {"labels", "left"}, {"fibres", "anterior"}}};
    for (const auto& [preset, side] : views) {
      v1::View view;
      view.set_preset(preset);
      view.set_background("#ffffff");
      view.mutable_camera()->set_from(side);
      panels.push_back(
          renderer.render(scene, view, {kPanelSide, kPanelSide}, {render::QualityLevel::kSharp}));
    }
    return panels;
  } catch (const render::NoGlError&) {
    return {};
  }
}

}  // namespace

std::string render_preview_png(const std::shared_ptr<const anatomy::Model>& model) {
  std::vector<io::RgbImage> panels = model->is_slab() ? std::vector<io::RgbImage>{} : render_3d_panels(model);
  const BrickGrid& grid = *model->get_grid();
  std::vector<float> parts(grid.get_slot_count());
  for (std::int64_t slot = 0; slot < grid.get_slot_count(); ++slot)
    parts[slot] = static_cast<float>(model->get_part(slot));
  // In the order of anatomy::Part.
  const std::array<render::Colour, anatomy::kPartCount> colours{{{1, 1, 1},
                                                                 {0.78, 0.24, 0.26},
                                                                 {0.27, 0.48, 0.78},
                                                                 {0.93, 0.58, 0.45},
                                                                 {0.36, 0.70, 0.65},
                                                                 {0.76, 0.42, 0.40},
                                                                 {0.29, 0.32, 0.40},
                                                                 {0.90, 0.66, 0.09},
                                                                 {0.8, 0.8, 0.8}}};
  const Colouring colouring{[&](float part) { return colours.at(static_cast<int>(part)); }, false};
  for (const SectionPlane& plane : compute_standard_planes(*model))
    panels.push_back(draw_section(*model, parts, plane, colouring, kPanelSide - 20));
  return io::encode_png(tile_panels(panels));
}

}  // namespace gheart::report
