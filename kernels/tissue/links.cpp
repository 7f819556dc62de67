#include "kernels/tissue/links.hpp"

#include <algorithm>
#include <cmath>

namespace gheart {

RayStencil::RayStencil(const Vector3& a) {
  Index3 order{0, 1, 2};
  for (const int i : {0, 1, 0}) {
    if (std::abs(a[order[i]]) < std::abs(a[order[i + 1]])) std::swap(order[i], order[i + 1]);
  }
  // a . grad V = sum over i of coefficients[i] * (V at corner i - V at the cell)
  Vector3 coefficients{};
  Index3 corner{};
  for (int i = 0; i < 3; ++i) {
    corner[order[i]] = a[order[i]] < 0 ? -1 : 1;
    corners[i] = corner;
    coefficients[i] = std::abs(a[order[i]]) - (i < 2 ? std::abs(a[order[i + 1]]) : 0);
  }
  for (int i = 0; i < 3; ++i) {
    outward_weights[i] = std::abs(a[order[0]]) * coefficients[i];
    corner_weights[i] = coefficients[i] * coefficients[(i + 1) % 3];
  }
}

}  // namespace gheart
