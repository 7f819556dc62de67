#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "server/anatomy/model.hpp"
#include "server/io/video/rgb_image.hpp"
#include "server/render/scene/colour_map.hpp"

/// 2D images of a tissue field on a white background, drawn without GL.
namespace gheart::report {

/// A rectangle in LPS.
struct SectionPlane {
  std::string name;
  glm::dvec3 centre_mm;
  glm::dvec3 right;
  glm::dvec3 up;
  glm::dvec2 size_mm;
};

/// Returns a heart's short-axis and two long-axis planes, or else the axis-aligned planes that cut the most
/// tissue.
std::vector<SectionPlane> compute_standard_planes(const anatomy::Model& model);

struct Colouring {
  /// Also called with NaN, for tissue without a value.
  std::function<render::Colour(float)> get_colour;
  /// False for categorical fields.
  bool interpolate = true;
};

/// `values` has one entry per slot. The longer side of the image has `side_pixels` pixels.
io::RgbImage draw_section(const anatomy::Model& model, std::span<const float> values,
                          const SectionPlane& plane, const Colouring& colouring, int side_pixels);

/// Draws the transmural mean over the left ventricle: apex at the centre, anterior wall at the top, septum at
/// the left.
io::RgbImage draw_bullseye(const anatomy::Model& model, std::span<const float> values,
                           const Colouring& colouring, int side_pixels);

}  // namespace gheart::report
