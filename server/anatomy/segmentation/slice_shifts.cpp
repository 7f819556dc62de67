// Detects shifted slices. The centre of the left cavity follows a smooth curve through a short-axis stack; a
// slice whose centre deviates abruptly from that curve is shifted.

#include <cmath>
#include <format>
#include <optional>

#include "server/anatomy/segmentation/stack.hpp"
#include "server/base/join.hpp"

namespace gheart::anatomy {
namespace {

/// Penalty for classifying a slice as shifted, weighed against the sum of squared deviations. An isolated
/// shift s adds 1.5 s^2 to that sum, or s^2 / 4 in the first or last slice, so the detection thresholds
/// are 2.3 and 5.7 mm.
constexpr double kShiftCostMm2 = 8;
/// Above these limits, the stack is not a short-axis stack, or the section belongs to another cavity.
constexpr double kMaxStackTilt = 0.5;
constexpr double kMaxShiftMm = 20;

struct CavitySection {
  int slice_index;
  glm::dvec2 centre_mm;
};

/// Returns the centroid of the most circular of the large regions that the wall encloses.
std::optional<glm::dvec2> find_cavity_centre(const LabelVolume& slice, const MaterialSet& wall) {
  const io::ConnectedComponents spaces = find_non_wall_components(slice, wall);
  std::vector<glm::dvec3> moments(spaces.sizes.size(), glm::dvec3(0));
  io::for_each_voxel(slice.geometry, [&](glm::ivec3 pixel, std::int64_t i) {
    const glm::dvec2 position_mm = glm::dvec3(pixel) * slice.geometry.get_spacing_mm();
    if (spaces.component_ids[i] > 0)
      moments[spaces.component_ids[i]] += glm::dvec3(position_mm, glm::dot(position_mm, position_mm));
  });
  std::int64_t max_area = 60;
  for (std::size_t k = 1; k < moments.size(); ++k) max_area = std::max(max_area, spaces.sizes[k]);
  std::optional<glm::dvec2> best_candidate;
  double min_spread = std::numeric_limits<double>::infinity();
  for (std::size_t k = 1; k < moments.size(); ++k) {
    const auto area = static_cast<double>(spaces.sizes[k]);
    const glm::dvec2 centre = glm::dvec2(moments[k]) / area;
    // A disc minimises the second moment for a given area.
    const double spread = (moments[k].z / area - glm::dot(centre, centre)) / area;
    if (5 * spaces.sizes[k] < max_area || spread >= min_spread) continue;
    min_spread = spread;
    best_candidate = centre;
  }
  return best_candidate;
}

glm::dvec2 compute_line_offset(const CavitySection& section, const CavitySection& a, const CavitySection& b) {
  return section.centre_mm -
         glm::mix(a.centre_mm, b.centre_mm,
                  double(section.slice_index - a.slice_index) / (b.slice_index - a.slice_index));
}

/// Selects the sections that are not shifted, by dynamic programming over the last two selected.
std::vector<CavitySection> select_aligned_sections(const std::vector<CavitySection>& sections) {
  struct Selection {
    double cost;
    std::vector<CavitySection> aligned_sections;
  };
  const std::size_t section_count = sections.size();
  std::vector<Selection> best_by_last_pair(section_count * section_count);
  Selection best_candidate{0, {}};
  for (std::size_t c = 1; c < section_count; ++c)
    for (std::size_t b = 0; b < c; ++b) {
      // Each selected section saves one shift penalty.
      Selection& selection = best_by_last_pair[b * section_count + c] = {-2 * kShiftCostMm2, {sections[b]}};
      for (std::size_t a = 0; a < b; ++a) {
        const Selection& previous = best_by_last_pair[a * section_count + b];
        const glm::dvec2 deviation = compute_line_offset(sections[b], sections[a], sections[c]);
        const double cost = previous.cost + glm::dot(deviation, deviation) - kShiftCostMm2;
        if (cost < selection.cost) selection = {cost, previous.aligned_sections};
      }
      selection.aligned_sections.push_back(sections[c]);
      if (selection.cost < best_candidate.cost) best_candidate = selection;
    }
  return best_candidate.aligned_sections;
}

}  // namespace

void align_stack(SliceStack& stack, const Materials& materials, bool should_realign,
                 std::vector<std::string>& warnings) {
  const MaterialSet wall =
      select_materials(materials, [](Role r) { return is_ventricular_wall(r) && r != Role::kRvWall; });
  std::vector<CavitySection> sections;
  for (int k = 0; k < stack.geometry.dims.z; ++k)
    if (const auto centre = find_cavity_centre(stack.slices[k], wall)) sections.push_back({k, *centre});
  if (sections.size() < 4 || sections.size() > 100) return;
  const std::vector<CavitySection> aligned_sections = select_aligned_sections(sections);
  const glm::dvec3 spacing = stack.geometry.get_spacing_mm();
  if (aligned_sections.size() < 3 || 2 * aligned_sections.size() < sections.size() ||
      glm::distance(aligned_sections.front().centre_mm, aligned_sections.back().centre_mm) >
          kMaxStackTilt * spacing.z *
              (aligned_sections.back().slice_index - aligned_sections.front().slice_index))
    return;

  std::vector<std::string> shift_descriptions;
  std::size_t next_index = 1;
  for (const CavitySection& section : sections) {
    while (next_index + 1 < aligned_sections.size() &&
           aligned_sections[next_index].slice_index < section.slice_index)
      ++next_index;
    const glm::dvec2 shift =
        compute_line_offset(section, aligned_sections[next_index - 1], aligned_sections[next_index]);
    const glm::ivec3 step = glm::round(glm::dvec3(shift, 0) / spacing);
    if (step == glm::ivec3(0) || glm::length(shift) > kMaxShiftMm) continue;
    shift_descriptions.push_back(std::format("{} by {:.1f} mm", section.slice_index, glm::length(shift)));
    if (!should_realign) continue;
    const LabelVolume original_slice = stack.slices[section.slice_index];
    io::for_each_voxel(original_slice.geometry, [&](glm::ivec3 pixel, std::int64_t i) {
      stack.slices[section.slice_index][i] = original_slice.get_value_or(pixel + step, 0);
    });
  }
  if (shift_descriptions.empty()) return;
  warnings.push_back(std::format(
      "Slices are shifted relative to the others (numbered from the first labelled slice): {}. {}",
      join(shift_descriptions, ", "),
      should_realign ? "They were realigned (anatomy.align_slices)." : "They were not realigned."));
}

}  // namespace gheart::anatomy
