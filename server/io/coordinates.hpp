#pragma once

#include <glm/mat3x3.hpp>

#include <optional>
#include <string_view>

namespace gheart::io {

inline const glm::dmat3 kRasToLps{-1, 0, 0, 0, -1, 0, 0, 0, 1};

/// Returns the millimetres per `unit`, such as "um" or "micron"; nullopt for an unknown unit.
std::optional<double> parse_length_unit_mm(std::string_view unit);

}  // namespace gheart::io
