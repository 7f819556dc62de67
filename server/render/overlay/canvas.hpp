#pragma once

#include <glm/vec2.hpp>

#include <string_view>

#include "server/io/video/rgb_image.hpp"
#include "server/render/scene/colour_map.hpp"

namespace gheart::render {

/// Draws anti-aliased lines and text on an image. Positions are in pixels from the top-left corner.
class Canvas {
 public:
  Canvas(io::RgbImage& image, int font_size_px) : image_(image), font_size_px_(font_size_px) {}

  void fill_rectangle(glm::ivec2 first, glm::ivec2 end, Colour colour);
  void draw_line(glm::vec2 from, glm::vec2 to, float width, Colour colour);
  /// Draws one line of text with capitals vertically centred on `position.y`. `alignment` 0 starts the text
  /// at `position.x`; 1 ends it there.
  void draw_text(std::string_view utf8_text, glm::vec2 position, float alignment, Colour colour);

 private:
  void blend_pixel(int x, int y, Colour colour, float opacity);

  io::RgbImage& image_;
  int font_size_px_;
};

}  // namespace gheart::render
