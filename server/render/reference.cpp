#include "server/render/reference.hpp"

#include <glm/packing.hpp>

#include <algorithm>
#include <cmath>

#include "server/render/volume/density_volume.hpp"
#include "server/render/volume/overlay_volume.hpp"

namespace gheart::render {
namespace {

struct ReferenceVolume {
  explicit ReferenceVolume(const io::ImageGeometry& grid)
      : geometry(grid),
        to_voxels(glm::inverse(grid.steps_mm)),
        texels(grid.get_voxel_count(), glm::vec4(0)) {}

  glm::dvec3 to_voxel_coordinates(glm::dvec3 position_mm) const {
    return to_voxels * (position_mm - geometry.origin_mm);
  }
  bool contains(glm::dvec3 position_mm) const {
    return geometry.contains(glm::floor(to_voxel_coordinates(position_mm) + 0.5));
  }

  /// Interpolates trilinearly, or with a cubic B-spline if `use_cubic`.
  glm::dvec4 sample(glm::dvec3 position_mm, bool use_cubic = false) const {
    const auto evaluate_kernel = [use_cubic](double x) {
      return !use_cubic ? 1 - x : x < 1 ? 2.0 / 3 - x * x * (1 - x / 2) : (2 - x) * (2 - x) * (2 - x) / 6;
    };
    const glm::dvec3 coordinates = to_voxel_coordinates(position_mm);
    const glm::ivec3 first = glm::ivec3(glm::floor(coordinates)) - (use_cubic ? 1 : 0);
    const int side = use_cubic ? 4 : 2;
    glm::dvec4 sum(0);
    for (int i = 0; i < side * side * side; ++i) {
      const glm::ivec3 voxel = first + glm::ivec3(i % side, i / side % side, i / side / side);
      const glm::dvec3 distance = glm::abs(coordinates - glm::dvec3(voxel));
      sum +=
          evaluate_kernel(distance.x) * evaluate_kernel(distance.y) * evaluate_kernel(distance.z) *
          glm::dvec4(texels[geometry.get_linear_index(glm::clamp(voxel, glm::ivec3(0), geometry.dims - 1))]);
    }
    return sum;
  }

  io::ImageGeometry geometry;
  glm::dmat3 to_voxels;
  std::vector<glm::vec4> texels;
};

/// Texels hold the gradient in xyz and the value in w.
ReferenceVolume make_reference_density(const TransferFunction& transfer_function) {
  const DensityVolume density = prepare_density_volume(transfer_function);
  ReferenceVolume volume(density.ranges.voxels);
  for (std::size_t i = 0; i < volume.texels.size(); ++i) {
    const std::uint16_t* texel = &density.texels[4 * i];
    volume.texels[i] = {(glm::vec3(texel[0], texel[1], texel[2]) - 32768.0F) / 32767.0F,
                        transfer_function.denormalise_value(texel[3] / 65535.0)};
  }
  return volume;
}

/// Texels hold value x mask in x (for labels, colour x mask in xyz) and the mask in w.
ReferenceVolume make_reference_overlay(const TransferFunction& transfer_function) {
  const OverlayLayout layout(*transfer_function.channel);
  ReferenceVolume volume(layout.geometry);
  encode_overlay(
      transfer_function, layout, [&](glm::ivec3 first, glm::ivec3 size, const std::uint32_t* words) {
        std::transform(words, words + std::ptrdiff_t{size.x} * size.y,
                       &volume.texels[volume.geometry.get_linear_index(first)], [&](std::uint32_t word) {
                         const glm::vec2 pair = glm::unpackUnorm2x16(word);
                         return transfer_function.is_labels()
                                    ? glm::unpackUnorm4x8(word)
                                    : pair.y *
                                          glm::vec4(transfer_function.denormalise_value(pair.x), 0, 0, 1);
                       });
      });
  return volume;
}

double to_coverage(double mask) { return std::clamp(2 * mask - 0.5, 0.0, 1.0); }

class ReferenceRayCaster {
 public:
  explicit ReferenceRayCaster(const RenderPlan& plan)
      : plan_(plan), pass_(plan.passes.front()), view_(plan.view) {
    for (const TransferFunction& transfer_function : pass_.density_channels) {
      density_volumes_.push_back(make_reference_density(transfer_function));
      step_mm_ = std::min(step_mm_, get_voxel_size_mm(transfer_function.channel->geometry) / 10);
    }
    for (const TransferFunction& transfer_function : pass_.overlay_channels)
      overlay_volumes_.push_back(make_reference_overlay(transfer_function));
    const Channel& anatomy_channel = *pass_.density_channels[pass_.anatomy_channel_index].channel;
    if (!anatomy_channel.simulated_mask) return;
    simulated_.emplace(anatomy_channel.geometry);
    std::ranges::transform(*anatomy_channel.simulated_mask, simulated_->texels.begin(),
                           [](float level) { return glm::vec4(level / 255); });
  }

