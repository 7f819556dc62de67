#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gheart/v1/interventions.pb.h"
#include "server/anatomy/model.hpp"
#include "server/simulation/geometry/anatomical_sites.hpp"
#include "server/simulation/geometry/cell_queries.hpp"
#include "server/simulation/geometry/solid.hpp"

namespace gheart::simulation {

/// Resolves the shapes and sites of a scenario to cells of one anatomy. Errors are SettingErrors for `key`.
class ShapeResolver {
 public:
  explicit ShapeResolver(const anatomy::Model& anatomy_model)
      : model_(anatomy_model), site_finder_(anatomy_model) {}

  const anatomy::Model& get_model() const { return model_; }
  const BrickGrid& get_grid() const { return *model_.get_grid(); }

  /// Returns one solid per site, point or line of `shape`; empty if the shape has only conditions.
  std::vector<Solid> make_solids(const v1::Shape& shape, const std::string& key,
                                 bool through_wall_by_default = false);

  /// Returns, in slot order, the cells inside `solid` (the whole grid if null) that satisfy the conditions of
  /// `shape`.
  Slots select_cells(const v1::Shape& shape, const Solid* solid) const;

  /// Sets in `cuts` (per slot, with the bit layout of `TissueCell::cut_links`) every link that intersects
  /// `solid`, so that a solid thinner than the grid spacing still insulates. Returns true if any link was
  /// cut.
  bool cut_crossing_links(const v1::Shape& shape, const Solid& solid, std::vector<std::uint16_t>& cuts) const;

  /// Throws SettingError for a shape that contains no cell, stating its distance from the tissue.
  [[noreturn]] void throw_empty_shape(const Solid* solid, const std::string& key) const;

  std::optional<glm::dvec3> find_site(const SurfaceSite& site) { return site_finder_.find_position(site); }
  void clear_surface_cache() { site_finder_.clear_cache(); }
  glm::dvec3 resolve_probe_position(const v1::Probe& probe, const std::string& key);
  /// Returns the nearest cell to a point inside, on or just outside the tissue.
  std::int64_t find_probe_cell(glm::dvec3 point_mm, const std::string& key) const;

 private:
  glm::dvec3 resolve_site_position(const std::string& name, const std::string& key);

  const anatomy::Model& model_;
  SiteFinder site_finder_;
};

}  // namespace gheart::simulation
