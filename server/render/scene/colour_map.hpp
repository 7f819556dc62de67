#pragma once

#include <glm/vec3.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace gheart::render {

/// sRGB colour with components in [0, 1].
using Colour = glm::vec3;

/// Parses "#rrggbb"; throws InputError naming `key`.
Colour parse_colour(std::string_view text, std::string_view key);
std::string to_hex(Colour colour);

/// Colour stops evenly spaced over [0, 1].
struct ColourMap {
  std::vector<Colour> stops;
  /// Interpolates the stops linearly; `position` is clamped to [0, 1].
  Colour sample(float position) const;
};

const std::vector<std::string>& list_colour_map_names();
/// Throws InputError for an unknown name.
const ColourMap& get_colour_map(std::string_view name);

/// Colour of a helix angle: blue at -90 degrees, off-white at 0 (circumferential) and red at 90.
Colour get_helix_colour(double angle_deg);

}  // namespace gheart::render