  glm::dvec3 cast_ray(glm::dvec2 image_position) {
    const glm::dvec3 origin = plan_.camera.get_ray_origin(image_position);
    direction_ = plan_.camera.get_ray_direction(origin);
    sum_ = glm::dvec4(0);
    previous_values_.assign(density_volumes_.size() + overlay_volumes_.size(), NAN);
    entry_normal_ = -direction_;
    double near = -1.8 * plan_.scene.radius_mm;
    double far = -near;
    for (const glm::dvec4& plane : plan_.planes) {
      const double rate = glm::dot(glm::dvec3(plane), direction_);
      const double crossing = (plane.w - glm::dot(glm::dvec3(plane), origin)) / rate;
      if (!std::signbit(rate)) far = std::min(far, crossing);
      if (!std::signbit(rate) || crossing < near) continue;
      near = crossing;
      entry_normal_ = plane;
    }
    for (double t = near; t < far; t += step_mm_) {
      depth_ = std::clamp(0.5 + t / (2 * plan_.scene.radius_mm), 0.0, 1.0);
      for (std::size_t i = 0; i < density_volumes_.size(); ++i)
        sample_density(i, plan_.scene.centre_mm + origin + t * direction_);
    }
    return glm::dvec3(sum_) + (1 - sum_.a) * glm::dvec3(plan_.background);
  }

 private:
  struct Shading {
    double blinn_phong, gain, highlight;
  };

  Shading compute_shading(glm::dvec3 normal) const {
    const v1::Lighting& lighting = view_.lighting();
    const double n_dot_l = glm::dot(normal, plan_.camera.get_light_direction());
    const double specular =
        lighting.specular() *
        std::pow(
            std::max(glm::dot(normal, glm::normalize(plan_.camera.get_light_direction() - direction_)), 0.0),
            lighting.shininess());
    const double sheen = lighting.specular() / 2 * std::pow(1 - std::abs(glm::dot(normal, direction_)), 3);
    return {lighting.ambient() + lighting.diffuse() * std::max(n_dot_l, 0.0) + specular,
            glm::mix(1.0, lighting.ambient() + lighting.diffuse() * std::pow((1 + n_dot_l) / 2, 2),
                     lighting.shading()),
            lighting.shading() * (specular + sheen)};
  }

  void composite_sample(double alpha, glm::dvec3 colour, const Shading& shading) {
    sum_ += (1 - sum_.a) * alpha * glm::dvec4(shading.gain * colour + shading.highlight, 1);
  }

  /// Converts the opacity of one opacity length to that of one step.
  double compute_step_opacity(double opacity) const {
    return 1 - std::exp(-to_extinction(opacity) * step_mm_ / plan_.scene.opacity_length_mm);
  }

  void sample_density(std::size_t i, glm::dvec3 position) {
    if (!density_volumes_[i].contains(position)) return;
    const TransferFunction& transfer_function = pass_.density_channels[i];
    const glm::dvec4 texel = density_volumes_[i].sample(position);
    const double previous_value = std::exchange(previous_values_[i], texel.w);
    const bool is_surface = transfer_function.mode == RenderMode::kIsosurface;
    const bool has_crossed =
        (previous_value >= transfer_function.iso_value) != (texel.w >= transfer_function.iso_value);
    const double opacity = !is_surface   ? transfer_function.opacity.evaluate(texel.w)
                           : has_crossed ? transfer_function.iso_opacity
                                         : 0;
    const bool is_anatomy_channel = static_cast<int>(i) == pass_.anatomy_channel_index;
    if (opacity == 0 && !(is_anatomy_channel && pass_.has_overlay_opacity())) return;

    const glm::dvec3 gradient = density_volumes_[i].sample(position, plan_.uses_cubic_overlay(pass_));
    const double side = is_surface ? texel.w - previous_value : glm::dot(gradient, direction_);
    const Shading shading = compute_shading(
        is_surface && std::isnan(previous_value)
            ? entry_normal_
            : glm::normalize((side > 0 ? -gradient : gradient) - kGradientFloor * direction_));
    const double g = glm::length(gradient);
    const double exponent =
        std::pow(view_.kappa_t() * shading.blinn_phong * (1 - depth_) * (1 - sum_.a), view_.kappa_s());
    const double m =
        view_.kappa_t() == 0
            ? 1
            : std::pow(is_surface ? kSurfaceGradient : std::clamp(g, kGradientFloor, 1.0), exponent);
    const double alpha = opacity * transfer_function.gradient_opacity.evaluate(g) * m;

    const glm::dvec3 anatomy =
        glm::dvec3(transfer_function.get_colour(is_surface ? transfer_function.iso_value : texel.w)) +
        view_.weight() * shading.blinn_phong;
    glm::dvec3 colour = anatomy;
    for (std::size_t k = 0; is_anatomy_channel && k < overlay_volumes_.size(); ++k)
      colour = fuse_overlay(k, position, anatomy, colour, texel.w > kTissueEdge, shading);
    composite_sample(is_surface ? alpha : compute_step_opacity(alpha), colour, shading);
  }

