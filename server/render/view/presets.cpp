#include "server/render/view/presets.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "server/render/scene/statistics.hpp"
#include "server/render/surface/mesher.hpp"
#include "server/render/view/render_plan.hpp"
#include "server/settings/settings.hpp"

namespace gheart::render {
namespace {

constexpr std::string_view kBaseView = R"(
  kappa_t = 0
  kappa_s = 0.8
  weight = 0
  beta = 0
  mix = "depth"
  background = "#0d1017"
  camera = {  azimuth_deg = 0, elevation_deg = 0, roll_deg = 0, zoom = 1, pan_x = 0, pan_y = 0, field_of_view_deg = 25 }
  lighting = { shading = 1, ambient = 0.3, diffuse = 0.85, specular = 0.3, shininess = 50, occlusion = 0.85 }
  tone = { exposure = 1, gamma = 1, compression = 0 }
  crop = { low = [0, 0, 0], high = [1, 1, 1] }
  slice = { plane = "none", position = 0.5, thickness_mm = 1 }
  shapes = { probes = true, electrodes = false, lesions = true, filaments = true, fibres = false, meshes = true }
  overlays = { colour_bar = true, time = true, scale_bar = true, orientation = true }
)";

/// Returns TOML that renders the anatomy as a volume. `opacity` is that of tissue, and
/// `interior_opacity_factor` scales it where the gradient is 0.
std::string make_translucent_anatomy_toml(double opacity, double interior_opacity_factor,
                                          std::string_view extra_toml = "") {
  return "lighting.occlusion = 0\n[[channels]]\nname = 'anatomy'\nmode = 'volume'\n"
         "opacity = [{ value = 0.3, opacity = 0 }, { value = 0.5, opacity = " +
         std::to_string(opacity) +
         " }]\n"
         "gradient_opacity = [{ value = 0, opacity = " +
         std::to_string(interior_opacity_factor) + " }, { value = 0.8, opacity = 1 }]\n" +
         std::string(extra_toml) + "\n";
}

Preset make_preset(std::string name, std::string label, std::string help, std::string required_channel,
                   std::initializer_list<const char*> show, const std::string& toml = "") {
  Preset preset{std::move(name), std::move(label), std::move(help), std::move(required_channel)};
  settings::read_toml(toml, "preset " + preset.name, preset.view);
  for (const char* channel : show) preset.view.add_show(channel);
  return preset;
}

std::vector<Preset> make_presets() {
  const std::string pale_colour_toml = "colour_map = 'custom'\ncolours = ['#a9bdd9']";
  const auto scan_channels = {"image", "image2", "image3", "image4", "image5", "image6", "image7", "image8"};
  const auto voltage_channels = {"anatomy", "voltage"};
  return {
      make_preset("surface", "Surface", "A solid, lit heart in the colours of its voltage.", "anatomy",
                  voltage_channels),
      make_preset("translucent", "Translucent", "Clear walls, through which the far side shows.", "anatomy",
                  voltage_channels, "weight = 0.06\n" + make_translucent_anatomy_toml(0.22, 0.1)),
      make_preset("wavefront", "Wavefront", "The front of the wave as a sheet inside a clear wall.",
                  "voltage", voltage_channels,
                  "beta = 0.15\nweight = 0.1\n" + make_translucent_anatomy_toml(0.1, 0.02, pale_colour_toml) +
                      "[[channels]]\nname = 'voltage'\nmode = 'isosurface'\niso_value = -20"),
      make_preset("cutaway", "Cutaway", "The near half is cut away, wherever the camera goes.", "anatomy",
                  voltage_channels, "clip_planes = [{ offset_mm = 0 }]"),
      make_preset("contour", "Outer contour", "The paper's Figure 1a: dense walls hide the interior.",
                  "anatomy", {"anatomy"}, make_translucent_anatomy_toml(0.6, 1)),
      make_preset("interior", "Interior", "The paper's Figure 1b: clear walls lose their shape.", "anatomy",
                  {"anatomy"}, make_translucent_anatomy_toml(0.04, 1)),
      make_preset("context", "Context-preserving",
                  "The paper's Figure 2: lit, even walls open and outlines stay.", "anatomy", {"anatomy"},
                  "kappa_t = 1.6\nkappa_s = 0.6\nweight = 0.06\n" + make_translucent_anatomy_toml(0.3, 1)),
      make_preset("voltage", "Voltage alone", "The paper's Figure 3: only excited tissue shows.", "voltage",
                  {"voltage"},
                  "lighting.occlusion = 0\n[[channels]]\nname = 'voltage'\n"
                  "opacity = [{ value = -75, opacity = 0 }, { value = 0, opacity = 0.3 }]"),
      make_preset("fused", "Fused", "The paper's Figure 4, with its kappa_t, kappa_s, weight and beta.",
                  "voltage", voltage_channels,
                  "kappa_t = 0.1\nkappa_s = 2\nweight = 0.06\nbeta = 0.4\n" +
                      make_translucent_anatomy_toml(0.05, 1) +
                      "[[channels]]\nname = 'voltage'\nopacity = [{ value = -75, opacity = 0 }, { value = 0, "
                      "opacity = 0.3 }]"),
      make_preset("activation", "Activation", "The time of activation, with isochrones.", "activation",
                  {"anatomy", "activation"}),
      make_preset("apd", "Action potential duration", "APD90 of the latest beat.", "apd", {"anatomy", "apd"}),
      make_preset("calcium", "Calcium", "Calcium in the cytosol.", "calcium", {"anatomy", "calcium"}),
      make_preset("regions", "Disease regions", "Scar, ischemia and other regions over the voltage.",
                  "regions", {"anatomy", "voltage", "regions"}),
      make_preset("labels", "Labels", "Each part in its own colour.", "labels", {"anatomy", "labels"}),
      make_preset("fibres", "Fibres", "Fibres, coloured by helix angle, in a clear wall.", "fibres",
                  {"anatomy"},
                  "shapes.fibres = true\n" + make_translucent_anatomy_toml(0.04, 0, pale_colour_toml)),
      make_preset("short_axis", "Short axis", "A slice across the ventricles.", "anatomy",
                  {"image", "anatomy", "voltage"}, "mix = 'layers'\nslice.plane = 'short_axis'"),
      make_preset("long_axis", "Long axis", "A slice through the four chambers.", "anatomy",
                  {"image", "anatomy", "voltage"}, "mix = 'layers'\nslice.plane = 'long_axis'"),
      make_preset("scan", "Scan", "The CT, MR or other image as a volume.", "image", scan_channels),
      make_preset("mip", "Maximum intensity", "The image's greatest value along each ray.", "image",
                  scan_channels, "mix = 'composite'"),
      make_preset(
          "mesh", "Mesh", "A marching-cubes surface at a threshold, inside a clear wall.", "", {"anatomy"},
          "surfaces = [{}]\nweight = 0.1\n" + make_translucent_anatomy_toml(0.06, 0.02, pale_colour_toml)),
  };
}

void set_curve(google::protobuf::RepeatedPtrField<v1::CurvePoint>& curve,
               std::initializer_list<glm::dvec2> points) {
  for (const glm::dvec2 point : points) {
    v1::CurvePoint& added = *curve.Add();
    added.set_value(point.x);
    added.set_opacity(point.y);
  }
}

void set_colours(v1::ChannelView& channel_view, const Channel& channel, bool is_flat) {
  static const std::vector<std::string> kLabelColours{"#b8bcc4", "#c8504f", "#4f86c6", "#e8a25a",
                                                      "#62b5a5", "#c77f78", "#f1ead8", "#9a6fc0",
                                                      "#cdb9ae", "#8fb85a", "#e58fb4", "#e3d060"};
  static const std::vector<std::string> kRegionColours{"#b8bcc4", "#62b5a5", "#5468c9", "#a58ad0",
                                                       "#7fb3c9", "#e9edf0", "#39414d"};
  static const std::vector<std::string> kComponentColours{"#ff4d5a", "#4dff7a", "#4d8dff", "#ffd84d",
                                                          "#ff4dea", "#4df0ff", "#ff9a4d", "#ffffff"};
  const std::string& name = channel.name;
  channel_view.set_colour_map(name == "voltage"    ? "ember"
                              : name == "calcium"  ? "ice"
                              : channel.is_overlay ? "viridis"
                              : is_flat            ? "grey"
                                                   : "bone");
  if (name == kAnatomy) {
    channel_view.set_colour_map("custom");
    channel_view.add_colours("#cf9a90");
  } else if (!channel.categories.empty()) {
    channel_view.set_colour_map("custom");
    for (const std::string& colour : name == "regions" ? kRegionColours : kLabelColours)
      channel_view.add_colours(colour);
  } else if (channel.component_index) {
    channel_view.set_colour_map("custom");
    channel_view.add_colours("#000000");
    channel_view.add_colours(kComponentColours[*channel.component_index % kComponentColours.size()]);
  }
}

}  // namespace

