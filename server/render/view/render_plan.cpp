#include "server/render/view/render_plan.hpp"

#include <algorithm>
#include <cmath>

#include "server/render/view/view.hpp"

namespace gheart::render {
namespace {

Curve make_curve(const google::protobuf::RepeatedPtrField<v1::CurvePoint>& points) {
  Curve curve;
  for (const v1::CurvePoint& point : points) curve.points.emplace_back(point.value(), point.opacity());
  std::ranges::stable_sort(curve.points, {}, [](glm::dvec2 point) { return point.x; });
  return curve;
}

TransferFunction make_channel_transfer_function(const Scene& scene, const v1::View& view,
                                                std::string_view name) {
  return {*scene.find_channel(name), *std::ranges::find(view.channels(), name, &v1::ChannelView::name)};
}

/// Returns a fully transparent anatomy, which only defines the domain of overlay channels.
TransferFunction make_transparent_anatomy(const Scene& scene, const v1::View& view) {
  TransferFunction transfer_function = make_channel_transfer_function(scene, view, kAnatomy);
  transfer_function.mode = RenderMode::kVolume;
  transfer_function.opacity.points = {{0, 0}};
  transfer_function.fingerprint += "clear";
  return transfer_function;
}

std::vector<RenderPass> make_passes(const Scene& scene, const v1::View& view) {
  std::vector<TransferFunction> density_channels;
  std::vector<TransferFunction> overlay_channels;
  std::vector<RenderPass> projections;
  for (const std::string& name : view.show()) {
    TransferFunction transfer_function = make_channel_transfer_function(scene, view, name);
    if (transfer_function.channel->is_overlay && scene.find_channel(kAnatomy) == nullptr) continue;
    if (!transfer_function.channel->is_overlay)
      density_channels.push_back(std::move(transfer_function));
    else if (transfer_function.mode == RenderMode::kMip)
      projections.push_back({.density_channels = {make_transparent_anatomy(scene, view)},
                             .overlay_channels = {std::move(transfer_function)},
                             .is_mip = true});
    else if (view.beta() < 1)
      overlay_channels.push_back(std::move(transfer_function));
  }
  const auto is_anatomy_channel = [](const TransferFunction& transfer_function) {
    return transfer_function.channel->name == kAnatomy && transfer_function.mode != RenderMode::kMip;
  };
  if (!overlay_channels.empty() && std::ranges::none_of(density_channels, is_anatomy_channel))
    density_channels.push_back(make_transparent_anatomy(scene, view));

  std::vector<RenderPass> passes;
  std::optional<std::size_t> shared_pass_index;
  for (const TransferFunction& density : density_channels) {
    const bool joins_shared_pass = view.mix() == "depth" && density.mode != RenderMode::kMip;
    if (!joins_shared_pass || !shared_pass_index)
      passes.push_back({.is_mip = density.mode == RenderMode::kMip});
    if (joins_shared_pass && !shared_pass_index) shared_pass_index = passes.size() - 1;
    RenderPass& pass = joins_shared_pass ? passes[*shared_pass_index] : passes.back();
    if (is_anatomy_channel(density)) {
      pass.anatomy_channel_index = static_cast<int>(pass.density_channels.size());
      pass.overlay_channels = overlay_channels;
    }
    pass.density_channels.push_back(density);
  }
  passes.insert(passes.end(), projections.begin(), projections.end());
  if (passes.empty()) {
    // Shapes and the background still need a pass.
    TransferFunction invisible = make_channel_transfer_function(
        scene, view, std::ranges::find(scene.channels, false, &Channel::is_overlay)->name);
    invisible.mode = RenderMode::kIsosurface;
    invisible.iso_opacity = 0;
    invisible.fingerprint += "nothing";
    passes.push_back({.density_channels = {invisible}});
  }
  return passes;
}

bool is_shown(ShapeKind kind, const v1::Shapes& shapes) {
  switch (kind) {
    case ShapeKind::kProbe:
      return shapes.probes();
    case ShapeKind::kElectrode:
      return shapes.electrodes();
    case ShapeKind::kLesion:
      return shapes.lesions();
    case ShapeKind::kFilament:
      return shapes.filaments();
    case ShapeKind::kFibre:
      return shapes.fibres();
    case ShapeKind::kMesh:
      return shapes.meshes();
  }
  return false;
}

}  // namespace

double to_extinction(double opacity) { return -std::log(std::max(1 - opacity, std::exp(-kMaxExtinction))); }

double Curve::evaluate(double value) const {
  const auto above = std::ranges::upper_bound(points, value, {}, [](glm::dvec2 point) { return point.x; });
  if (above == points.begin()) return above->y;
  const glm::dvec2 below = *std::prev(above);
  return above == points.end() ? below.y
                               : glm::mix(below.y, above->y, (value - below.x) / (above->x - below.x));
}

bool Curve::is_constant(double level) const {
  return std::ranges::all_of(points, [&](glm::dvec2 point) { return point.y == level; });
}

TransferFunction::TransferFunction(const Channel& channel, const v1::ChannelView& settings)
    : channel(&channel),
      mode(settings.mode() == "volume" ? RenderMode::kVolume
           : settings.mode() == "mip"  ? RenderMode::kMip
                                       : RenderMode::kIsosurface),
      iso_value(settings.iso_value()),
      iso_opacity(settings.iso_opacity()),
      range(settings.range(0), settings.range(1)),
      gamma(settings.gamma()),
      opacity(make_curve(settings.opacity())),
      gradient_opacity(make_curve(settings.gradient_opacity())),
      smoothing_mm(settings.smoothing_mm()),
      equalise(settings.equalise() && !channel.series_quantiles.empty()),
      contour_interval(settings.contour_interval()),
      fingerprint(settings.SerializeAsString() + std::to_string(channel.min) + std::to_string(channel.max)) {
  if (settings.colour_map() != "custom") colours = get_colour_map(settings.colour_map());
  for (int i = 0; settings.colour_map() == "custom" && i < settings.colours_size(); ++i)
    colours.stops.push_back(parse_colour(settings.colours(i), "colours"));
}

Colour TransferFunction::get_colour(double value) const {
  if (is_labels())
    return colours.stops[static_cast<std::size_t>(std::max(value, 0.0)) % colours.stops.size()];
  const double position = std::clamp((value - range.x) / (range.y - range.x), 0.0, 1.0);
  return colours.sample(static_cast<float>(gamma == 1 ? position : std::pow(position, 1 / gamma)));
}

bool RenderPass::has_overlay_opacity() const {
  return is_mip ? !overlay_channels.empty()
                : std::ranges::any_of(overlay_channels, &TransferFunction::has_opacity);
}

bool RenderPass::allows_strides() const {
  const Channel& channel = *density_channels.front().channel;
  return density_channels.size() == 1 && channel.name == kAnatomy && !has_overlay_opacity() &&
         density_channels.front().smoothing_mm >= 0.65 * get_voxel_size_mm(channel.geometry);
}

RenderPlan::RenderPlan(const Scene& scene, const v1::View& unresolved, io::Size size, Quality quality)
    : scene(scene),
      view(resolve_view(unresolved, scene)),
      size(size),
      quality(quality),
      camera(view, scene, size),
      planes(compute_clip_planes(view, scene, camera)),
      passes(make_passes(scene, view)),
      background(parse_colour(view.background(), "view.background")) {
  io::validate_image_size(size);
  // On an opaque surface, a wavefront one cell thick shows staircase artefacts even with cubic interpolation.
  for (RenderPass& pass : passes)
    for (TransferFunction& overlay : pass.overlay_channels)
      if (quality.level == QualityLevel::kFinest && is_solid(pass) && overlay.channel->is_live &&
          overlay.channel->grid)
        overlay.smoothing_mm = std::max(overlay.smoothing_mm, 0.8 * overlay.channel->grid->get_spacing_mm());
  for (const auto& shape : scene.shapes)
    if (is_shown(shape->kind, view.shapes()) && !shape->triangles.empty()) shapes.push_back(shape);
}

TransferFunction RenderPlan::make_transfer_function(std::string_view channel) const {
  return make_channel_transfer_function(scene, view, channel);
}

bool RenderPlan::is_solid(const RenderPass& pass) const {
  return view.kappa_t() == 0 && !pass.has_overlay_opacity() &&
         std::ranges::all_of(pass.density_channels, [](const TransferFunction& density) {
           return density.is_opaque_surface() && density.gradient_opacity.is_constant(1);
         });
}

bool RenderPlan::uses_cubic_overlay(const RenderPass& pass) const {
  return quality.level >= QualityLevel::kFine && is_solid(pass);
}

double RenderPlan::compute_step_mm(const RenderPass& pass) const {
  double voxel_mm = 2 * scene.radius_mm;
  for (const TransferFunction& density : pass.density_channels)
    voxel_mm = std::min(voxel_mm, get_voxel_size_mm(density.channel->geometry));
  // The context-preserving factor m varies sharply across a thin wall.
  if (view.kappa_t() > 0) voxel_mm *= 0.8;
  return std::max(voxel_mm * get_sampling().step_voxels, scene.radius_mm / 4000);
}

const SamplingParameters& RenderPlan::get_sampling() const {
  // A smoothed one-voxel wall is 0.93 voxels thick, which bounds the step length. From kSharp upwards these
  // values give a PSNR of at least 40 dB against the reference image; from kFine upwards, no banding.
  static constexpr SamplingParameters kByLevel[] = {{0.9, 3, 0.25, 0.25, 12},
                                                    {0.75, 4, 0.12, 0.25, 12},
                                                    {0.55, 4, 0.03, 0.015, 24},
                                                    {0.5, 4, 0.02, 0.008, 24}};
  return kByLevel[static_cast<int>(quality.level)];
}

std::optional<int> RenderPlan::find_tappable_overlay() const {
  const RenderPass& pass = passes.front();
  const auto is_live = [](const TransferFunction& transfer_function) {
    return transfer_function.channel->is_live;
  };
  if (passes.size() > 1 || pass.is_mip || std::ranges::count_if(pass.overlay_channels, is_live) != 1)
    return std::nullopt;
  for (const v1::Surface& surface : view.surfaces())
    for (const Channel* channel :
         {scene.find_channel(surface.channel()), scene.find_channel(surface.colour_by())})
      if (channel != nullptr && channel->is_live) return std::nullopt;
  const auto overlay = std::ranges::find_if(pass.overlay_channels, is_live);
  if (overlay->has_opacity() || overlay->contour_interval > 0 || overlay->is_labels()) return std::nullopt;
  return static_cast<int>(overlay - pass.overlay_channels.begin());
}

}  // namespace gheart::render
