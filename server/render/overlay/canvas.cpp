#include "server/render/overlay/canvas.hpp"

#include <ft2build.h>
#include FT_FREETYPE_H
#include <glm/glm.hpp>

#include <algorithm>
#include <bit>
#include <map>
#include <memory>
#include <mutex>
#include <stdexcept>

#include "embedded/fonts.hpp"

namespace gheart::render {
namespace {

struct Glyph {
  glm::ivec2 offset{0};
  glm::ivec2 size{0};
  float advance = 0;
  std::vector<std::uint8_t> coverage;
};

class Font {
 public:
  Font() {
    const std::span<const unsigned char> bytes = embedded::list_fonts().front().bytes;
    if (FT_Init_FreeType(&library_) != 0 ||
        FT_New_Memory_Face(library_, bytes.data(), static_cast<FT_Long>(bytes.size()), 0, &face_) != 0)
      throw std::runtime_error("FreeType failed to load the embedded font");
  }
  ~Font() { FT_Done_FreeType(library_); }

  std::shared_ptr<const Glyph> get_glyph(char32_t character, int font_size_px) {
    constexpr std::size_t kMaxGlyphs = 2000;
    const std::scoped_lock lock(mutex_);
    if (glyphs_.size() > kMaxGlyphs) glyphs_.clear();
    auto& cached = glyphs_[{character, font_size_px}];
    if (cached) return cached;
    cached = std::make_shared<Glyph>();
    if (FT_Set_Pixel_Sizes(face_, 0, font_size_px) != 0 ||
        FT_Load_Char(face_, character, FT_LOAD_RENDER | FT_LOAD_TARGET_LIGHT) != 0)
      return cached;
    const FT_GlyphSlotRec& slot = *face_->glyph;
    *cached = {{slot.bitmap_left, -slot.bitmap_top},
               {slot.bitmap.width, slot.bitmap.rows},
               static_cast<float>(slot.advance.x) / 64};
    for (std::ptrdiff_t y = 0; y < cached->size.y; ++y)
      std::copy_n(slot.bitmap.buffer + y * slot.bitmap.pitch, cached->size.x,
                  std::back_inserter(cached->coverage));
    return cached;
  }

 private:
  std::mutex mutex_;
  FT_Library library_ = nullptr;
  FT_Face face_ = nullptr;
  std::map<std::pair<char32_t, int>, std::shared_ptr<Glyph>> glyphs_;
};

std::u32string decode_utf8(std::string_view text) {
  std::u32string characters;
  for (const unsigned char byte : text) {
    const int leading_ones = std::countl_one(byte);
    if (leading_ones == 1 && !characters.empty())
      characters.back() = characters.back() << 6 | (byte & 63);
    else
      characters.push_back(byte & (127 >> leading_ones));
  }
  return characters;
}

}  // namespace

void Canvas::blend_pixel(int x, int y, Colour colour, float opacity) {
  if (opacity <= 0 || x < 0 || y < 0 || x >= image_.width || y >= image_.height) return;
  std::uint8_t* pixel = &image_.rgb[3 * (static_cast<std::size_t>(y) * image_.width + x)];
  for (int c = 0; c < 3; ++c)
    pixel[c] = static_cast<std::uint8_t>(glm::mix<float>(pixel[c], 255.99F * colour[c], opacity));
}

void Canvas::fill_rectangle(glm::ivec2 first, glm::ivec2 end, Colour colour) {
  for (int y = first.y; y < end.y; ++y)
    for (int x = first.x; x < end.x; ++x) blend_pixel(x, y, colour, 1);
}

void Canvas::draw_line(glm::vec2 from, glm::vec2 to, float width, Colour colour) {
  const glm::ivec2 first = glm::min(from, to) - width - 1.0F;
  const glm::ivec2 last = glm::max(from, to) + width + 1.0F;
  const glm::vec2 segment = to - from;
  for (int y = first.y; y <= last.y; ++y) {
    for (int x = first.x; x <= last.x; ++x) {
      const glm::vec2 offset = glm::vec2(x, y) + 0.5F - from;
      const float fraction =
          std::clamp(glm::dot(offset, segment) / (glm::dot(segment, segment) + 1e-9F), 0.0F, 1.0F);
      blend_pixel(x, y, colour, std::min((width + 1) / 2 - glm::length(offset - fraction * segment), 1.0F));
    }
  }
}

void Canvas::draw_text(std::string_view utf8_text, glm::vec2 position, float alignment, Colour colour) {
  static Font font;
  constexpr float kCapitalHeight = 0.73F;
  std::vector<std::shared_ptr<const Glyph>> glyphs;
  for (const char32_t character : decode_utf8(utf8_text)) {
    glyphs.push_back(font.get_glyph(character, font_size_px_));
    position.x -= alignment * glyphs.back()->advance;
  }
  position.y += kCapitalHeight / 2 * static_cast<float>(font_size_px_);
  for (const auto& glyph : glyphs) {
    const glm::ivec2 corner = glm::ivec2(glm::round(position)) + glyph->offset;
    const std::uint8_t* coverage = glyph->coverage.data();
    for (int y = 0; y < glyph->size.y; ++y)
      for (int x = 0; x < glyph->size.x; ++x)
        blend_pixel(corner.x + x, corner.y + y, colour, static_cast<float>(*coverage++) / 255);
    position.x += glyph->advance;
  }
}

}  // namespace gheart::render
