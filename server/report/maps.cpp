#include "server/report/maps.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <optional>

#include "server/render/renderer.hpp"
#include "server/report/banded_scale.hpp"
#include "server/report/html.hpp"
#include "server/report/sections.hpp"
#include "server/scenes/run_scene_data.hpp"

namespace gheart::report {
namespace {

using simulation::MapKind;

constexpr int kMapSide = 480;

struct MapStyle {
  MapKind map;
  std::string heading;
  std::string unit;
  std::string colour_map;
  /// The fraction of cells at each end of the value range that the scale may exclude.
  double outlier_fraction;
  /// Requires a render preset with the name of the map's channel.
  bool has_3d_images;
};

std::optional<std::pair<float, float>> compute_trimmed_range(const std::vector<float>& values,
                                                             double outlier_fraction) {
  std::vector<float> finite;
  const std::size_t stride = values.size() / 100000 | 1U;
  for (std::size_t slot = 0; slot < values.size(); slot += stride)
    if (std::isfinite(values[slot])) finite.push_back(values[slot]);
  if (finite.empty()) return std::nullopt;
  const auto trimmed_count =
      static_cast<std::ptrdiff_t>(outlier_fraction * static_cast<double>(finite.size()));
  std::ranges::nth_element(finite, finite.begin() + trimmed_count);
  const float low = finite[trimmed_count];
  std::ranges::nth_element(finite, finite.end() - 1 - trimmed_count);
  return std::pair(low, *(finite.end() - 1 - trimmed_count));
}

class MapFigureBuilder {
 public:
  MapFigureBuilder(const recording::RunReader& run, const ReportOptions& options)
      : run_(run), model_(run.get_anatomy()), planes_(compute_standard_planes(*model_)) {
    // Sections fully describe a slab, so it gets no 3D images.
    if (!options.include_3d_images || model_->is_slab()) return;
    try {
      renderer_.emplace();
      scenes_.emplace(model_, v1::View{}, false);
    } catch (const render::NoGlError&) {
      renderer_.reset();
    }
  }

  bool has_one_section() const { return planes_.size() == 1; }

  std::string format_scalar_map(const MapStyle& style) {
    std::vector<float> values = run_.read_map_values(style.map);
    auto range = compute_trimmed_range(values, style.outlier_fraction);
    if (!range) return "";
    std::string heading = style.heading;
    if (style.map == MapKind::kActivation && range->first > range->second - range->first) {
      const float first_ms = std::floor(range->first);
      for (float& value : values) value -= first_ms;
      range = {range->first - first_ms, range->second - first_ms};
      heading += std::format(", counted from {:g} ms", first_ms);
    }
    const BandedScale scale{Axis(range->first, range->second, 14), render::get_colour_map(style.colour_map)};
    const Colouring colouring{[&](float value) { return scale.get_colour(value); }};
    std::string section_figures = format_sections(values, colouring);
    if (model_->get_heart_frame() != nullptr)
      section_figures +=
          html::format_figure(io::encode_png(draw_bullseye(*model_, values, colouring, kMapSide)), "png",
                              "Left ventricle, septum at left");
    return std::format(R"(<h3>{}</h3>{}<div class="row">{}</div>{})", heading,
                       format_3d_views(style, scale, std::move(values)), section_figures,
                       scale.format_colour_bar(style.unit));
  }

  std::string format_region_map() const {
    const std::vector<float> values = run_.read_map_values(MapKind::kRegions);
    const std::array<std::pair<std::string, std::string>, 7> kinds{{{"Healthy", "#e3b5ac"},
                                                                    {"Changed", "#2aa7c4"},
                                                                    {"Ischemia", "#6a4bb8"},
                                                                    {"Border zone", "#e6a817"},
                                                                    {"Fibrosis", "#6f8f5f"},
                                                                    {"Scar", "#4a5266"},
                                                                    {"Lesion", "#161a24"}}};
    std::vector<std::pair<std::string, std::string>> legend_entries;
    std::vector<render::Colour> colours;
    for (const auto& kind : kinds) {
      if (std::ranges::find(values, static_cast<float>(colours.size())) != values.end())
        legend_entries.push_back(kind);
      colours.push_back(render::parse_colour(kind.second, kind.first));
    }
    if (legend_entries.empty() || legend_entries.back() == kinds[0]) return "";
    const Colouring colouring{[&](float code) {
                                return code >= 0 && code < 7 ? colours[static_cast<int>(code)]
                                                             : kMissingValueColour;
                              },
                              false};
    return R"(<h3>Regions</h3><div class="row">)" + format_sections(values, colouring) + "</div>" +
           format_legend(legend_entries);
  }

 private:
  std::string format_sections(const std::vector<float>& values, const Colouring& colouring) const {
    double max_width_mm = 0;
    for (const SectionPlane& plane : planes_) max_width_mm = std::max(max_width_mm, plane.size_mm.x);
    std::string figures;
    for (const SectionPlane& plane : planes_)
      figures +=
          html::format_figure(io::encode_png(draw_section(*model_, values, plane, colouring, kMapSide)),
                              "png", plane.name, plane.size_mm.x / max_width_mm);
    return figures;
  }

  std::string format_3d_views(const MapStyle& style, const BandedScale& scale, std::vector<float> values) {
    if (!renderer_ || !style.has_3d_images) return "";
    scenes::RunSceneData data(run_.get_scenario());
    data.set_map(style.map, std::move(values));
    const render::Scene scene = scenes_->make_scene(data.make_heart_state(run_.get_scenario().duration_ms()));
    const std::string channel_name = scenes::get_map_channel_name(style.map);
    v1::View view;
    view.set_preset(channel_name);
    view.set_background("#ffffff");
    view.mutable_overlays()->set_colour_bar(false);
    view.mutable_overlays()->set_time(false);
    v1::ChannelView& channel = *view.add_channels();
    channel.set_name(channel_name);
    channel.set_colour_map(style.colour_map);
    channel.add_range(scale.axis.low);
    channel.add_range(scale.axis.high);
    channel.set_contour_interval(scale.axis.step);
    std::string figures;
    for (const char* side : {"anterior", "left", "inferior"}) {
      view.mutable_camera()->set_from(side);
      const io::RgbImage image =
          renderer_->render(scene, view, {kMapSide, kMapSide}, {render::QualityLevel::kSharp});
      figures += html::format_figure(io::encode_jpeg(image, 90), "jpeg", std::format("From {}", side));
    }
    return "<div class=\"row\">" + figures + "</div>";
  }

  const recording::RunReader& run_;
  std::shared_ptr<const anatomy::Model> model_;
  std::vector<SectionPlane> planes_;
  std::optional<render::Renderer> renderer_;
  std::optional<scenes::HeartSceneBuilder> scenes_;
};

}  // namespace

std::string format_map_figures(const recording::RunReader& run, const ReportOptions& options) {
  MapFigureBuilder builder(run, options);
  std::string figures;
  for (const std::string& map :
       {builder.format_scalar_map({MapKind::kActivation, "Activation time", "ms", "rainbow", 0, true}),
        builder.format_scalar_map(
            {MapKind::kApd90, "Action potential duration, APD90", "ms", "viridis", 0.002, true}),
        builder.format_scalar_map({MapKind::kVelocity, "Conduction velocity", "m/s", "inferno", 0.04, false}),
        builder.format_region_map()})
    if (!map.empty()) figures += "<div>" + map + "</div>\n";
  if (figures.empty()) return "";
  return (builder.has_one_section() ? html::format_two_columns(figures) : figures) +
         html::format_note("Maps show each cell's latest beat. Light grey tissue has no value.");
}

}  // namespace gheart::report
