#include "server/render/surface/surface_shapes.hpp"

#include <glm/gtc/type_ptr.hpp>

#include <cmath>

#include "server/render/surface/channel_sampling.hpp"
#include "server/render/surface/mesher.hpp"

namespace gheart::render {
namespace {

/// At this limit the vertices take 144 MB, both on the host and in GL.
constexpr std::uint32_t kMaxDrawnTriangles = 8'000'000;

struct SurfaceShape : CacheEntry {
  /// Null if `caption` is set.
  std::shared_ptr<const Shape> shape;
  std::string caption;
  /// Values of the channel that coloured the shape.
  std::weak_ptr<const void> overlay_values;
};

std::shared_ptr<const Shape> make_surface_shape(const meshing::Mesh& mesh, Colour default_colour,
                                                const TransferFunction* overlay) {
  const std::vector<float> values =
      overlay != nullptr ? sample_channel(*overlay->channel, mesh.positions_mm) : std::vector<float>();
  auto shape = std::make_shared<Shape>(Shape{ShapeKind::kMesh});
  shape->vertices.reserve(mesh.positions_mm.size());
  for (std::size_t i = 0; i < mesh.positions_mm.size(); ++i)
    shape->vertices.push_back(
        {glm::make_vec3(mesh.positions_mm[i].data()), glm::make_vec3(mesh.normals[i].data()),
         overlay != nullptr && std::isfinite(values[i]) ? overlay->get_colour(values[i]) : default_colour});
  const auto* indices = reinterpret_cast<const std::uint32_t*>(mesh.triangles.data());
  shape->triangles.assign(indices, indices + 3 * mesh.triangles.size());
  return shape;
}

void rebuild_surface_shape(SurfaceShape& cached, const Scene& scene, const v1::Surface& settings,
                           const TransferFunction* overlay, Cache& cache, Device device) {
  try {
    cached.shape =
        make_surface_shape(extract_surface_mesh(scene, settings, cache,
                                                {.device = device, .max_triangle_count = kMaxDrawnTriangles}),
                           parse_colour(settings.colour(), "colour"), overlay);
    cached.bytes = std::ssize(cached.shape->vertices) * std::int64_t{sizeof(Shape::Vertex)} +
                   4 * std::ssize(cached.shape->triangles);
  } catch (const EmptySurfaceError& error) {
    cached.caption = error.what();
  } catch (const meshing::TriangleLimitError&) {
    cached.caption = "too many triangles to draw: smooth the surface";
  }
  if (overlay != nullptr) cached.overlay_values = overlay->channel->values;
  // Short lifetime, because every change of a slider creates a new entry.
  cached.lifetime = std::chrono::seconds(3);
}

}  // namespace

void add_surfaces(RenderPlan& plan, Cache& cache, Device device) {
  for (const v1::Surface& settings : plan.view.surfaces()) {
    const TransferFunction* overlay =
        settings.colour_by().empty()
            ? nullptr
            : &plan.surface_overlays.emplace_back(plan.make_transfer_function(settings.colour_by()));
    const auto cached = cache.get<SurfaceShape>(
        "surface" + settings.SerializeAsString() + (overlay != nullptr ? overlay->fingerprint : ""),
        plan.scene.find_channel(settings.channel())->values, [&] {
          auto created = std::make_shared<SurfaceShape>();
          rebuild_surface_shape(*created, plan.scene, settings, overlay, cache, device);
          return created;
        });
    if (overlay != nullptr && cached->overlay_values.lock() != overlay->channel->values)
      rebuild_surface_shape(*cached, plan.scene, settings, overlay, cache, device);
    if (cached->shape)
      plan.shapes.push_back(cached->shape);
    else
      plan.captions.push_back(cached->caption);
  }
}

}  // namespace gheart::render
