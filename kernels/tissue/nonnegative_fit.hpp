#pragma once

#include <array>

namespace gheart {

/// A non-negative least-squares problem.
class NonnegativeFit {
 public:
  static constexpr int kUnknownCount = 16;
  using Row = std::array<double, kUnknownCount>;

  /// Adds weight * (row . x - target)^2 to the objective.
  void add_equation(const Row& row, double target, double weight);
  /// Adds weight * x[unknown_index]^2 to the objective. Every unknown needs a positive penalty for the
  /// solution to be unique.
  void add_penalty(int unknown_index, double weight) { gram_[unknown_index][unknown_index] += weight; }

  /// Uses the active-set method of Lawson and Hanson.
  Row solve() const;

 private:
  using Flags = std::array<bool, kUnknownCount>;
  /// Returns the unconstrained solution for the free unknowns, with the others fixed at zero.
  Row solve_unconstrained(const Flags& is_free) const;

  std::array<Row, kUnknownCount> gram_{};
  Row moments_{};
};

}  // namespace gheart
