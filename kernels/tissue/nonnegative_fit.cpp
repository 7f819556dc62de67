#include "kernels/tissue/nonnegative_fit.hpp"

#include <numeric>

namespace gheart {

void NonnegativeFit::add_equation(const Row& row, double target, double weight) {
  const Row local_row = row;  // A copy cannot alias the sums, so the loop vectorises.
  for (int i = 0; i < kUnknownCount; ++i) {
    const double factor = weight * local_row[i];
    if (factor == 0) continue;
    moments_[i] += factor * target;
    for (int j = 0; j < kUnknownCount; ++j) gram_[i][j] += factor * local_row[j];
  }
}

NonnegativeFit::Row NonnegativeFit::solve_unconstrained(const Flags& is_free) const {
  std::array<Row, kUnknownCount> matrix = gram_;
  Row rhs = moments_, solution{};
  for (int pivot = 0; pivot < kUnknownCount; ++pivot) {
    for (int i = pivot + 1; is_free[pivot] && i < kUnknownCount; ++i) {
      if (!is_free[i]) continue;
      const double factor = matrix[i][pivot] / matrix[pivot][pivot];
      for (int j = 0; j < kUnknownCount; ++j) matrix[i][j] -= factor * matrix[pivot][j];
      rhs[i] -= factor * rhs[pivot];
    }
  }
  for (int i = kUnknownCount - 1; i >= 0; --i) {
    if (is_free[i])
      solution[i] = (rhs[i] - std::inner_product(solution.begin(), solution.end(), matrix[i].begin(), 0.0)) /
                    matrix[i][i];
  }
  return solution;
}

NonnegativeFit::Row NonnegativeFit::solve() const {
  Row x{};
  Flags is_free{};
  for (int iteration = 0; iteration < 4 * kUnknownCount; ++iteration) {
    int entering_index = -1;
    double best_gain = 1e-14;
    for (int i = 0; i < kUnknownCount; ++i) {
      const double descent = moments_[i] - std::inner_product(x.begin(), x.end(), gram_[i].begin(), 0.0);
      if (is_free[i] || descent <= 0 || descent * descent <= best_gain * gram_[i][i]) continue;
      best_gain = descent * descent / gram_[i][i];
      entering_index = i;
    }
    if (entering_index < 0) break;
    is_free[entering_index] = true;
    // Moves towards the unconstrained solution, and fixes each unknown that reaches zero.
    for (int leaving_index = 0; leaving_index >= 0;) {
      const Row unconstrained = solve_unconstrained(is_free);
      double step_fraction = 1;
      leaving_index = -1;
      for (int i = 0; i < kUnknownCount; ++i) {
        if (unconstrained[i] >= 0 || x[i] / (x[i] - unconstrained[i]) >= step_fraction) continue;
        step_fraction = x[i] / (x[i] - unconstrained[i]);
        leaving_index = i;
      }
      for (int i = 0; i < kUnknownCount; ++i)
        x[i] = i == leaving_index ? 0 : x[i] + step_fraction * (unconstrained[i] - x[i]);
      if (leaving_index >= 0) is_free[leaving_index] = false;
    }
  }
  return x;
}

}  // namespace gheart
