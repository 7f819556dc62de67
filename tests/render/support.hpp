#pragma once

#include <doctest/doctest.h>

#include <functional>
#include <string>

#include "server/render/renderer.hpp"
#include "server/settings/settings.hpp"

namespace gheart::render::testing {

/// One renderer for all tests, so that each shader is compiled once.
inline Renderer& get_shared_renderer() {
  static Renderer instance;
  return instance;
}

/// Parses a view from TOML, with overlays disabled by default.
inline v1::View parse_test_view(const std::string& toml) {
  v1::View view;
  settings::read_toml(
      "overlays = { colour_bar = false, time = false, scale_bar = false, orientation = false }", "test",
      view);
  settings::read_toml(toml, "test", view);
  return view;
}

/// Orthographic anterior view, no shading, and a black background.
inline const std::string kFlatViewToml =
    "background = '#000000'\ncamera.field_of_view_deg = 0\nlighting = { shading = 0, occlusion = 0 }\n";

/// A channel with values in [0, 1] sampled from `formula`, on a grid centred on the origin.
inline Channel make_field_channel(const std::string& name, glm::ivec3 dims, double spacing_mm,
                                  const std::function<double(glm::dvec3)>& formula) {
  const io::ImageGeometry geometry{dims, glm::dvec3(dims - 1) * (-spacing_mm / 2), glm::dmat3(spacing_mm)};
  std::vector<float> values(geometry.get_voxel_count());
  for (std::int64_t i = 0; i < geometry.get_voxel_count(); ++i)
    values[i] = static_cast<float>(formula(geometry.get_position_mm(geometry.get_voxel_coordinates(i))));
  return {.name = name,
          .label = name,
          .values = std::make_shared<const std::vector<float>>(std::move(values)),
          .geometry = geometry};
}

inline Channel make_ball_channel(const std::string& name, glm::dvec3 centre_mm, double radius_mm,
                                 double spacing_mm = 1) {
  return make_field_channel(
      name, glm::ivec3(static_cast<int>(40 / spacing_mm)), spacing_mm, [=](glm::dvec3 position) {
        return glm::clamp(0.5 + (radius_mm - glm::distance(position, centre_mm)) / spacing_mm, 0.0, 1.0);
      });
}

/// A scene whose bounds are those of its first channel, with opacities per millimetre.
inline Scene make_test_scene(std::vector<Channel> channels) {
  Scene scene{std::move(channels)};
  scene.fit_bounds(scene.channels.front().geometry);
  scene.opacity_length_mm = 1;
  return scene;
}

inline glm::dvec3 get_pixel_colour(const io::RgbImage& image, glm::dvec2 normalised_position = {0.5, 0.5}) {
  const glm::ivec2 pixel = normalised_position * glm::dvec2(image.width, image.height);
  const std::uint8_t* bytes = &image.rgb.at(std::size_t{3} * (pixel.y * image.width + pixel.x));
  return glm::dvec3(bytes[0], bytes[1], bytes[2]) / 255.0;
}

inline constexpr io::Size kSmallSize{65, 65};
inline constexpr Quality kSharpQuality{QualityLevel::kSharp};
/// Slightly more than one 8-bit quantisation step.
inline constexpr double kByteTolerance = 1.3 / 255;

}  // namespace gheart::render::testing
