#pragma once

#include <algorithm>
#include <cmath>
#include <format>

#include "server/render/scene/colour_map.hpp"
#include "server/report/chart.hpp"

namespace gheart::report {

inline const render::Colour kMissingValueColour(0.80F, 0.81F, 0.84F);

/// A colour scale with discrete bands, whose boundaries form contour lines.
struct BandedScale {
  Axis axis;
  const render::ColourMap& colours;

  render::Colour get_band_colour(int i) const {
    return colours.sample((static_cast<float>(i) + 0.5F) / static_cast<float>(axis.get_step_count()));
  }
  render::Colour get_colour(float value) const {
    if (std::isnan(value)) return kMissingValueColour;
    return get_band_colour(static_cast<int>(
        std::clamp(axis.normalise_value(value) * axis.get_step_count(), 0.0, axis.get_step_count() - 1.0)));
  }
  std::string format_colour_bar(std::string_view unit) const {
    const double width = 380.0 / axis.get_step_count();
    std::string svg = R"(<svg class="scale" viewBox="0 0 460 36">)";
    for (int i = 0; i < axis.get_step_count(); ++i)
      svg += std::format(R"(<rect x="{:.1f}" width="{:.1f}" height="14" fill="{}"/>)", 30 + i * width,
                         width + 0.5, render::to_hex(get_band_colour(i)));
    for (int i = 0; i <= axis.get_step_count(); i += (axis.get_step_count() + 7) / 8)
      svg += std::format(R"(<text x="{:.1f}" y="31" text-anchor="middle">{:g}</text>)", 30 + i * width,
                         axis.low + i * axis.step);
    return svg + std::format(R"(<text x="420" y="12">{}</text></svg>)", unit);
  }
};

}  // namespace gheart::report
