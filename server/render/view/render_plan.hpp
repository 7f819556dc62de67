#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gheart/v1/view.pb.h"
#include "server/render/renderer.hpp"
#include "server/render/scene/scene.hpp"
#include "server/render/view/camera.hpp"

namespace gheart::render {

/// Isovalue above which the smoothed anatomy is tissue. It is below 0.5 so that thin walls stay closed.
inline constexpr double kTissueEdge = 0.4;
/// Lower bound of the gradient magnitude g in the context-preserving factor; g is 0 inside a label volume.
inline constexpr double kGradientFloor = 0.02;
/// Gradient magnitude g of an isosurface. It represents an edge and the homogeneous material behind it, so
/// that kappa_t makes the surface transparent.
inline constexpr double kSurfaceGradient = 0.2;
/// Extinction per opacity length that represents an opacity of 1.
inline constexpr double kMaxExtinction = 14;

double to_extinction(double opacity);

/// Piecewise linear function, constant outside the range of its points.
struct Curve {
  std::vector<glm::dvec2> points;
  double evaluate(double value) const;
  bool is_constant(double level) const;
};

enum class RenderMode { kVolume, kMip, kIsosurface };

/// Colour and opacity mapping of a channel. Values are in the channel's unit.
struct TransferFunction {
  TransferFunction(const Channel& channel, const v1::ChannelView& settings);

  const Channel* channel;
  RenderMode mode;
  double iso_value;
  double iso_opacity;
  glm::dvec2 range;
  double gamma;
  ColourMap colours;
  Curve opacity;
  Curve gradient_opacity;
  double smoothing_mm;
  bool equalise;
  double contour_interval;
  /// Cache key: equal for transfer functions that render identically.
  std::string fingerprint;

  Colour get_colour(double value) const;
  bool is_labels() const { return !channel->categories.empty(); }
  bool has_opacity() const {
    return mode == RenderMode::kIsosurface ? iso_opacity > 0 : !opacity.is_constant(0);
  }
  bool is_opaque_surface() const { return mode == RenderMode::kIsosurface && iso_opacity >= 1; }
  /// Volumes store values normalised to the channel's range [min, max].
  double denormalise_value(double fraction) const {
    return channel->min + fraction * (channel->max - channel->min);
  }
  double normalise_value(double value) const {
    return (value - channel->min) / (channel->max - channel->min);
  }
};

/// Channels that are composited together along one ray.
struct RenderPass {
  std::vector<TransferFunction> density_channels;
  /// Channels that colour the anatomy, `density_channels[anatomy_channel_index]`.
  std::vector<TransferFunction> overlay_channels;
  int anatomy_channel_index = 0;
  /// The pass is a maximum intensity projection of its last channel.
  bool is_mip = false;

  /// True if tissue must be sampled even where the anatomy is transparent.
  bool has_overlay_opacity() const;
  /// True if the only material is a smoothed anatomy, whose value bounds the distance to its surface.
  bool allows_strides() const;
  /// True if `overlay` must be masked in parts of the anatomy that are not simulated.
  bool is_confined(const TransferFunction& overlay) const {
    return overlay.channel->grid && density_channels[anatomy_channel_index].channel->simulated_mask;
  }
};

/// Ray sampling parameters of one quality level.
struct SamplingParameters {
  double step_voxels;
  /// If the pass allows strides: their maximum length in steps, and the fraction of light that one may
  /// absorb.
  int max_steps_per_stride;
  double max_stride_absorption;
  /// Upper bounds on weight^2 x length of a tap, and on the number of taps per ray.
  double tap_tolerance;
  int max_tap_count;
};

/// All GL-independent inputs of one image. Holds a reference to the scene.
struct RenderPlan {
  RenderPlan(const Scene& scene, const v1::View& view, io::Size size, Quality quality);

  const Scene& scene;
  /// The resolved view.
  v1::View view;
  io::Size size;
  Quality quality;
  Camera camera;
  std::vector<glm::dvec4> planes;
  /// In compositing order, bottom layer first.
  std::vector<RenderPass> passes;
  std::vector<std::shared_ptr<const Shape>> shapes;
  Colour background;
  /// Set by `add_surfaces`: the channels that colour surfaces, and messages for surfaces that are not drawn.
  std::vector<TransferFunction> surface_overlays;
  std::vector<std::string> captions;

  TransferFunction make_transfer_function(std::string_view channel) const;

  bool is_additive() const { return view.mix() == "composite"; }
  bool has_occlusion() const {
    return quality.level >= QualityLevel::kFine && view.lighting().occlusion() > 0;
  }
  /// True if every ray terminates at its first surface intersection.
  bool is_solid(const RenderPass& pass) const;
  /// True if overlay channels use cubic B-spline interpolation instead of linear.
  bool uses_cubic_overlay(const RenderPass& pass) const;
  double compute_step_mm(const RenderPass& pass) const;
  const SamplingParameters& get_sampling() const;
  /// Returns the index of the live overlay if there is one pass, the image is linear in that overlay's
  /// colours, and no other channel is live.
  std::optional<int> find_tappable_overlay() const;
};

}  // namespace gheart::render
