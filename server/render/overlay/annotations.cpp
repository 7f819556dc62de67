#include "server/render/overlay/annotations.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <set>

#include "server/render/overlay/canvas.hpp"
#include "server/render/scene/statistics.hpp"

namespace gheart::render {
namespace {

/// Formats `value` with the Unicode minus sign (U+2212).
std::string format_tick_value(double value) {
  return std::format("{}{:.6g}", value < 0 ? "\u2212" : "", std::abs(value));
}

/// Lays out the annotations in units of `em_`, the font size in pixels.
class AnnotationPainter {
 public:
  AnnotationPainter(const RenderPlan& plan, io::RgbImage& image)
      : plan_(plan),
        size_(image.width, image.height),
        em_(std::max(std::round(std::min(size_.x, size_.y) / 52), 10.0F)),
        canvas_(image, static_cast<int>(em_)),
        foreground_(glm::dot(plan.background, Colour(0.3, 0.6, 0.1)) > 0.5 ? Colour(0.15, 0.17, 0.2)
                                                                           : Colour(0.8, 0.83, 0.88)),
        legend_top_(1.6F * em_) {}

  void draw_time() {
    const Scene& scene = plan_.scene;
    const std::string text =
        scene.time_ms ? std::format("{:.10g} ms", std::round(*scene.time_ms * 100) / 100) : scene.time_label;
    canvas_.draw_text(text, {1.2F * em_, 1.6F * em_}, 0, foreground_);
  }

  void draw_captions() {
    float row = 1.6F * em_;
    for (const std::string& caption : plan_.captions)
      canvas_.draw_text(caption, {1.2F * em_, row += 1.45F * em_}, 0, foreground_);
  }

  void draw_scale_bar() {
    const double mm_per_pixel = plan_.camera.extent.x / size_.x;
    const double length_mm = compute_round_step(mm_per_pixel * 11 * em_);
    const glm::vec2 end = size_ - 1.4F * em_;
    const glm::vec2 start = end - glm::vec2(length_mm / mm_per_pixel, 0);
    canvas_.fill_rectangle(glm::round(start - glm::vec2(0, em_ / 6)), glm::round(end), foreground_);
    const std::string text = length_mm < 0.1 ? format_tick_value(1000 * length_mm) + " \u00b5m"
                                             : format_tick_value(length_mm) + " mm";
    canvas_.draw_text(text, (start + end) / 2.0F - glm::vec2(0, em_), 0.5, foreground_);
  }

  /// Draws, for each patient axis, the half-axis that points more towards the eye.
  void draw_orientation() {
    constexpr std::array<std::array<const char*, 2>, 3> kLetters{{{"L", "R"}, {"P", "A"}, {"S", "I"}}};
    const std::array<Colour, 3> colours{Colour(0.9, 0.42, 0.4), {0.42, 0.74, 0.48}, {0.42, 0.6, 0.92}};
    const Camera& camera = plan_.camera;
    const glm::vec2 centre(3.9F * em_, size_.y - 3.9F * em_);
    for (int axis = 0; axis < 3; ++axis) {
      const bool is_reversed = glm::dot(plan_.scene.pose.chest[axis], camera.forward) > 0.3;
      const glm::dvec3 direction = plan_.scene.pose.chest[axis] * (is_reversed ? -1.0 : 1.0);
      const glm::vec2 projected_axis(glm::dot(direction, camera.right), -glm::dot(direction, camera.up));
      canvas_.draw_line(centre, centre + 2.1F * em_ * projected_axis, em_ / 8, colours[axis]);
      const glm::vec2 label_direction =
          glm::length(projected_axis) > 0.1F ? glm::normalize(projected_axis) : glm::vec2(-0.8, 0.8);
      canvas_.draw_text(kLetters[axis][is_reversed],
                        centre + em_ * (2.1F * projected_axis + 0.8F * label_direction), 0.5, foreground_);
    }
  }

