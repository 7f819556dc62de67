#pragma once

#include <glm/vec2.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gheart/v1/view.pb.h"
#include "server/io/video/rgb_image.hpp"
#include "server/render/scene/scene.hpp"

/// Resolves views against a scene. Thread-safe; does not require GL.
namespace gheart::render {

/// Validates `view` and fills unset fields from its preset. The result has every setting, and an entry for
/// every channel of `scene`. Throws InputError naming the field.
v1::View resolve_view(const v1::View& view, const Scene& scene);

/// Validates and completes one surface. `key` names it in errors.
v1::Surface resolve_surface(const v1::Surface& surface, const Scene& scene, const std::string& key);

/// Throws InputError, naming `key` and the available channels, unless `scene` has the channel `name`.
void require_channel(const Scene& scene, const std::string& name, const std::string& key);

/// Returns the channels that `view` would use if the scene had them all. Only these maps need to be loaded.
std::vector<std::string> list_required_channels(const v1::View& view);

/// Lists the scene's channels, its applicable presets, and the colour maps.
v1::SceneInfo describe_scene(const Scene& scene);

/// Projects a point to [0, 1]^2 from the top-left corner of the image; nullopt if it is behind the eye.
std::optional<glm::dvec2> project_point(const Scene& scene, const v1::View& view, io::Size size,
                                        glm::dvec3 position_mm);

/// Throws InputError for an unknown channel. Takes a few milliseconds.
v1::Histogram compute_histogram(const Scene& scene, std::string_view channel);

}  // namespace gheart::render
