#include "server/render/surface/mesher.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <format>

#include "server/render/surface/channel_sampling.hpp"
#include "server/render/volume/blur.hpp"
#include "server/render/volume/overlay_volume.hpp"

namespace gheart::render {
namespace {

/// Averages over finite voxels, and leaves the others unchanged.
void smooth_masked_field(std::vector<float>& field, const io::ImageGeometry& geometry, double sigma_mm) {
  if (sigma_mm == 0) return;
  const glm::dvec3 sigma = compute_smoothing_sigma(sigma_mm, geometry.get_spacing_mm());
  const auto has_value = [](float value) { return std::isfinite(value); };
  if (std::ranges::all_of(field, has_value)) return apply_gaussian_blur(field, geometry.dims, sigma);
  std::vector<float> values(field.size()), mask(field.size());
  for (std::size_t i = 0; i < field.size(); ++i) {
    mask[i] = has_value(field[i]);
    values[i] = has_value(field[i]) ? field[i] : 0;
  }
  apply_masked_blur(values, std::move(mask), geometry.dims, sigma);
  for (std::size_t i = 0; i < field.size(); ++i)
    if (has_value(field[i])) field[i] = values[i];
}

/// Dense grid on which an overlay channel is meshed, with the tissue fraction of each voxel.
struct TissueGrid : CacheEntry {
  TissueGrid(Channel anatomy, const Channel& overlay, double sigma_mm) : layout(overlay) {
    std::vector<float> anatomy_occupancy = *anatomy.values;
    smooth_masked_field(anatomy_occupancy, anatomy.geometry, sigma_mm);
    for (std::size_t i = 0; overlay.grid && anatomy.simulated_mask && i < anatomy_occupancy.size(); ++i)
      anatomy_occupancy[i] *= static_cast<float>((*anatomy.simulated_mask)[i]) / 255;
    if (overlay.grid) {
      anatomy.values = std::make_shared<const std::vector<float>>(std::move(anatomy_occupancy));
      std::vector<meshing::Float3> centres;
      for (const glm::uvec2 source : layout.sources) {
        const glm::vec3 position =
            layout.geometry.get_position_mm(layout.geometry.get_voxel_coordinates(source.x));
        centres.push_back({position.x, position.y, position.z});
      }
      const std::vector<float> fractions = sample_channel(anatomy, centres);
      occupancy.resize(layout.geometry.get_voxel_count());
      for (std::size_t i = 0; i < fractions.size(); ++i)
        occupancy[layout.sources[i].x] = std::isnan(fractions[i]) ? 0 : fractions[i];
    } else {
      occupancy = std::move(anatomy_occupancy);
    }
    bytes = 4 * std::ssize(occupancy) + 8 * std::ssize(layout.sources);
  }

  OverlayLayout layout;
  std::vector<float> occupancy;
};

/// A channel prepared for extraction at any isovalue. References the channel's values unless they need
/// modification.
struct MeshedField : CacheEntry {
  MeshedField(const Channel& channel, const v1::Surface& settings, std::shared_ptr<TissueGrid> tissue_grid,
              const MeshOptions& options)
      : tissue(std::move(tissue_grid)) {
    const io::ImageGeometry& geometry = tissue ? tissue->layout.geometry : channel.geometry;
    const bool is_labels = !channel.categories.empty();
    if (channel.grid) {
      owned_values.assign(geometry.get_voxel_count(), NAN);
      for (const glm::uvec2 source : tissue->layout.sources)
        owned_values[source.x] = (*channel.values)[source.y];
    } else if (tissue || is_labels || settings.smoothing_mm() > 0) {
      owned_values = *channel.values;
    }
    if (is_labels)
      for (float& label : owned_values) label = label == settings.iso_value();
    smooth_masked_field(owned_values, geometry, settings.smoothing_mm());
    meshing::Volume volume{.dims = {geometry.dims.x, geometry.dims.y, geometry.dims.z},
                           .values = owned_values.empty() ? *channel.values : owned_values};
    if (tissue) volume.occupancy = tissue->occupancy;
    for (std::size_t i = 0; i < volume.occupancy.size(); ++i)
      owned_values[i] = volume.occupancy[i] < 0.5F ? NAN : owned_values[i];
    for (int k = 0; k < 3; ++k) {
      volume.origin_mm[k] = geometry.origin_mm[k];
      for (int axis = 0; axis < 3; ++axis) volume.steps_mm[axis][k] = geometry.steps_mm[axis][k];
    }
    extractor.emplace(volume, options.device, options.thread_count);
    lifetime = std::chrono::seconds(channel.is_live || is_labels ? 3 : 60);
  }

  std::shared_ptr<TissueGrid> tissue;
  std::vector<float> owned_values;
  std::optional<meshing::IsosurfaceExtractor> extractor;
};

std::string format_empty_surface_error(const Channel& channel, const v1::Surface& settings,
                                       std::pair<float, float> range) {
  if (!channel.categories.empty())
    return std::format("no surface: '{}' has too little of label {:g}", channel.name, settings.iso_value());
  if (range.first > range.second) return std::format("no surface: '{}' has no values", channel.name);
  const std::string unit = channel.unit.empty() ? "" : " " + channel.unit;
  return std::format("no surface at {:g}{}: '{}' spans {:.4g} to {:.4g}{}", settings.iso_value(), unit,
                     channel.name, range.first, range.second, unit);
}

}  // namespace

meshing::Mesh extract_surface_mesh(const Scene& scene, const v1::Surface& settings, Cache& cache,
                                   const MeshOptions& options) {
  const Channel& channel = *scene.find_channel(settings.channel());
  const Channel* anatomy = scene.find_channel(kAnatomy);
  std::shared_ptr<TissueGrid> tissue;
  if (anatomy != nullptr &&
      (channel.grid || (channel.is_overlay && channel.geometry.dims == anatomy->geometry.dims))) {
    // A larger sigma would erode thin walls.
    const double sigma_mm =
        std::min(settings.smoothing_mm(), kWallSmoothingVoxels * get_voxel_size_mm(anatomy->geometry));
    tissue = cache.get<TissueGrid>(
        "tissue" + make_key(static_cast<const void*>(channel.grid.get()), sigma_mm), anatomy->values,
        [&] { return std::make_shared<TissueGrid>(*anatomy, channel, sigma_mm); });
  }
  const bool is_labels = !channel.categories.empty();
  const auto field = cache.get<MeshedField>(
      "field" + make_key(settings.smoothing_mm(), is_labels ? settings.iso_value() : 0,
                         tissue ? tissue->serial : 0),
      channel.values, [&] { return std::make_shared<MeshedField>(channel, settings, tissue, options); });
  const auto iso_value = static_cast<float>(std::clamp<double>(settings.iso_value(), -FLT_MAX, FLT_MAX));
  meshing::Mesh mesh =
      field->extractor->extract({is_labels ? 0.5F : iso_value, settings.below(), options.max_triangle_count});
  field->bytes = 4 * std::ssize(field->owned_values) + field->extractor->get_pyramid_bytes();
  if (mesh.triangles.empty())
    throw EmptySurfaceError(
        format_empty_surface_error(channel, settings, field->extractor->get_value_range()));
  return mesh;
}

}  // namespace gheart::render
