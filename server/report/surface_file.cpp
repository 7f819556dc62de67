#include "server/report/surface_file.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "server/export/mesh_files.hpp"
#include "server/render/view/view.hpp"

namespace gheart::report {
namespace {

/// Applies viridis over the channel's window, or else over the range of `values`. Non-finite values are grey.
std::vector<std::array<float, 3>> compute_vertex_colours(const render::Channel& channel,
                                                         const std::vector<float>& values) {
  float low = INFINITY, high = -INFINITY;
  for (const float value : values)
    if (std::isfinite(value)) low = std::min(low, value), high = std::max(high, value);
  std::tie(low, high) = channel.window.value_or(std::pair(low, high));
  const render::ColourMap& map = render::get_colour_map("viridis");
  std::vector<std::array<float, 3>> colours;
  for (const float value : values) {
    const render::Colour colour = std::isfinite(value)
                                      ? map.sample(high > low ? (value - low) / (high - low) : 0.5F)
                                      : render::Colour(0.6F);
    colours.push_back({colour.r, colour.g, colour.b});
  }
  return colours;
}

}  // namespace

void write_surface(const std::filesystem::path& path, const meshing::Mesh& mesh,
                   const std::vector<VertexMap>& maps) {
  exporting::AttributedMesh attributed{mesh};
  for (const auto& [channel, sampling] : maps) {
    attributed.fields.push_back({channel.name, sampling.component_count,
                                 render::sample_channel(channel, mesh.positions_mm, sampling)});
    if (attributed.colours.empty() && sampling.component_count == 1)
      attributed.colours = compute_vertex_colours(channel, attributed.fields.back().values);
  }
  exporting::write_mesh(path, attributed);
}

void write_scene_surface(const std::filesystem::path& path, const render::Scene& scene,
                         const v1::Surface& settings, std::vector<std::string> channels,
                         const std::string& key, Device device) {
  // In a text format, this many triangles are about the download size limit.
  constexpr std::uint32_t kMaxTriangles = 5'000'000;
  const v1::Surface resolved = render::resolve_surface(settings, scene, key + ".surface");
  if (!resolved.colour_by().empty() && exporting::get_max_attribute_components(path) > 0)
    channels.insert(channels.begin(), resolved.colour_by());
  std::vector<VertexMap> maps;
  for (const std::string& name : channels) {
    render::require_channel(scene, name, key + ".values");
    if (std::ranges::none_of(maps, [&](const VertexMap& map) { return map.channel.name == name; }))
      maps.push_back({*scene.find_channel(name)});
  }
  render::Cache cache(0);
  write_surface(path,
                render::extract_surface_mesh(scene, resolved, cache,
                                             {.device = device, .max_triangle_count = kMaxTriangles}),
                maps);
}

std::string describe_surface(const meshing::Mesh& mesh) {
  const meshing::MeshSize size = meshing::measure_mesh(mesh);
  return std::format("{} triangles, enclosing {:.5g} ml with {:.5g} cm2", mesh.triangles.size(),
                     size.volume_mm3 / 1000, size.area_mm2 / 100);
}

}  // namespace gheart::report
