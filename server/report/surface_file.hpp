#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "server/render/surface/channel_sampling.hpp"
#include "server/render/surface/mesher.hpp"

namespace gheart::report {

/// A channel to store at a mesh's vertices, under its name.
struct VertexMap {
  render::Channel channel;
  render::SamplingOptions sampling;
};

/// Writes `mesh` in the format selected by the extension of `path`. The first scalar map also sets the vertex
/// colours.
void write_surface(const std::filesystem::path& path, const meshing::Mesh& mesh,
                   const std::vector<VertexMap>& maps);

/// Extracts and writes the surface that a client requests, with `channels` as vertex attributes. Errors name
/// settings under `key`.
void write_scene_surface(const std::filesystem::path& path, const render::Scene& scene,
                         const v1::Surface& settings, std::vector<std::string> channels,
                         const std::string& key, Device device);

/// Returns text such as "1200 triangles, enclosing 31.4 ml with 52.1 cm2".
std::string describe_surface(const meshing::Mesh& mesh);

}  // namespace gheart::report
