#include "kernels/tissue/edge_factor.hpp"

namespace gheart {
namespace {

using Matrix3 = std::array<Vector3, 3>;

Vector3 multiply_matrix_vector(const Matrix3& matrix, const Vector3& vector) {
  return {dot3(matrix[0], vector), dot3(matrix[1], vector), dot3(matrix[2], vector)};
}

}  // namespace

float compute_edge_factor(const Neighbourhood& cells, int cell_index,
                          const std::array<bool, 3>& is_flat_axis) {
  const CellLinks& cell = cells[cell_index];
  std::array<float, kDirectionCount> fractions;
  bool is_interior = true;
  GHEART_UNROLL
  for (int direction = 0; direction < kDirectionCount; ++direction) {
    fractions[direction] = compute_link_fraction(
        cell.phase, cells[cell_index + Neighbourhood::get_stride(get_direction_offset(direction))].phase);
    is_interior &= fractions[direction] == cell.phase;
  }
  const int dimension_count = 3 - is_flat_axis[0] - is_flat_axis[1] - is_flat_axis[2];
  if (is_interior || dimension_count < 2) return 1;

  // The second moment of all links is the target tensor, and that of the retained links is the effective
  // tensor.
  Matrix3 target_tensor{}, effective_tensor{};
  Vector3 inward{};
  GHEART_UNROLL
  for (int link = 0; link < kLinkCount; ++link) {
    const Index3& offset = kLinkOffsets[link];
    const double weight = cell.weights[link], forward_fraction = fractions[2 * link] / cell.phase,
                 backward_fraction = fractions[2 * link + 1] / cell.phase;
    for (int i = 0; i < 3; ++i) {
      inward[i] += weight * offset[i] * (forward_fraction - backward_fraction);
      for (int j = 0; j < 3; ++j) {
        target_tensor[i][j] += 2 * weight * offset[i] * offset[j];
        effective_tensor[i][j] += (forward_fraction + backward_fraction) * weight * offset[i] * offset[j];
      }
    }
  }
  const double target_trace = target_tensor[0][0] + target_tensor[1][1] + target_tensor[2][2];
  if (target_trace == 0) return 1;
  for (int i = 0; i < 3; ++i) target_tensor[i][i] += is_flat_axis[i] ? target_trace : 1e-9 * target_trace;
  Matrix3 inverse{cross3(target_tensor[1], target_tensor[2]), cross3(target_tensor[2], target_tensor[0]),
                  cross3(target_tensor[0], target_tensor[1])};
  const double determinant = dot3(target_tensor[0], inverse[0]);
  Matrix3 ratio{};
  for (int i = 0; i < 3; ++i) {
    for (double& entry : inverse[i]) entry /= determinant;
    ratio[i] = multiply_matrix_vector(effective_tensor, inverse[i]);
  }
  const double trace = ratio[0][0] + ratio[1][1] + ratio[2][2];
  const Vector3 normal = multiply_matrix_vector(inverse, inward);
  const double asymmetry = dot3(inward, normal);
  double tangential_ratio = 0;
  if (asymmetry > 1e-3 * target_trace) {
    tangential_ratio = (trace - dot3(normal, multiply_matrix_vector(effective_tensor, normal)) / asymmetry) /
                       (dimension_count - 1);
  } else {
    // In a wall or strand one cell thick, the eigenvalues of `ratio` are the tangential ratio and zero.
    for (int i = 0; i < 9; ++i) tangential_ratio += ratio[i / 3][i % 3] * ratio[i % 3][i / 3] / trace;
  }
  return tangential_ratio > 0 ? std::clamp(static_cast<float>(1 / tangential_ratio), 0.5F, 2.5F) : 1;
}

}  // namespace gheart
