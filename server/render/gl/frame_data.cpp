#include "server/render/gl/frame_data.hpp"

#include <algorithm>
#include <cmath>
#include <format>

namespace gheart::render::gl {
namespace {

glm::mat4 make_texture_transform(const Scene& scene, const io::ImageGeometry& geometry) {
  glm::dmat4 to_voxels(glm::inverse(geometry.steps_mm) * scene.opacity_length_mm);
  to_voxels[3] = glm::dvec4(geometry.to_voxel_space(scene.centre_mm) + 0.5, 1);
  for (int column = 0; column < 4; ++column) to_voxels[column] /= glm::dvec4(geometry.dims, 1);
  return to_voxels;
}

ChannelData make_channel_data(const Scene& scene, const TransferFunction& transfer_function,
                              const io::ImageGeometry& geometry, float edge) {
  const double inverse_interval =
      transfer_function.contour_interval > 0 ? 1 / transfer_function.contour_interval : 0;
  return {.to_texture = make_texture_transform(scene, geometry),
          .texels = {geometry.dims, 0},
          .cells = glm::vec4(0),
          .surface = {edge, to_extinction(transfer_function.iso_opacity),
                      (transfer_function.channel->max - transfer_function.channel->min) * inverse_interval,
                      std::fmod(transfer_function.channel->min * inverse_interval, 1)}};
}

/// Upper bound on the distance along any ray from the view plane to visible material.
double compute_depth_range_mm(const Scene& scene, const PassResources& resources) {
  double range = 0;
  for (const auto& density : resources.density_textures) {
    Scene box;
    box.fit_bounds(density->ranges.voxels);
    range = std::max(range, glm::distance(box.centre_mm, scene.centre_mm) + box.radius_mm);
  }
  return 2 * range;
}

bool has_tone_mapping(const v1::Tone& tone) {
  return tone.exposure() != 1 || tone.gamma() != 1 || tone.compression() != 0;
}

std::string make_for_each_macro(std::string_view name, std::size_t first, std::size_t end) {
  std::string text = std::format("#define {}(f)", name);
  for (std::size_t i = first; i < end; ++i) text += std::format(" f({});", i);
  return text + "\n";
}

/// Returns a macro `name`(i) that is true if channel i satisfies `predicate`.
template <class Predicate>
std::string make_property_macro(std::string_view name, const RenderPass& pass, Predicate predicate) {
  unsigned bits = 0;
  int channel = 0;
  for (const auto* transfer_functions : {&pass.density_channels, &pass.overlay_channels})
    for (const TransferFunction& transfer_function : *transfer_functions)
      bits |= static_cast<unsigned>(predicate(transfer_function)) << channel++;
  return std::format("#define {}(i) (({} >> (i) & 1) != 0)\n", name, bits);
}

}  // namespace

FrameData make_frame_data(const RenderPlan& plan, const RenderPass& pass, const PassResources& resources,
                          const RayGrid& rays) {
  const Scene& scene = plan.scene;
  const Camera& camera = plan.camera;
  const v1::View& view = plan.view;
  const v1::Lighting& lighting = view.lighting();
  const double unit_mm = scene.opacity_length_mm;
  const double step = plan.compute_step_mm(pass) / unit_mm;
  // Contour lines are about one pixel wide up to an image height of 700 pixels, and scale with the height
  // above that.
  const double line_width_mm = camera.extent.y * std::max(1.0 / plan.size.height, 1.0 / 700);
  FrameData data{
      .corner = {camera.get_ray_origin(rays.corner + rays.pitch / 2.0) / unit_mm, 0},
      .column_step = {camera.right * (rays.pitch.x * camera.extent.x / unit_mm), 0},
      .row_step = {camera.up * (-rays.pitch.y * camera.extent.y / unit_mm), 0},
      .strides = {plan.get_sampling().max_steps_per_stride,
                  pass.density_channels.front().gradient_opacity.evaluate(0),
                  plan.get_sampling().max_stride_absorption, 0},
      .forward = {camera.forward, camera.inverse_eye_distance * unit_mm},
      .light = {camera.get_light_direction(), line_width_mm / unit_mm},
      .context_model = {view.kappa_t(), view.kappa_s(), view.weight(), view.beta()},
      .phong = {lighting.ambient(), lighting.diffuse(), lighting.specular(), lighting.shininess()},
      .shading_options = {lighting.shading(), lighting.occlusion(), 0, plan.get_sampling().tap_tolerance},
      .march = {step, 0, scene.radius_mm / unit_mm, compute_depth_range_mm(scene, resources) / unit_mm},
      .tone = {view.tone().exposure(), 1 / view.tone().gamma(), view.tone().compression(), 0},
      .background = {plan.background, 1},
      .counts = {plan.planes.size(), 0, 0, 0},
      .to_occlusion = glm::mat4(1),
      .to_simulated =
          make_texture_transform(scene, pass.density_channels[pass.anatomy_channel_index].channel->geometry)};
  if (resources.occlusion) {
    data.to_occlusion = make_texture_transform(scene, resources.occlusion->geometry);
    data.shading_options.z = static_cast<float>(get_voxel_size_mm(resources.occlusion->geometry) / unit_mm);
  }
  for (std::size_t i = 0; i < plan.planes.size(); ++i)
    data.planes[i] = plan.planes[i] / glm::dvec4(1, 1, 1, unit_mm);
  const std::vector<float>& edges = resources.tables->edges;
  std::size_t channel_index = 0;
  for (; channel_index < pass.density_channels.size(); ++channel_index) {
    const CellRanges& ranges = resources.density_textures[channel_index]->ranges;
    data.channels[channel_index] =
        make_channel_data(scene, pass.density_channels[channel_index], ranges.voxels, edges[channel_index]);
    data.channels[channel_index].cells = {glm::vec3(ranges.voxels.dims) / static_cast<float>(ranges.side), 0};
    data.march.y =
        std::max(data.march.y, static_cast<float>(3 * get_voxel_size_mm(ranges.cells) / unit_mm + step));
  }
  for (std::size_t i = 0; i < pass.overlay_channels.size(); ++i, ++channel_index)
    data.channels[channel_index] =
        make_channel_data(scene, pass.overlay_channels[i],
                          resources.overlay_textures[i]->layout->layout.geometry, edges[channel_index]);
  return data;
}

int get_max_tap_count(const RenderPlan& plan, const RenderPass& pass) {
  return plan.is_solid(pass) ? 1 : plan.get_sampling().max_tap_count;
}

std::string make_cast_definitions(const RenderPlan& plan, const RenderPass& pass,
                                  std::optional<int> tapped_overlay_index) {
  const std::size_t density_count = pass.density_channels.size();
  const std::size_t channel_count = density_count + pass.overlay_channels.size();
  return std::format(
             "#define DENSITY_COUNT {}\n#define OVERLAY_COUNT {}\n#define ANATOMY_INDEX {}\n#define "
             "TAPPED_INDEX {}\n#define MAX_TAPS "
             "{}\n"
             "#define SOLID {}\n#define CONTEXT {}\n#define OVERLAY_HAS_OPACITY {}\n#define CUBIC_OVERLAY "
             "{:d}\n"
             "#define OCCLUDED {:d}\n#define TONE_MAPPED {:d}\n#define ADDITIVE {:d}\n#define FIRST_PASS "
             "{:d}\n"
             "#define LAST_PASS {:d}\n#define TISSUE_EDGE {}\n#define GRADIENT_FLOOR {}\n#define "
             "MAX_EXTINCTION {:.1f}\n",
             density_count, pass.overlay_channels.size(), pass.anatomy_channel_index,
             tapped_overlay_index ? static_cast<int>(density_count) + *tapped_overlay_index : -1,
             get_max_tap_count(plan, pass), plan.is_solid(pass), plan.view.kappa_t() > 0,
             pass.has_overlay_opacity(), plan.uses_cubic_overlay(pass), plan.has_occlusion(),
             has_tone_mapping(plan.view.tone()), plan.is_additive(), &pass == &plan.passes.front(),
             &pass == &plan.passes.back(), kTissueEdge, kGradientFloor, kMaxExtinction) +
         std::format("#define GROUP_SIZE 64\n#define STRIDES {}\n#define SURFACE_GRADIENT {}\n",
                     pass.allows_strides(), kSurfaceGradient) +
         make_for_each_macro("FOR_EACH_DENSITY", 0, density_count) +
         make_for_each_macro("FOR_EACH_OVERLAY", density_count, channel_count) +
         make_for_each_macro("FOR_EACH_CHANNEL", 0, channel_count) +
         make_property_macro("IS_SURFACE", pass,
                             [](const TransferFunction& transfer_function) {
                               return transfer_function.mode == RenderMode::kIsosurface;
                             }) +
         make_property_macro(
             "IS_LABELS", pass,
             [](const TransferFunction& transfer_function) { return transfer_function.is_labels(); }) +
         make_property_macro("HAS_OPACITY", pass,
                             [](const TransferFunction& transfer_function) {
                               return transfer_function.channel->is_overlay &&
                                      transfer_function.has_opacity();
                             }) +
         make_property_macro(
             "IS_CONFINED", pass,
             [&](const TransferFunction& transfer_function) { return pass.is_confined(transfer_function); }) +
         make_property_macro("HAS_ONE_COLOUR", pass,
                             [](const TransferFunction& transfer_function) {
                               return transfer_function.mode == RenderMode::kIsosurface ||
                                      transfer_function.colours.stops.size() == 1;
                             }) +
         make_property_macro("HAS_CONTOURS", pass,
                             [](const TransferFunction& transfer_function) {
                               return transfer_function.contour_interval > 0;
                             }) +
         make_property_macro("HAS_GRADIENT_CURVE", pass, [](const TransferFunction& transfer_function) {
           return !transfer_function.gradient_opacity.is_constant(1);
         });
}

std::string make_replay_definitions(const RenderPlan& plan, bool is_software) {
  return std::format(
      "#define DENSITY_COUNT 0\n#define OVERLAY_COUNT 1\n#define CUBIC_OVERLAY {:d}\n#define TONE_MAPPED "
      "{:d}\n#define GROUP_SIZE "
      "{}\n",
      plan.uses_cubic_overlay(plan.passes.front()), has_tone_mapping(plan.view.tone()), is_software ? 8 : 64);
}

std::vector<Tile> find_tiles(const RenderPlan& plan, const PassResources& resources, const RayGrid& rays,
                             bool include_empty_tiles) {
  constexpr float kFar = 1e9;
  const Camera& camera = plan.camera;
  const glm::ivec2 tile_counts =
      (glm::ivec2(rays.size.width, rays.size.height) + Tile::kSide - 1) / Tile::kSide;
  std::vector<glm::vec2> depths(static_cast<std::size_t>(tile_counts.x) * tile_counts.y, {kFar, -kFar});
  const glm::mat3 to_camera = glm::transpose(glm::dmat3(camera.right, -camera.up, camera.forward));
  const glm::vec3 centre = plan.scene.centre_mm;
  const glm::vec2 corner = to_camera * glm::vec3(camera.get_ray_origin(rays.corner));
  const glm::vec2 tiles_per_mm = 1.0 / (rays.pitch * camera.extent * static_cast<double>(Tile::kSide));
  const auto inverse_eye_distance = static_cast<float>(camera.inverse_eye_distance);
  for (const auto& skip : resources.skip_textures) {
    const float radius = skip->hull.radius_mm;
    for (const glm::vec3& point : skip->hull.centres_mm) {
      const glm::vec3 camera_position = to_camera * (point - centre);
      // Project the sphere onto the view plane, and scale its depths by the obliquity of the rays.
      const float distance = 1 + camera_position.z * inverse_eye_distance;
      const float nearest = std::max(distance - radius * inverse_eye_distance, 1e-3F);
      const glm::vec2 projected_centre = glm::vec2(camera_position) / std::max(distance, nearest);
      const auto compute_obliquity = [&](float offset) {
        return std::sqrt(1 + offset * offset * inverse_eye_distance * inverse_eye_distance);
      };
      const float offset = glm::length(projected_centre);
      const float projected_radius = radius * compute_obliquity(offset) / nearest;
      const float min_obliquity = compute_obliquity(std::max(offset - projected_radius, 0.0F));
      const float max_obliquity = compute_obliquity(offset + projected_radius);
      const glm::vec2 span(
          (camera_position.z - radius) * (camera_position.z < radius ? max_obliquity : min_obliquity),
          (camera_position.z + radius) * (camera_position.z > -radius ? max_obliquity : min_obliquity));
      const glm::ivec2 first = glm::clamp((projected_centre - projected_radius - corner) * tiles_per_mm,
                                          glm::vec2(0), glm::vec2(tile_counts));
      const glm::ivec2 end = glm::clamp((projected_centre + projected_radius - corner) * tiles_per_mm + 1.0F,
                                        glm::vec2(0), glm::vec2(tile_counts));
      for (int y = first.y; y < end.y; ++y) {
        glm::vec2* row = &depths[static_cast<std::size_t>(y) * tile_counts.x];
        for (int x = first.x; x < end.x; ++x)
          row[x] = {std::min(row[x].x, span.x), std::max(row[x].y, span.y)};
      }
    }
  }
  std::vector<Tile> tiles;
  const glm::vec2* depth = depths.data();
  for (int y = 0; y < tile_counts.y; ++y)
    for (int x = 0; x < tile_counts.x; ++x, ++depth)
      if (include_empty_tiles || depth->x < depth->y)
        tiles.push_back(
            {Tile::kSide * glm::ivec2(x, y), *depth / static_cast<float>(plan.scene.opacity_length_mm)});
  return tiles;
}

}  // namespace gheart::render::gl
