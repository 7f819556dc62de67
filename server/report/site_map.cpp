#include "server/report/site_map.hpp"

#include <glm/glm.hpp>

#include <algorithm>
#include <cmath>
#include <format>

#include "server/report/banded_scale.hpp"
#include "server/report/html.hpp"

namespace gheart::report {
namespace {

constexpr double kBaseRadius = 220;

struct MappedSite {
  glm::dvec2 position;
  unsigned rank;
  double value;
};

using Outline = std::vector<glm::dvec2>;

/// The view is from the apex, with the septum at the left and the anterior wall at the top.
glm::dvec2 project_to_bullseye(double apicobasal, double rotation_deg) {
  const double angle = glm::radians(rotation_deg);
  return -kBaseRadius * apicobasal * glm::dvec2(std::cos(angle), std::sin(angle));
}

std::vector<MappedSite> select_best_per_site(const v1::SweepResults& results) {
  std::vector<MappedSite> candidates;
  for (const v1::SweepCase& row : results.cases())
    if (row.has_site() && row.rank() > 0)
      candidates.push_back({project_to_bullseye(row.site().apicobasal(), row.site().rotation_deg()),
                            row.rank(), row.measures().at(results.rank_by())});
  std::ranges::sort(candidates, {}, &MappedSite::rank);
  std::vector<MappedSite> sites;
  for (const MappedSite& site : candidates)
    if (std::ranges::none_of(sites, [&](const MappedSite& other) {
          return glm::distance(site.position, other.position) < 1e-3;
        }))
      sites.push_back(site);
  return sites;
}

/// Clips the convex `outline` to the half-plane nearer to `site` than to `other`.
Outline clip_to_bisector(const Outline& outline, glm::dvec2 site, glm::dvec2 other) {
  const auto compute_signed_distance = [&](glm::dvec2 point) {
    return glm::dot(point - (site + other) / 2.0, other - site);
  };
  Outline clipped;
  for (std::size_t i = 0; i < outline.size(); ++i) {
    const glm::dvec2 from = outline[i], to = outline[(i + 1) % outline.size()];
    if (compute_signed_distance(from) <= 0) clipped.push_back(from);
    if (compute_signed_distance(from) * compute_signed_distance(to) < 0)
      clipped.push_back(glm::mix(
          from, to,
          compute_signed_distance(from) / (compute_signed_distance(from) - compute_signed_distance(to))));
  }
  return clipped;
}

/// Returns the polygon of the Voronoi cell of `site`, limited by `max_radius`, which is scaled up towards the
/// base as the site spacing is.
std::string format_voronoi_cell(const MappedSite& site, const std::vector<MappedSite>& sites,
                                double max_radius) {
  max_radius *= 0.5 + 1.2 * glm::length(site.position) / kBaseRadius;
  Outline outline;
  for (int angle_deg = 0; angle_deg < 360; angle_deg += 15)
    outline.push_back(site.position + project_to_bullseye(max_radius, angle_deg));
  for (const MappedSite& other : sites)
    if (glm::distance(site.position, other.position) < 2 * max_radius * kBaseRadius)
      outline = clip_to_bisector(outline, site.position, other.position);
  std::string points;
  for (const glm::dvec2& point : outline) points += std::format("{:.1f},{:.1f} ", point.x, point.y);
  return points;
}

}  // namespace

std::string format_site_map(const v1::SweepResults& results) {
  constexpr unsigned kNumberedSites = 10;
  const std::vector<MappedSite> sites = select_best_per_site(results);
  if (sites.empty()) return "";
  const BandedScale scale{Axis(sites.front().value, sites.back().value, 12),
                          render::get_colour_map("viridis")};
  const double max_radius = std::min(0.3, 1.5 / std::sqrt(static_cast<double>(sites.size())));
  std::string areas, markers;
  for (const MappedSite& site : sites) {
    areas +=
        std::format(R"(<polygon points="{}" fill="{}"><title>Rank {}: {:.0f} ms</title></polygon>)",
                    format_voronoi_cell(site, sites, max_radius),
                    render::to_hex(scale.get_colour(static_cast<float>(site.value))), site.rank, site.value);
    const bool is_numbered = &site - sites.data() < kNumberedSites;
    markers += std::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{}" fill="#fff"/>)", site.position.x,
                           site.position.y, is_numbered ? 8.5 : 1.5);
    if (is_numbered)
      markers += std::format(R"(<text x="{:.1f}" y="{:.1f}" style="font-size:11px">{}</text>)",
                             site.position.x, site.position.y + 4, site.rank);
  }
  return std::format(
      R"svg(<div><svg class="sites" viewBox="-280 -250 560 500" text-anchor="middle"><clipPath id="base"><circle r="{0}"/></clipPath>)svg"
      R"svg(<circle r="{0}" fill="#eceef3"/><g clip-path="url(#base)" stroke="#fff" stroke-width="0.5">{1}</g>{2})svg"
      R"svg(<text y="-230">Anterior</text><text y="242">Inferior</text><text x="-250" y="4">Septal</text>)svg"
      R"svg(<text x="250" y="4">Lateral</text></svg>{3}{4}</div>)svg",
      kBaseRadius, areas, markers, scale.format_colour_bar("ms"),
      html::format_note(
          "Pacing sites seen from the apex, which is the centre; the rim is the base. The best are "
          "numbered."));
}

}  // namespace gheart::report
