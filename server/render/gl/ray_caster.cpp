#include "server/render/gl/ray_caster.hpp"

#include <glm/gtc/type_ptr.hpp>
#include <glm/packing.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>

namespace gheart::render::gl {
namespace {

// Binding points; these must match the layout qualifiers in the shaders.
constexpr int kSkipUnit = 9, kLabelUnit = 18, kTableUnit = 27, kShapeUnit = 28, kOcclusionUnit = 29,
              kSimulatedUnit = 30;
constexpr int kOutputImage = 0, kLayerImage = 1, kTapImage = 2, kFixedColourImage = 3;

const glm::vec4 kNoShape(0, 0, 0, 1e9);
constexpr std::size_t kMaxWorkGroupCount = 65535;

double get_monotonic_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void ensure_texture_size(Texture& texture, TextureFormat format, io::Size size) {
  const glm::ivec3 required_size(size.width, size.height, 1);
  if (texture.size() != required_size) texture = Texture(GL_TEXTURE_2D, format, required_size);
}

void clear_texture(const Texture& image, Colour colour) {
  const std::uint32_t texel = glm::packUnorm4x8(glm::vec4(colour, 1));
  image.clear(&texel);
}

std::string make_view_key(const RenderPlan& plan) {
  return plan.view.SerializeAsString() + make_key(plan.size);
}

std::int64_t compute_ray_cache_bytes(const RenderPlan& plan, io::Size rays) {
  const int bytes_per_ray =
      kRgbaHalf.bytes + kRgba8.bytes + get_max_tap_count(plan, plan.passes.front()) * kR32Integer.bytes;
  return std::int64_t{rays.width} * rays.height * bytes_per_ray;
}

/// Removes the tiles in which no ray's first tap has a weight or a successor; see taps.glsl.
void remove_untapped_tiles(std::vector<Tile>& tiles, const Texture& taps) {
  const glm::ivec2 size = taps.size();
  std::vector<std::uint32_t> first_taps(static_cast<std::size_t>(size.x) * size.y);
  glGetTextureSubImage(taps.get_handle(), 0, 0, 0, 0, size.x, size.y, 1, GL_RED_INTEGER, GL_UNSIGNED_INT,
                       static_cast<GLsizei>(first_taps.size() * sizeof(first_taps[0])), first_taps.data());
  std::erase_if(tiles, [&](const Tile& tile) {
    const glm::ivec2 end = glm::min(tile.corner + Tile::kSide, size);
    std::uint32_t combined_bits = 0;
    for (std::ptrdiff_t y = tile.corner.y; y < end.y; ++y)
      for (int x = tile.corner.x; x < end.x; ++x) combined_bits |= first_taps[y * size.x + x];
    return (combined_bits & 0xffff) == 0;
  });
}

}  // namespace

struct RayCaster::RaySampleCache : CacheEntry {
  Texture taps;
  Texture fixed_colours;
  /// Tiles that depend on the live overlay channel. All others keep their pixels from `initial_image`.
  std::vector<Tile> tiles;
  Texture initial_image;
  /// Serialisation of every input of the ray cast.
  std::string input_key;
};

RayCaster::RayCaster(const RendererOptions& options, bool software)
    : is_software_(software),
      view_budget_bytes_(std::min(options.view_cache_bytes, options.cache_bytes)),
      cache_(options.cache_bytes),
      resources_(cache_, programs_, options.cuda_device),
      empty_shape_texture_(GL_TEXTURE_2D, kRgbaFloat, {1, 1, 1}, &kNoShape) {
  pick_buffer_.upload(nullptr, sizeof(glm::vec2));
}

RayCaster::Job RayCaster::prepare_job(const RenderPlan& plan) {
  Job job{plan};
  for (const RenderPass& pass : plan.passes) job.passes.push_back(resources_.get_pass_resources(plan, pass));
  for (const auto& shape : plan.shapes) job.shapes.push_back(resources_.get_shape_buffers(shape));
  cache_.trim();
  return job;
}

void RayCaster::update_ray_cache(Job& job, io::Size ray_grid_size) {
  constexpr std::size_t kViewHistoryLength = 64;
  const std::size_t view_hash = std::hash<std::string>()(make_view_key(job.plan));
  const bool is_stationary = std::erase(recent_view_hashes_, view_hash) > 0;
  recent_view_hashes_.push_back(view_hash);
  if (recent_view_hashes_.size() > kViewHistoryLength) recent_view_hashes_.pop_front();
  const std::optional<int> overlay_index = job.plan.find_tappable_overlay();
  const bool is_draft = job.plan.quality.level == QualityLevel::kDraft;
  job.statistics.is_replayable =
      overlay_index &&
      compute_ray_cache_bytes(job.plan, is_draft ? job.plan.size : ray_grid_size) <= view_budget_bytes_;
  if (job.statistics.is_replayable && is_stationary && !is_draft) job.tapped_overlay_index = overlay_index;
}

const std::uint8_t* RayCaster::draw(Job& job, const RayGrid& rays) {
  const double start = get_monotonic_seconds();
  setup_seconds_ = 0;
  ensure_texture_size(image_, kRgba8, rays.size);
  if (!(job.tapped_overlay_index ? record_and_replay(job, rays) : cast_rays(job, rays))) return nullptr;
  pixels_.resize(image_.get_byte_count());
  glGetTextureImage(image_.get_handle(), 0, GL_RGBA, GL_UNSIGNED_BYTE, static_cast<GLsizei>(pixels_.size()),
                    pixels_.data());
  check_gl_errors();
  job.statistics.seconds += get_monotonic_seconds() - start - setup_seconds_;
  return pixels_.data();
}

std::optional<double> RayCaster::pick_depth_mm(Job& job, const RayGrid& rays) {
  constexpr float kMinContribution = 1e-3F;
  std::optional<double> depth;
  if (image_.get_handle() == 0) ensure_texture_size(image_, kRgba8, rays.size);
  // Upper layers occlude lower ones, so the last pass with a visible sample determines the depth.
  for (std::size_t pass_index = 0; pass_index < job.passes.size(); ++pass_index) {
    FrameData data = make_frame_data(job.plan, job.plan.passes[pass_index], job.passes[pass_index], rays);
    data.counts.z = 1;
    if (pass_index == 0) draw_shapes(job, data, rays.size);
    cast_pass(job, pass_index, data, {{{0, 0}, {-kNoShape.w, kNoShape.w}}});
    glm::vec2 picked;
    glGetNamedBufferSubData(pick_buffer_.get_handle(), 0, sizeof(picked), &picked);
    if (picked.y > kMinContribution) depth = picked.x * job.plan.scene.opacity_length_mm;
  }
  check_gl_errors();
  return depth;
}

bool RayCaster::cast_rays(Job& job, const RayGrid& rays) {
  const RenderPlan& plan = job.plan;
  clear_texture(image_, plan.background);
  if (plan.passes.size() > 1) ensure_texture_size(layer_texture_, kRgbaHalf, rays.size);
  for (std::size_t pass_index = 0; pass_index < job.passes.size(); ++pass_index) {
    const FrameData data = make_frame_data(plan, plan.passes[pass_index], job.passes[pass_index], rays);
    if (pass_index == 0) draw_shapes(job, data, rays.size);
    const bool needs_all_tiles = plan.passes.size() > 1 || !job.shapes.empty();
    if (!cast_pass(job, pass_index, data, find_tiles(plan, job.passes[pass_index], rays, needs_all_tiles)))
      return false;
  }
  return true;
}

bool RayCaster::cast_pass(Job& job, std::size_t pass_index, const FrameData& data,
                          const std::vector<Tile>& tiles) {
  const RenderPass& pass = job.plan.passes[pass_index];
  const PassResources& resources = job.passes[pass_index];
  const bool is_newly_compiled =
      programs_.use_program(make_cast_definitions(job.plan, pass, job.tapped_overlay_index),
                            {{GL_COMPUTE_SHADER,
                              {"common.glsl", "sampling.glsl", "marching.glsl", "taps.glsl",
                               pass.is_mip ? "mip.comp" : "cast.comp"}}});
  int unit = 0;
  for (; unit < static_cast<int>(resources.density_textures.size()); ++unit) {
    resources.density_textures[unit]->texture.bind(unit);
    resources.skip_textures[unit]->texture.bind(kSkipUnit + unit);
  }
  for (const auto& overlay : resources.overlay_textures) {
    overlay->label_extinction.bind(kLabelUnit + unit);
    overlay->texture.bind(unit++);
  }
  resources.tables->texture.bind(kTableUnit);
  resources.density_textures[pass.anatomy_channel_index]->simulated.bind(kSimulatedUnit);
  if (resources.occlusion) resources.occlusion->texture.bind(kOcclusionUnit);
  if (layer_texture_.get_handle() != 0) layer_texture_.bind_image(kLayerImage);
  pick_buffer_.bind(GL_SHADER_STORAGE_BUFFER, 1);
  return dispatch_tiles(job, data, tiles, is_newly_compiled);
}

bool RayCaster::record_and_replay(Job& job, const RayGrid& rays) {
  const RenderPlan& plan = job.plan;
  const RenderPass& pass = plan.passes.front();
  const PassResources& resources = job.passes.front();
  const auto ray_cache = cache_.get<RaySampleCache>(
      "rays" + make_view_key(plan) + make_key(rays), resources.density_textures.front(), [&] {
        auto created = std::make_shared<RaySampleCache>();
        created->taps = Texture(GL_TEXTURE_2D_ARRAY, kR32Integer,
                                {rays.size.width, rays.size.height, get_max_tap_count(plan, pass)});
        ensure_texture_size(created->fixed_colours, kRgbaHalf, rays.size);
        ensure_texture_size(created->initial_image, kRgba8, rays.size);
        created->bytes = compute_ray_cache_bytes(plan, rays.size);
        created->lifetime = std::chrono::seconds(10);
        return created;
      });
  cache_.trim();
  ray_cache->taps.bind_image(kTapImage);
  ray_cache->fixed_colours.bind_image(kFixedColourImage);

  FrameData data = make_frame_data(plan, pass, resources, rays);
  std::string input_key = make_key(data);
  for (const auto& density : resources.density_textures) input_key += make_key(density->serial);
  for (const auto& shape : job.shapes) input_key += make_key(shape->serial);
  const OverlayTexture& live_overlay = *resources.overlay_textures[*job.tapped_overlay_index];
  for (const auto& overlay : resources.overlay_textures)
    input_key += make_key(overlay.get() == &live_overlay ? live_overlay.serial : overlay->version);
  job.statistics.was_replayed = ray_cache->input_key == input_key;
  if (job.statistics.was_replayed) {
    image_.copy_from(ray_cache->initial_image);
  } else {
    ray_cache->input_key.clear();
    clear_texture(image_, plan.background);
    ray_cache->tiles = find_tiles(plan, resources, rays, !job.shapes.empty());
    draw_shapes(job, data, rays.size);
    if (!cast_pass(job, 0, data, ray_cache->tiles)) return false;
  }

  const bool is_newly_compiled = programs_.use_program(
      make_replay_definitions(plan, is_software_),
      {{GL_COMPUTE_SHADER, {"common.glsl", "sampling.glsl", "taps.glsl", "replay.comp"}}});
  data.channels[0] = data.channels[pass.density_channels.size() + *job.tapped_overlay_index];
  live_overlay.texture.bind(0);
  resources_.get_tables({&pass.overlay_channels[*job.tapped_overlay_index]})->texture.bind(kTableUnit);
  if (!dispatch_tiles(job, data, ray_cache->tiles, is_newly_compiled)) return false;
  if (job.statistics.was_replayed) return true;
  ray_cache->initial_image.copy_from(image_);
  remove_untapped_tiles(ray_cache->tiles, ray_cache->taps);
  ray_cache->input_key = input_key;
  return true;
}

void RayCaster::draw_shapes(const Job& job, const FrameData& data, io::Size size) {
  empty_shape_texture_.bind(kShapeUnit);
  if (job.shapes.empty()) return;
  ensure_texture_size(shape_texture_, kRgbaFloat, size);
  ensure_texture_size(shape_depths_, kDepth, size);
  GLuint name = 0;
  glCreateFramebuffers(1, &name);
  const GlHandle framebuffer(name, glDeleteFramebuffers);
  glNamedFramebufferTexture(framebuffer, GL_COLOR_ATTACHMENT0, shape_texture_.get_handle(), 0);
  glNamedFramebufferTexture(framebuffer, GL_DEPTH_ATTACHMENT, shape_depths_.get_handle(), 0);
  glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
  glViewport(0, 0, size.width, size.height);
  const float far_depth = 1;
  glClearBufferfv(GL_COLOR, 0, glm::value_ptr(kNoShape));
  glClearBufferfv(GL_DEPTH, 0, &far_depth);
  glEnable(GL_DEPTH_TEST);

  glCreateVertexArrays(1, &name);
  const GlHandle vertex_array(name, glDeleteVertexArrays);
  for (GLuint attribute = 0; attribute < 3; ++attribute) {
    glEnableVertexArrayAttrib(vertex_array, attribute);
    glVertexArrayAttribFormat(vertex_array, attribute, 3, GL_FLOAT, GL_FALSE, attribute * sizeof(glm::vec3));
    glVertexArrayAttribBinding(vertex_array, attribute, 0);
  }
  glBindVertexArray(vertex_array);
  programs_.use_program("#define TONE_MAPPED 0\n", {{GL_VERTEX_SHADER, {"common.glsl", "shape.vert"}},
                                                    {GL_FRAGMENT_SHADER, {"common.glsl", "shape.frag"}}});
  upload_frame_data(data);
  const Scene& scene = job.plan.scene;
  glUniform4fv(0, 1, glm::value_ptr(glm::vec4(scene.centre_mm, 1 / scene.opacity_length_mm)));
  glUniform2f(1, static_cast<float>(size.width), static_cast<float>(size.height));
  for (std::size_t i = 0; i < job.shapes.size(); ++i) {
    const Shape& shape = *job.plan.shapes[i];
    glUniform1i(2, shape.kind != ShapeKind::kElectrode);
    glVertexArrayVertexBuffer(vertex_array, 0, job.shapes[i]->vertices.get_handle(), 0,
                              sizeof(Shape::Vertex));
    glVertexArrayElementBuffer(vertex_array, job.shapes[i]->triangles.get_handle());
    glDrawElements(GL_TRIANGLES, static_cast<GLsizei>(shape.triangles.size()), GL_UNSIGNED_INT, nullptr);
  }
  // Mesa does not synchronise compute shaders with its rasteriser.
  glFinish();
  shape_texture_.bind(kShapeUnit);
}

bool RayCaster::dispatch_tiles(Job& job, FrameData data, const std::vector<Tile>& tiles,
                               bool is_newly_compiled) {
  image_.bind_image(kOutputImage);
  const auto launch_tiles = [&](std::size_t first, std::size_t count) {
    data.counts.y = static_cast<int>(first);
    upload_frame_data(data);
    tile_buffer_.bind(GL_SHADER_STORAGE_BUFFER, 0);
    glDispatchCompute(static_cast<GLuint>(count), 1, 1);
  };
  if (is_newly_compiled) {
    // llvmpipe compiles at the first launch; run a dummy tile so that this is excluded from the render time.
    const Tile offscreen_tile{glm::ivec2(1 << 20), {1, -1}};
    tile_buffer_.upload(&offscreen_tile, sizeof(offscreen_tile));
    const double start = get_monotonic_seconds();
    launch_tiles(0, 1);
    glFinish();
    setup_seconds_ += get_monotonic_seconds() - start;
  }
  if (!tiles.empty()) tile_buffer_.upload(tiles);
  constexpr double kCancellationPollSeconds = 0.025;
  std::size_t count = job.is_cancelled ? 64 : kMaxWorkGroupCount;
  for (std::size_t first = 0; first < tiles.size();) {
    if (job.is_cancelled && job.is_cancelled()) return false;
    const double start = get_monotonic_seconds();
    count = std::min(count, tiles.size() - first);
    launch_tiles(first, count);
    first += count;
    if (!job.is_cancelled) continue;
    glFinish();
    const double growth = std::min(kCancellationPollSeconds / (get_monotonic_seconds() - start + 1e-6), 4.0);
    count = std::clamp<std::size_t>(std::lround(growth * static_cast<double>(count)), 16, kMaxWorkGroupCount);
  }
  glMemoryBarrier(GL_ALL_BARRIER_BITS);
  return true;
}

void RayCaster::upload_frame_data(const FrameData& data) {
  frame_buffer_.upload(&data, sizeof(data));
  frame_buffer_.bind(GL_UNIFORM_BUFFER, 0);
}

}  // namespace gheart::render::gl
