#include "kernels/tissue/brick_stencil.hpp"

#include <cmath>

namespace gheart {
namespace {

using LinkWeights = std::array<std::array<float, kDirectionCount>, kBrickCells>;

/// Returns the fraction of a link that is in tissue; 0 if the link is cut or either end is insulating.
GHEART_KERNEL float compute_open_fraction(const CellLinks& from, const CellLinks& to, int direction) {
  const bool is_cut = (((direction % 2 == 0 ? from : to).cut_links >> direction / 2) & 1U) != 0;
  return is_cut || from.diffusivity_trace == 0 || to.diffusivity_trace == 0
             ? 0
             : compute_link_fraction(from.phase, to.phase);
}

/// Returns the factor of the coupling of `from` in the link weight. For similar couplings, the contributions
/// of both ends sum to their harmonic mean.
float compute_link_contribution(const CellLinks& from, const CellLinks& to) {
  return from.edge_factor * to.diffusivity_trace / (from.diffusivity_trace + to.diffusivity_trace);
}

/// Adds the negative links of a ray from the cell at `point`. They are scaled by the weakest link of their
/// tetrahedron, so that the energy remains a sum of squares at boundaries and cuts.
void add_ray(const Neighbourhood& cells, const Index3& point, const RayStencil& ray, int sign,
             LinkWeights& weights) {
  std::array<Index3, 3> corners{};
  std::array<const CellLinks*, 3> corner_cells{};
  for (int i = 0; i < 3; ++i) {
    for (int axis = 0; axis < 3; ++axis) corners[i][axis] = point[axis] + sign * ray.corners[i][axis];
    // A tetrahedron that extends beyond the neighbourhood has no corner in the brick.
    if (ray.outward_weights[i] > 0 && !Neighbourhood::is_within(corners[i], 1)) return;
    if (ray.outward_weights[i] > 0) corner_cells[i] = &cells[Neighbourhood::to_cell_index(corners[i])];
  }
  const CellLinks& cell = cells[Neighbourhood::to_cell_index(point)];
  const int flip = sign < 0 ? 1 : 0;
  float scale = 1e9;
  for (int i = 0; i < 3; ++i) {
    if (corner_cells[i] == nullptr) continue;
    const float open_fraction =
        compute_open_fraction(cell, *corner_cells[i], get_direction_index(ray.corners[i]) ^ flip);
    if (open_fraction == 0 ||
        (ray.corner_weights[i] > 0 && compute_open_fraction(*corner_cells[i], *corner_cells[(i + 1) % 3],
                                                            ray.get_corner_direction(i) ^ flip) == 0))
      return;
    scale = std::min(scale, open_fraction * compute_link_contribution(cell, *corner_cells[i]));
  }
  for (int i = 0; i < 3; ++i) {
    const int direction = ray.get_corner_direction(i) ^ flip;
    const float weight = scale * static_cast<float>(ray.corner_weights[i]);
    const Index3 &from = corners[i], &to = corners[(i + 1) % 3];
    if (Neighbourhood::is_within(from, 0)) weights[get_lane_index(from)][direction] -= weight;
    if (Neighbourhood::is_within(to, 0)) weights[get_lane_index(to)][direction ^ 1] -= weight;
  }
}

/// Cells are visited in grid order, so that the bricks at both ends of a link add the same terms in the same
/// order.
LinkWeights compute_negative_links(const Neighbourhood& cells) {
  LinkWeights weights{};
  for (int cell_index = 0; cell_index < Neighbourhood::kSize; ++cell_index) {
    if (!cells[cell_index].has_rays) continue;
    for (const std::array<float, 3>& vector : cells[cell_index].rays) {
      if (dot3(vector, vector) == 0) continue;
      const RayStencil ray({vector[0], vector[1], vector[2]});
      for (const int sign : {1, -1}) add_ray(cells, Neighbourhood::to_point(cell_index), ray, sign, weights);
    }
  }
  return weights;
}

}  // namespace

BrickStencil::BrickStencil(const Neighbourhood& cells) {
  const LinkWeights negative_weights = compute_negative_links(cells);
  float max_rate_per_ms = 1e-9F;
  for (int lane = 0; lane < kBrickCells; ++lane) {
    const int cell_index = Neighbourhood::to_cell_index(get_lane_offset(lane));
    const CellLinks& cell = cells[cell_index];
    if (cell.phase == 0) continue;
    rows[lane] = to_half(1 / cell.phase);
    // Gershgorin's bound on the eigenvalues of K M^-1.
    float rate_per_ms = 0;
    GHEART_UNROLL
    for (int direction = 0; direction < kDirectionCount; ++direction) {
      const CellLinks& neighbour =
          cells[cell_index + Neighbourhood::get_stride(get_direction_offset(direction))];
      const int link = direction / 2;
      if (cell.weights[link] + neighbour.weights[link] == 0 && negative_weights[lane][direction] == 0)
        continue;
      const float open_fraction = compute_open_fraction(cell, neighbour, direction);
      if (open_fraction == 0) continue;
      const float weight =
          negative_weights[lane][direction] +
          open_fraction * (cell.weights[link] * compute_link_contribution(cell, neighbour) +
                           neighbour.weights[link] * compute_link_contribution(neighbour, cell));
      const Half stored = rows[(1 + direction) * kBrickCells + lane] =
          to_half(std::clamp(weight, -kMaxHalf, kMaxHalf));
      if (stored != 0)
        link_count = std::max(link_count, link < 3 ? 3 : link < 5 ? 5 : link < 9 ? 9 : kLinkCount);
      rate_per_ms += std::abs(weight) * (1 / cell.phase + 1 / neighbour.phase);
    }
    max_rate_per_ms = std::max(max_rate_per_ms, rate_per_ms);
  }
  // The stability limit is 2; the margin allows for the membrane conductance.
  max_stable_dt_ms = 1.8F / max_rate_per_ms;
}

}  // namespace gheart