  /// Blends overlay `k` over `colour`, and composites the overlay's own opacity.
  glm::dvec3 fuse_overlay(std::size_t k, glm::dvec3 position, glm::dvec3 anatomy, glm::dvec3 colour,
                          bool in_tissue, const Shading& shading) {
    const TransferFunction& transfer_function = pass_.overlay_channels[k];
    const glm::dvec4 texel = overlay_volumes_[k].sample(position, plan_.uses_cubic_overlay(pass_));
    const double coverage =
        to_coverage(texel.w) *
        (pass_.is_confined(transfer_function) ? to_coverage(simulated_->sample(position).x) : 1);
    const double value = coverage > 0 ? texel.x / texel.w : NAN;
    const double previous_value = std::exchange(previous_values_[density_volumes_.size() + k], value);
    if (coverage == 0) return colour;
    const double beta = view_.beta();
    const glm::dvec3 fused =
        beta * anatomy + (1 - beta) * (transfer_function.is_labels()
                                           ? glm::dvec3(texel) / texel.w
                                           : glm::dvec3(transfer_function.get_colour(value)));
    if (in_tissue && transfer_function.mode == RenderMode::kVolume && !transfer_function.is_labels())
      composite_sample(1 - std::pow(1 - compute_step_opacity(transfer_function.opacity.evaluate(value)),
                                    (1 - beta) * coverage),
                       fused, shading);
    if (in_tissue && transfer_function.mode == RenderMode::kIsosurface &&
        (previous_value - transfer_function.iso_value) * (value - transfer_function.iso_value) < 0) {
      glm::dvec3 gradient(0);
      for (const glm::dvec3 corner : {glm::dvec3(1, -1, -1), {-1, -1, 1}, {-1, 1, -1}, {1, 1, 1}}) {
        const glm::dvec4 corner_texel =
            overlay_volumes_[k].sample(position + overlay_volumes_[k].geometry.steps_mm * (0.8 * corner));
        gradient += corner * corner_texel.x / corner_texel.w;
      }
      composite_sample(
          1 - std::exp(-(1 - beta) * to_extinction(transfer_function.iso_opacity)),
          glm::mix(glm::dvec3(transfer_function.get_colour(transfer_function.iso_value)), anatomy, beta),
          compute_shading(glm::normalize(glm::faceforward(gradient, direction_, gradient))));
    }
    return glm::mix(colour, fused, coverage);
  }

  const RenderPlan& plan_;
  const RenderPass& pass_;
  const v1::View& view_;
  std::vector<ReferenceVolume> density_volumes_;
  std::vector<ReferenceVolume> overlay_volumes_;
  std::optional<ReferenceVolume> simulated_;
  double step_mm_ = INFINITY;

  // State of the current ray.
  glm::dvec3 direction_{0};
  glm::dvec3 entry_normal_{0};
  glm::dvec4 sum_{0};
  double depth_ = 0;
  std::vector<double> previous_values_;
};

}  // namespace

io::RgbImage render_reference_image(const RenderPlan& plan) {
  ReferenceRayCaster caster(plan);
  io::RgbImage image{plan.size.width, plan.size.height};
  for (int y = 0; y < image.height; ++y) {
    for (int x = 0; x < image.width; ++x) {
      const glm::dvec3 colour = caster.cast_ray({(x + 0.5) / image.width, (y + 0.5) / image.height});
      for (int c = 0; c < 3; ++c) image.rgb.push_back(std::lround(255 * std::clamp(colour[c], 0.0, 1.0)));
    }
  }
  return image;
}

}  // namespace gheart::render
