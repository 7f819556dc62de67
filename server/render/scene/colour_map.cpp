#include "server/render/scene/colour_map.hpp"

#include <glm/common.hpp>

#include <algorithm>
#include <charconv>
#include <format>
#include <map>

#include "kernels/core/error.hpp"
#include "server/base/join.hpp"

namespace gheart::render {
namespace {

// Ember and ice rise in equal steps of Oklab lightness. Viridis and inferno (van der Walt and Smith, CC0) and
// the rainbow (Mikhailov's Turbo, Apache-2.0) are sampled at eleven points.
constexpr std::pair<std::string_view, std::string_view> kColourMaps[] = {
    {"ember", "#802a44 #9b2e49 #b8324a #d23e42 #eb4c31 #f46d20 #f98c1e #faaa28 #f7c847 #f8df89 #fcf4be"},
    {"viridis", "#440154 #482475 #414487 #355f8d #2a788e #21918c #22a884 #44bf70 #7ad151 #bddf26 #fde725"},
    {"inferno", "#000004 #160b39 #420a68 #6a176e #932667 #bc3754 #dd513a #f37819 #fca50a #f6d746 #fcffa4"},
    {"ice", "#1c1d3e #262d60 #2b4086 #2857a1 #1a71bb #128dc7 #27a8d0 #50c1d6 #7ad8dd #b3e9e9 #e7faf8"},
    {"grey", "#000000 #ffffff"},
    {"muscle", "#d9a39a #c27a74 #a9504f"},
    {"bone", "#5c241b #bd6448 #e6b48c #f3e3c8 #fffdf5"},
    {"rainbow", "#30123b #4559cb #3e9bfe #19d5cd #46f884 #a4fc3c #e1dd37 #fea431 #f05b12 #c32503 #7a0403"},
};

}  // namespace

Colour parse_colour(std::string_view text, std::string_view key) {
  unsigned bits = 0;
  const char* end = text.data() + text.size();
  if (text.size() != 7 || text[0] != '#' || std::from_chars(text.data() + 1, end, bits, 16).ptr != end)
    throw InputError(std::format("{}: a colour must have the format '#rrggbb', not '{:.40}'", key, text));
  return Colour(bits >> 16, bits >> 8 & 255, bits & 255) / 255.0F;
}

std::string to_hex(Colour colour) {
  const glm::ivec3 bytes = glm::round(255.0F * glm::clamp(colour, 0.0F, 1.0F));
  return std::format("#{:02x}{:02x}{:02x}", bytes.r, bytes.g, bytes.b);
}

Colour ColourMap::sample(float position) const {
  const float stop_coordinate =
      std::min(1.0F, std::max(0.0F, position)) * static_cast<float>(stops.size() - 1);
  const auto lower_index = static_cast<std::size_t>(stop_coordinate);
  return glm::mix(stops[lower_index], stops[std::min(lower_index + 1, stops.size() - 1)],
                  glm::fract(stop_coordinate));
}

const std::vector<std::string>& list_colour_map_names() {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> list;
    for (const auto& entry : kColourMaps) list.emplace_back(entry.first);
    return list;
  }();
  return names;
}

const ColourMap& get_colour_map(std::string_view name) {
  static const auto maps = [] {
    std::map<std::string_view, ColourMap> parsed;
    for (const auto& [key, stops] : kColourMaps)
      for (std::size_t i = 0; i < stops.size(); i += 8)
        parsed[key].stops.push_back(parse_colour(stops.substr(i, 7), key));
    return parsed;
  }();
  const auto match = maps.find(name);
  if (match == maps.end())
    throw InputError(std::format("'{}' is not a known colour map. Choose from: {}", name,
                                 join(list_colour_map_names(), ", ")));
  return match->second;
}

Colour get_helix_colour(double angle_deg) {
  static const ColourMap map{
      {{0.16, 0.3, 0.7}, {0.3, 0.62, 0.88}, {0.95, 0.92, 0.8}, {0.96, 0.55, 0.25}, {0.75, 0.13, 0.18}}};
  return map.sample(static_cast<float>(angle_deg / 180 + 0.5));
}

}  // namespace gheart::render
