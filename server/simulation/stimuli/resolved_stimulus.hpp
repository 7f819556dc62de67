#pragma once

#include <string>
#include <vector>

#include "server/simulation/geometry/shape_resolver.hpp"
#include "server/simulation/tissue/tissue_map.hpp"

namespace gheart::simulation {

/// One location at which a stimulus injects current.
struct StimulusSite {
  Slots cells;
  glm::dvec3 centre_mm{0};
  double delay_ms = 0;
  /// Samples of the site's cells and of a surrounding ring. A propagating wave activates both.
  Slots inner_monitor_cells;
  Slots outer_monitor_cells;
};

/// A stimulus, or the sinus rhythm, resolved to cells.
struct ResolvedStimulus {
  v1::Stimulus settings;
  std::vector<StimulusSite> sites;
  /// The cell whose voltage the trigger monitors.
  std::int64_t trigger_cell = -1;
  /// Largest distance by which a named site was moved to reach excitable tissue.
  double max_displacement_mm = 0;
};

/// Throws SettingError if the stimulus contains no excitable tissue.
ResolvedStimulus resolve_stimulus(const v1::Stimulus& stimulus, const std::string& key,
                                  ShapeResolver& resolver, const TissueMap& tissue_map);

/// Creates one eikonal pulse at `points_mm`, each within a few millimetres of tissue. The points snap to the
/// nearest excitable cell; the result's `points_mm` holds the snapped positions.
ResolvedStimulus resolve_pacing_leads(const std::vector<v1::Vec3>& points_mm, const std::string& key,
                                      const ShapeResolver& resolver, const TissueMap& tissue_map);

/// Creates a stimulus at the heart rate on the root sites of the bundle branches that are not blocked.
ResolvedStimulus resolve_sinus_rhythm(const v1::Rhythm& rhythm, ShapeResolver& resolver,
                                      const TissueMap& tissue_map);

/// Returns a current density that excites resting tissue of the given diffusivity from `site`, with a safety
/// margin.
double compute_capture_amplitude(const BrickGrid& grid, const StimulusSite& site, double duration_ms,
                                 double diffusivity_mm2_per_ms);

}  // namespace gheart::simulation
