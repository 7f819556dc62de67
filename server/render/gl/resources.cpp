#include "server/render/gl/resources.hpp"

#include <algorithm>

#include "server/render/gl/cuda_buffer.hpp"
#include "server/render/volume/occlusion.hpp"

namespace gheart::render::gl {
namespace {

constexpr int kTableSize = 1024;
/// Lifetime of entries that are recreated on every change of a slider.
constexpr std::chrono::seconds kShortLifetime(20);

/// Appends the two table rows of a channel, and returns the normalised value at which visible material
/// starts.
float append_table_rows(const TransferFunction& transfer_function, std::vector<glm::vec4>& texels) {
  const auto to_fraction = [](int i) { return i / (kTableSize - 1.0); };
  for (int i = 0; i < kTableSize; ++i)
    texels.emplace_back(transfer_function.get_colour(transfer_function.denormalise_value(to_fraction(i))), 1);
  double integral = 0;
  double previous_extinction = 0;
  std::optional<double> edge;
  for (int i = 0; i < kTableSize; ++i) {
    const double extinction = to_extinction(
        transfer_function.opacity.evaluate(transfer_function.denormalise_value(to_fraction(i))));
    if (i > 0) integral += (previous_extinction + extinction) / 2 * to_fraction(1);
    if (!edge && extinction > 0) edge = i == 0 ? -1 : to_fraction(i - 1);
    texels.emplace_back(extinction, integral, transfer_function.gradient_opacity.evaluate(to_fraction(i)), 0);
    previous_extinction = extinction;
  }
  return static_cast<float>(transfer_function.mode == RenderMode::kIsosurface
                                ? transfer_function.normalise_value(transfer_function.iso_value)
                                : edge.value_or(kTissueEdge));
}

RowSink make_texture_sink(const Texture& texture) {
  return [&texture](glm::ivec3 first, glm::ivec3 size, const std::uint32_t* words) {
    texture.write(first, size, words);
  };
}

Texture make_empty_volume(TextureFormat format, glm::ivec3 size) {
  Texture texture(GL_TEXTURE_3D, format, size);
  texture.clear();
  return texture;
}

}  // namespace

ResourceManager::ResourceManager(Cache& cache, ProgramCache& programs, int cuda_device)
    : cache_(cache), programs_(programs), cuda_buffer_(std::make_unique<CudaBuffer>(cuda_device)) {}

ResourceManager::~ResourceManager() = default;

PassResources ResourceManager::get_pass_resources(const RenderPlan& plan, const RenderPass& pass) {
  PassResources resources;
  std::vector<const TransferFunction*> transfer_functions;
  for (const TransferFunction& transfer_function : pass.density_channels) {
    const bool include_tissue = &transfer_function == &pass.density_channels[pass.anatomy_channel_index] &&
                                pass.has_overlay_opacity();
    resources.density_textures.push_back(get_density_texture(transfer_function));
    resources.skip_textures.push_back(get_skip_texture(
        resources.density_textures.back(), compute_visibility(transfer_function, include_tissue)));
    transfer_functions.push_back(&transfer_function);
  }
  for (const TransferFunction& transfer_function : pass.overlay_channels) {
    resources.overlay_textures.push_back(get_overlay_texture(transfer_function));
    transfer_functions.push_back(&transfer_function);
  }
  resources.tables = get_tables(transfer_functions);
  if (plan.has_occlusion() && !pass.is_mip)
    resources.occlusion = get_occlusion_texture(plan, pass, resources);
  return resources;
}

std::shared_ptr<DensityTexture> ResourceManager::get_density_texture(
    const TransferFunction& transfer_function) {
  const Channel& channel = *transfer_function.channel;
  const std::string key =
      "body" + channel.name +
      make_key(transfer_function.smoothing_mm, transfer_function.equalise, channel.min, channel.max);
  return cache_.get<DensityTexture>(key, channel.values, [&] {
    DensityVolume volume = prepare_density_volume(transfer_function);
    auto created = std::make_shared<DensityTexture>();
    created->texture = Texture(GL_TEXTURE_3D, kRgba16, volume.ranges.voxels.dims, volume.texels.data());
    created->ranges = std::move(volume.ranges);
    if (channel.simulated_mask)
      created->simulated = Texture(GL_TEXTURE_3D, kR8, channel.geometry.dims, channel.simulated_mask->data());
    created->bytes = created->texture.get_byte_count() + created->simulated.get_byte_count() +
                     2 * created->ranges.cells.get_voxel_count();
    return created;
  });
}

std::shared_ptr<SkipTexture> ResourceManager::get_skip_texture(const std::shared_ptr<DensityTexture>& density,
                                                               const Visibility& visibility) {
  return cache_.get<SkipTexture>("skip" + visibility.to_string(), density, [&] {
    const std::vector<std::uint8_t> distances = compute_skip_distances(density->ranges, visibility);
    auto created = std::make_shared<SkipTexture>();
    created->texture = Texture(GL_TEXTURE_3D, kR8Integer, density->ranges.cells.dims, distances.data());
    created->hull = compute_hull(density->ranges, distances);
    created->bytes = created->texture.get_byte_count() +
                     static_cast<std::int64_t>(created->hull.centres_mm.size() * sizeof(glm::vec3));
    return created;
  });
}

std::shared_ptr<OverlayTexture> ResourceManager::get_overlay_texture(
    const TransferFunction& transfer_function) {
  const Channel& channel = *transfer_function.channel;
  const io::ImageGeometry& geometry = channel.geometry;
  const std::string geometry_key =
      channel.grid ? "" : make_key(geometry.dims, geometry.origin_mm, geometry.steps_mm);
  const auto layout = cache_.get<CachedOverlayLayout>("layout" + geometry_key, channel.grid, [&] {
    auto created = std::make_shared<CachedOverlayLayout>(channel);
    created->bytes = static_cast<std::int64_t>(created->layout.sources.size() * sizeof(glm::uvec2));
    return created;
  });
  const glm::ivec3 size = layout->layout.geometry.dims;
  auto overlay = cache_.get<OverlayTexture>(
      "paint" + channel.name + make_key(transfer_function.is_labels(), layout->serial), channel.grid, [&] {
        auto created = std::make_shared<OverlayTexture>();
        created->layout = layout;
        created->texture = make_empty_volume(transfer_function.is_labels() ? kRgba8 : kRg16, size);
        created->bytes = created->texture.get_byte_count();
        return created;
      });

  const std::string encoding = transfer_function.is_labels()
                                   ? transfer_function.fingerprint
                                   : make_key(transfer_function.smoothing_mm, channel.min, channel.max);
  if (overlay->values.lock() == channel.values && overlay->encoding == encoding) return overlay;
  // Smoothing runs on the host, so it requires the host copy of the values.
  if (channel.device_values != nullptr && transfer_function.smoothing_mm == 0 &&
      cuda_buffer_->is_available()) {
    scatter_slot_values(channel,
                        cuda_buffer_->copy_from_device(channel.device_values, channel.grid->get_slot_count()),
                        *overlay);
  } else {
    encode_overlay(transfer_function, layout->layout, make_texture_sink(overlay->texture));
  }
  if (transfer_function.is_labels() && transfer_function.has_opacity()) {
    overlay->label_extinction = make_empty_volume(kRg16, size);
    overlay->bytes = 2 * overlay->texture.get_byte_count();
    encode_label_extinction(transfer_function, layout->layout, make_texture_sink(overlay->label_extinction));
  }
  overlay->values = channel.values;
  overlay->encoding = encoding;
  overlay->version = cache_.allocate_serial();
  return overlay;
}

void ResourceManager::scatter_slot_values(const Channel& channel, const Buffer& slot_values,
                                          OverlayTexture& overlay) {
  CachedOverlayLayout& cached = *overlay.layout;
  if (!cached.sources) {
    cached.sources = std::make_unique<Buffer>();
    cached.sources->upload(cached.layout.sources);
    cached.bytes *= 2;
  }
  programs_.use_program("", {{GL_COMPUTE_SHADER, {"scatter.comp"}}});
  slot_values.bind(GL_SHADER_STORAGE_BUFFER, 2);
  cached.sources->bind(GL_SHADER_STORAGE_BUFFER, 3);
  overlay.texture.bind_image(4);
  glUniform2f(0, channel.min, 1 / (channel.max - channel.min));
  glDispatchCompute(4096, 1, 1);
  glMemoryBarrier(GL_TEXTURE_FETCH_BARRIER_BIT | GL_TEXTURE_UPDATE_BARRIER_BIT);
  overlay.values.reset();
  overlay.version = cache_.allocate_serial();
}

std::shared_ptr<TableTexture> ResourceManager::get_tables(
    const std::vector<const TransferFunction*>& transfer_functions) {
  std::string key = "tables";
  for (const TransferFunction* transfer_function : transfer_functions) key += transfer_function->fingerprint;
  return cache_.get<TableTexture>(key, nullptr, [&] {
    auto created = std::make_shared<TableTexture>();
    std::vector<glm::vec4> texels;
    for (const TransferFunction* transfer_function : transfer_functions)
      created->edges.push_back(append_table_rows(*transfer_function, texels));
    created->texture = Texture(GL_TEXTURE_1D_ARRAY, kRgbaFloat,
                               {kTableSize, 2 * transfer_functions.size(), 1}, texels.data());
    created->bytes = created->texture.get_byte_count();
    created->lifetime = kShortLifetime;
    return created;
  });
}

std::shared_ptr<OcclusionTexture> ResourceManager::get_occlusion_texture(const RenderPlan& plan,
                                                                         const RenderPass& pass,
                                                                         const PassResources& resources) {
  std::string key = "occlusion" + make_key(plan.scene.low_mm, plan.scene.high_mm);
  std::vector<std::pair<const TransferFunction*, const CellRanges*>> density_channels;
  for (std::size_t i = 0; i < pass.density_channels.size(); ++i) {
    key += make_key(resources.density_textures[i]->serial) + pass.density_channels[i].fingerprint;
    density_channels.emplace_back(&pass.density_channels[i], &resources.density_textures[i]->ranges);
  }
  for (const glm::dvec4& plane : plan.planes) key += make_key(plane);
  return cache_.get<OcclusionTexture>(key, resources.density_textures.front(), [&] {
    const OcclusionVolume volume = compute_ambient_occlusion(plan, density_channels);
    auto created = std::make_shared<OcclusionTexture>();
    created->texture = Texture(GL_TEXTURE_3D, kRgba16, volume.geometry.dims, volume.texels.data());
    created->geometry = volume.geometry;
    created->bytes = created->texture.get_byte_count();
    if (!plan.planes.empty()) created->lifetime = kShortLifetime;
    return created;
  });
}

std::shared_ptr<ShapeBuffers> ResourceManager::get_shape_buffers(const std::shared_ptr<const Shape>& shape) {
  return cache_.get<ShapeBuffers>("shape", shape, [&] {
    auto created = std::make_shared<ShapeBuffers>();
    created->vertices.upload(shape->vertices);
    created->triangles.upload(shape->triangles);
    created->bytes = static_cast<std::int64_t>(shape->vertices.size() * sizeof(Shape::Vertex) +
                                               shape->triangles.size() * sizeof(std::uint32_t));
    return created;
  });
}

}  // namespace gheart::render::gl