  /// Draws a legend for each visible channel except the anatomy, down the right edge while space remains.
  void draw_legends() {
    for (const RenderPass& pass : plan_.passes) {
      for (const TransferFunction& transfer_function : pass.overlay_channels) draw_legend(transfer_function);
      for (const TransferFunction& transfer_function : pass.density_channels)
        if (transfer_function.channel->name != kAnatomy && transfer_function.has_opacity())
          draw_legend(transfer_function);
    }
    for (const TransferFunction& transfer_function : plan_.surface_overlays) draw_legend(transfer_function);
    if (std::ranges::count(plan_.shapes, ShapeKind::kFibre, &Shape::kind) > 0)
      draw_colour_bar("Helix angle (\u00b0)", {-90, 90}, get_helix_colour);
  }

 private:
  float get_right_edge() const { return size_.x - 1.2F * em_; }
  bool has_vertical_space(float height_em) const { return legend_top_ + (height_em + 4) * em_ < size_.y; }

  void draw_legend(const TransferFunction& transfer_function) {
    const Channel& channel = *transfer_function.channel;
    if (!drawn_channels_.insert(&channel).second) return;
    if (!transfer_function.is_labels())
      return draw_colour_bar(
          channel.unit.empty() ? channel.label : std::format("{} ({})", channel.label, channel.unit),
          transfer_function.range, [&](double value) { return transfer_function.get_colour(value); });
    for (std::size_t label = 0; label < channel.categories.size() && has_vertical_space(1); ++label) {
      if (channel.categories[label].empty()) continue;
      const glm::vec2 centre(get_right_edge() - em_ / 2, legend_top_);
      canvas_.draw_line(centre, centre, 0.85F * em_,
                        transfer_function.get_colour(static_cast<double>(label)));
      canvas_.draw_text(channel.categories[label], centre - glm::vec2(em_, 0), 1, foreground_);
      legend_top_ += 1.45F * em_;
    }
    legend_top_ += em_;
  }

  template <class ColourFunction>
  void draw_colour_bar(const std::string& title, glm::dvec2 range, ColourFunction get_colour) {
    constexpr float kHeight = 9;
    if (!has_vertical_space(kHeight + 1)) return;
    canvas_.draw_text(title, {get_right_edge(), legend_top_}, 1, foreground_);
    const glm::ivec2 first(get_right_edge() - 0.8F * em_, legend_top_ + 1.4F * em_);
    const int row_count = static_cast<int>(kHeight * em_);
    for (int row = 0; row < row_count; ++row)
      canvas_.fill_rectangle({first.x, first.y + row}, {get_right_edge(), first.y + row + 1},
                             get_colour(glm::mix(range.y, range.x, (row + 0.5) / row_count)));
    const double step = compute_round_step((range.y - range.x) / 2.4);
    for (int tick = 0; tick < 8; ++tick) {
      const double value = (std::ceil(range.x / step - 1e-6) + tick) * step;
      const double fraction = (range.y - value) / (range.y - range.x);
      if (!(fraction > -1e-6 && fraction < 1.001)) break;
      const glm::vec2 tick_position(first.x, std::floor(first.y + fraction * (row_count - 1)) + 0.5);
      canvas_.draw_line(tick_position - glm::vec2(0.25F * em_, 0), tick_position, em_ / 15, foreground_);
      canvas_.draw_text(format_tick_value(value), tick_position - glm::vec2(0.55F * em_, 0), 1, foreground_);
    }
    legend_top_ += (kHeight + 3.4F) * em_;
  }

  const RenderPlan& plan_;
  glm::vec2 size_;
  float em_;
  Canvas canvas_;
  Colour foreground_;
  float legend_top_;
  std::set<const Channel*> drawn_channels_;
};

}  // namespace

void draw_annotations(const RenderPlan& plan, io::RgbImage& image) {
  if (std::min(image.width, image.height) < 160) return;
  const v1::Overlays& settings = plan.view.overlays();
  AnnotationPainter painter(plan, image);
  if (settings.colour_bar()) painter.draw_legends();
  if (settings.time()) painter.draw_time();
  painter.draw_captions();
  if (settings.scale_bar()) painter.draw_scale_bar();
  if (settings.orientation()) painter.draw_orientation();
}

}  // namespace gheart::render
