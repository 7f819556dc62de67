#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gheart/v1/interventions.pb.h"
#include "server/anatomy/model.hpp"

namespace gheart::simulation {

enum class Surface { kLeftEndocardium, kRightSeptum, kRightFreeEndocardium, kEpicardium };

/// A point on a ventricular surface, in the coordinates of `anatomy::Coordinates`.
struct SurfaceSite {
  Surface surface;
  double apicobasal;
  double rotational_deg;
};

/// A site at which the conduction system first activates the muscle.
struct RootSite {
  SurfaceSite site;
  double delay_ms;
};

/// The first four sites follow those mapped in healthy hearts by Durrer et al. 1970. The others represent the
/// free-running Purkinje fibres of the right cavity.
const std::vector<RootSite>& get_root_sites();

/// `name` must be one of the choices of `Shape.site`.
SurfaceSite get_named_site(const std::string& name);
SurfaceSite to_surface_site(const v1::WallSite& site);

/// Converts ventricular coordinates to positions. Surface points are collected on first use.
class SiteFinder {
 public:
  explicit SiteFinder(const anatomy::Model& model) : model_(model) {}

  /// Returns nullopt if the anatomy lacks the site's surface.
  std::optional<glm::dvec3> find_position(const SurfaceSite& site);
  /// Frees the surface points, which take about a tenth of a run's memory.
  void clear_cache() { points_ = std::vector<SurfacePoint>(); }

 private:
  struct SurfacePoint {
    SurfaceSite site;
    glm::dvec3 position_mm;
  };
  void collect_surface_points();

  const anatomy::Model& model_;
  std::vector<SurfacePoint> points_;
};

}  // namespace gheart::simulation
