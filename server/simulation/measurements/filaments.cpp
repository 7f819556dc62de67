#include "server/simulation/measurements/filaments.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

namespace gheart::simulation {
namespace {

enum Phase : std::int8_t { kAbsent = -1, kResting, kNewlyExcited, kLongExcited };

/// Long enough for a slow wavefront to leave a band of newly excited cells, and shorter than any action
/// potential.
constexpr double kNewlyExcitedMs = 25;
constexpr float kExcitationThresholdMv = -30;

/// A square of four cells, identified by its lowest corner and its normal axis.
struct Square {
  Index3 corner;
  int normal;

  auto operator<=>(const Square&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// Maps squares to the winding number, 1 or -1, of the phase about their normal.
using WindingMap = std::map<Square, int>;

struct FilamentComponent {
  v1::Filament filament;
  /// Sum of the steps, oriented by winding number; zero for a closed loop.
  glm::dvec3 displacement_mm{0};
};

class PhaseField {
 public:
  PhaseField(const anatomy::Model& model, const TissueMap& tissue, double time_ms,
             std::span<const float> voltage_mv, std::span<const float> activation_ms)
      : model_(model), tissue_(tissue), grid_(*model.get_grid()), phases_(grid_.get_slot_count()) {
    for (std::int64_t slot = 0; slot < grid_.get_slot_count(); ++slot)
      phases_[slot] = !tissue.is_excitable(slot)                        ? kAbsent
                      : voltage_mv[slot] <= kExcitationThresholdMv      ? kResting
                      : time_ms - activation_ms[slot] < kNewlyExcitedMs ? kNewlyExcited
                                                                        : kLongExcited;
  }

  /// Every pierced square has an edge from a resting cell to a newly excited one.
  WindingMap find_pierced_squares() const {
    WindingMap pierced;
    for (std::int64_t slot = 0; slot < grid_.get_slot_count(); ++slot) {
      if (phases_[slot] != kNewlyExcited) continue;
      for (int side = 0; side < 6; ++side) {
        const int axis = side / 2;
        const int step = side % 2 * 2 - 1;
        if (grid_.get_dims()[axis] == 1) continue;
        const std::int64_t neighbour_slot = find_neighbour(grid_, slot, axis, step);
        if (neighbour_slot < 0 || phases_[neighbour_slot] != kResting) continue;
        for (int square_index = 0; square_index < 4; ++square_index) {
          Square square{grid_.get_point(slot), (axis + 1 + square_index / 2) % 3};
          square.corner[axis] += std::min(step, 0);
          square.corner[3 - axis - square.normal] -= square_index % 2;
          if (const int winding_number = compute_winding_number(square); winding_number != 0)
            pierced[square] = winding_number;
        }
      }
    }
    return pierced;
  }

 private:
  int compute_winding_number(const Square& square) const {
    const int u = (square.normal + 1) % 3;
    const int v = (square.normal + 2) % 3;
    std::array<std::int64_t, 4> ring{};
    for (int i = 0; i < 4; ++i) {
      Index3 point = square.corner;
      point[u] += i == 1 || i == 2;
      point[v] += i >= 2;
      ring[i] = grid_.find_cell(point);
      if (ring[i] < 0 || phases_[ring[i]] == kAbsent) return 0;
    }
    int phase_sum = 0;
    for (int i = 0; i < 4; ++i) phase_sum += (phases_[ring[(i + 1) % 4]] - phases_[ring[i]] + 4) % 3 - 1;
    for (int i = 0; phase_sum != 0 && i < 4; ++i)
      if (!tissue_.is_link_conducting(model_, ring[i], ring[(i + 1) % 4], i % 2 == 0 ? u : v)) return 0;
    return phase_sum / 3;
  }

  const anatomy::Model& model_;
  const TissueMap& tissue_;
  const BrickGrid& grid_;
  std::vector<Phase> phases_;
};

glm::dvec3 get_square_centre(const Square& square, const BrickGrid& grid) {
  glm::dvec3 centre;
  for (int axis = 0; axis < 3; ++axis)
    centre[axis] = grid.get_origin_mm()[axis] +
                   (square.corner[axis] + (axis == square.normal ? 0 : 0.5)) * grid.get_spacing_mm();
  return centre;
}

/// Removes one filament from `pierced`: the squares connected through the cubes on either side of each.
FilamentComponent extract_filament(WindingMap& pierced, const BrickGrid& grid) {
  FilamentComponent component;
  std::vector<Square> squares;
  const auto move_square = [&](WindingMap::iterator entry) {
    squares.push_back(entry->first);
    component.displacement_mm[entry->first.normal] += entry->second * grid.get_spacing_mm();
    pierced.erase(entry);
  };
  move_square(pierced.begin());
  double length_mm = 0;
  // Breadth-first search: `squares` is the queue, and grows during the loop.
  for (std::size_t visited_count = 0; visited_count < squares.size();) {
    const Square square = squares[visited_count++];
    for (int face = 0; face < 12; ++face) {
      Square next{square.corner, face % 3};
      next.corner[square.normal] -= face / 6;
      next.corner[next.normal] += face / 3 % 2;
      const auto entry = pierced.find(next);
      if (entry == pierced.end()) continue;
      length_mm += glm::distance(get_square_centre(square, grid), get_square_centre(next, grid));
      move_square(entry);
    }
  }
  v1::Filament& filament = component.filament;
  filament.set_length_mm(length_mm);
  glm::dvec3 sum(0);
  std::set<Index3> visited_cubes;
  for (const Square& square : squares) {
    const glm::dvec3 point = get_square_centre(square, grid);
    sum += point;
    const glm::ivec3 cube(glm::floor(point));
    if (!visited_cubes.insert({cube.x, cube.y, cube.z}).second) continue;
    for (int axis = 0; axis < 3; ++axis) filament.add_points_mm(static_cast<float>(point[axis]));
  }
  *filament.mutable_center_mm() = to_vec3(sum / static_cast<double>(squares.size()));
  return component;
}

/// A line of block is jagged on a grid, and produces small loops and pairs of opposite singularities. Removes
/// one cluster of nearby short components from `components`, and returns the filament that remains after they
/// cancel, if any.
std::optional<v1::Filament> merge_component_cluster(std::vector<FilamentComponent>& components,
                                                    double spacing_mm) {
  constexpr double kClusterRadiusMm = 6;
  std::vector<FilamentComponent> cluster{components.back()};
  components.pop_back();
  glm::dvec3 displacement_mm(0);
  for (std::size_t i = 0; i < cluster.size(); ++i) {
    displacement_mm += cluster[i].displacement_mm;
    const glm::dvec3 centre = to_point(cluster[i].filament.center_mm());
    const auto first_nearby =
        std::ranges::stable_partition(components, [&](const FilamentComponent& component) {
          return glm::distance(to_point(component.filament.center_mm()), centre) > kClusterRadiusMm;
        }).begin();
    cluster.insert(cluster.end(), first_nearby, components.end());
    components.erase(first_nearby, components.end());
  }
  const FilamentComponent& dominant =
      *std::ranges::max_element(cluster, {}, [&](const FilamentComponent& component) {
        return glm::dot(component.displacement_mm, displacement_mm);
      });
  if (glm::length(displacement_mm) < (dominant.filament.length_mm() + spacing_mm) / 2) return std::nullopt;
  return dominant.filament;
}

}  // namespace

v1::FilamentSet find_filaments(const anatomy::Model& model, const TissueMap& tissue, double time_ms,
                               std::span<const float> voltage_mv, std::span<const float> activation_ms) {
  constexpr double kShortFilamentMm = 15;
  WindingMap pierced = PhaseField(model, tissue, time_ms, voltage_mv, activation_ms).find_pierced_squares();
  v1::FilamentSet filament_set;
  filament_set.set_time_ms(time_ms);
  std::vector<FilamentComponent> short_components;
  while (!pierced.empty()) {
    FilamentComponent component = extract_filament(pierced, *model.get_grid());
    if (component.filament.length_mm() < kShortFilamentMm)
      short_components.push_back(std::move(component));
    else
      *filament_set.add_filaments() = std::move(component.filament);
  }
  std::ranges::reverse(short_components);
  while (!short_components.empty())
    if (const auto filament = merge_component_cluster(short_components, model.get_grid()->get_spacing_mm()))
      *filament_set.add_filaments() = *filament;
  return filament_set;
}

}  // namespace gheart::simulation