bool Preset::is_applicable(const Scene& scene) const {
  if (required_channel != "fibres")
    return required_channel.empty() || scene.find_channel(required_channel) != nullptr;
  return std::ranges::any_of(scene.shapes,
                             [](const auto& shape) { return shape->kind == ShapeKind::kFibre; });
}

const std::vector<Preset>& get_presets() {
  static const std::vector<Preset> all_presets = make_presets();
  return all_presets;
}

const Preset& find_preset(std::string_view name) {
  const auto match = std::ranges::find(get_presets(), name, &Preset::name);
  if (match == get_presets().end())
    throw settings::SettingError("view.preset", std::format("'{}' is unknown", name));
  return *match;
}

const v1::View& get_base_view() {
  static const v1::View view = make_preset("base", "", "", "", {}, std::string(kBaseView)).view;
  return view;
}

v1::ChannelView make_default_channel_view(const Channel& channel, const v1::ChannelView& overrides,
                                          const v1::View& view) {
  const bool is_anatomy = channel.name == kAnatomy;
  const bool is_scan = !is_anatomy && !channel.is_overlay;
  v1::ChannelView channel_view;
  channel_view.set_name(channel.name);
  // The anatomy defaults to an isosurface unless an opacity curve is set.
  channel_view.set_mode(overrides.has_mode()                        ? overrides.mode()
                        : is_anatomy && overrides.opacity().empty() ? "isosurface"
                        : is_scan && view.preset() == "mip"         ? "mip"
                                                                    : "volume");
  const auto window = channel.window.value_or(std::pair(channel.min, channel.max));
  const double low = overrides.range().empty() ? window.first : overrides.range(0);
  const double high = overrides.range().empty() ? window.second : overrides.range(1);
  const auto interpolate_range = [&](double fraction) { return low + fraction * (high - low); };
  channel_view.add_range(low);
  channel_view.add_range(high);
  channel_view.set_iso_value(is_anatomy ? kTissueEdge : interpolate_range(0.5));
  channel_view.set_iso_opacity(1);
  channel_view.set_gamma(1);
  channel_view.set_equalise(false);
  channel_view.set_smoothing_mm(channel.is_overlay || (is_scan && has_slice(view))
                                    ? 0
                                    : std::min(0.7 * get_voxel_size_mm(channel.geometry), 5.0));
  // A wavefront is one cell thick, and shows staircase artefacts without smoothing.
  if (channel.grid && channel_view.mode() == "isosurface")
    channel_view.set_smoothing_mm(std::min(channel.grid->get_spacing_mm(), 5.0));
  channel_view.set_contour_interval(channel.name == "activation" ? compute_round_step((high - low) / 8) : 0);
  set_colours(channel_view, channel, channel_view.mode() == "mip" || has_slice(view));

  auto& opacity = *channel_view.mutable_opacity();
  if (channel_view.mode() == "mip")
    set_curve(opacity, {{low, 0}, {interpolate_range(0.1), 1}});
  else if (channel.is_overlay)
    set_curve(opacity, {{low, 0}, {high, 0}});
  else if (is_anatomy)
    set_curve(opacity, {{0.3, 0}, {0.5, 0.3}});
  else if (has_slice(view))
    set_curve(opacity, {{low, 1}, {high, 1}});
  else
    set_curve(opacity, {{interpolate_range(0.2), 0}, {interpolate_range(0.5), 0.15}, {high, 0.7}});
  set_curve(*channel_view.mutable_gradient_opacity(), {{0, 1}, {1, 1}});
  return channel_view;
}

v1::Surface make_default_surface(const Channel& channel) {
  v1::Surface surface;
  surface.set_channel(channel.name);
  const auto [low, high] = channel.window.value_or(std::pair(channel.min, channel.max));
  const auto label = std::ranges::find_if_not(channel.categories, &std::string::empty);
  surface.set_iso_value(channel.categories.empty() ? (low + high) / 2.0
                                                   : static_cast<double>(label - channel.categories.begin()));
  surface.set_below(false);
  // A wavefront is one cell thick, and shows staircase artefacts without smoothing.
  surface.set_smoothing_mm(std::min(channel.grid ? channel.grid->get_spacing_mm()
                                                 : kWallSmoothingVoxels * get_voxel_size_mm(channel.geometry),
                                    5.0));
  surface.set_colour(channel.name == kAnatomy ? "#cf9a90" : channel.is_overlay ? "#f2a33c" : "#e6dcc8");
  surface.set_colour_by("");
  return surface;
}

}  // namespace gheart::render
