#pragma once

namespace gheart::simulation {

/// Values of the region map. Where regions overlap, the larger code takes precedence; the last three are
/// non-conducting.
enum RegionCode { kHealthy, kChanged, kIschemic, kBorderZone, kFibrotic, kScar, kLesion };

}  // namespace gheart::simulation
