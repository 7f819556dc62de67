#pragma once

namespace gheart {

/// A cell activates when its voltage rises through this threshold.
inline constexpr double kActivationMv = -30;

}  // namespace gheart
