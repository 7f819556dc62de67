#pragma once

#include <memory>

#include "server/render/scene/scene.hpp"

namespace gheart::anatomy {
class Model;
}

namespace gheart::scenes {

/// Returns tubes along fibre streamlines seeded throughout the tissue; null if the model has no fibres.
std::shared_ptr<const render::Shape> trace_fibres(const anatomy::Model& model, const render::Scene& scene);

}  // namespace gheart::scenes
