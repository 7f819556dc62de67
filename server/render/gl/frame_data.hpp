#pragma once

#include <glm/mat4x4.hpp>

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "server/render/gl/resources.hpp"

/// Shader inputs: uniforms, preprocessor definitions and tile lists.
namespace gheart::render::gl {

/// A rectangular grid of rays.
struct RayGrid {
  io::Size size;
  /// Top-left corner and ray spacing, in normalised image coordinates.
  glm::dvec2 corner;
  glm::dvec2 pitch;
};

/// ChannelData and FrameData mirror the uniform block in common.glsl, which documents their fields.
struct ChannelData {
  glm::mat4 to_texture;
  glm::vec4 texels, cells, surface;
};

struct FrameData {
  glm::vec4 corner, column_step, row_step, strides, forward, light, context_model, phong, shading_options,
      march, tone, background;
  glm::ivec4 counts;
  glm::mat4 to_occlusion, to_simulated;
  std::array<glm::vec4, 14> planes;
  std::array<ChannelData, 9> channels;
};

FrameData make_frame_data(const RenderPlan& plan, const RenderPass& pass, const PassResources& resources,
                          const RayGrid& rays);

/// Maximum number of taps stored per ray of `pass`.
int get_max_tap_count(const RenderPlan& plan, const RenderPass& pass);

/// Returns the macros that specialise a program for `pass`. `tapped_overlay_index` selects the overlay
/// sampled through taps.
std::string make_cast_definitions(const RenderPlan& plan, const RenderPass& pass,
                                  std::optional<int> tapped_overlay_index);
std::string make_replay_definitions(const RenderPlan& plan, bool is_software);

/// The 8 x 8 rays cast by one work group.
struct Tile {
  static constexpr int kSide = 8;

  glm::ivec2 corner;
  glm::vec2 depth_span;
};

/// Returns the tiles that intersect visible material (all tiles if `include_empty_tiles`), each with its
/// depth range.
std::vector<Tile> find_tiles(const RenderPlan& plan, const PassResources& resources, const RayGrid& rays,
                             bool include_empty_tiles);

}  // namespace gheart::render::gl
