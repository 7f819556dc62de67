#pragma once

#include <doctest/doctest.h>
#include <glm/gtc/quaternion.hpp>

#include <cmath>
#include <ostream>
#include <random>

#include "tests/anatomy/fixtures.hpp"

namespace gheart::anatomy::test {

inline doctest::Approx approx_relative(double tolerance, double expected) {
  return doctest::Approx(expected).epsilon(tolerance).scale(0);
}

inline glm::dmat3 make_random_rotation(std::mt19937& generator) {
  std::normal_distribution<double> normal;
  return glm::mat3_cast(
      glm::normalize(glm::dquat{normal(generator), normal(generator), normal(generator), normal(generator)}));
}

}  // namespace gheart::anatomy::test
