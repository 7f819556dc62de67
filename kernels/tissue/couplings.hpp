#pragma once

#include <map>
#include <mutex>

#include "kernels/tissue/tissue.hpp"
#include "kernels/tissue/velocity_fit.hpp"

namespace gheart {

/// Computes the coupling of each cell of a tissue. Thread-safe.
///
/// Fits are cached. A cell's fibre frame is mapped into one of the cube's 48 symmetry sectors and quantised
/// to within 1.5 degrees, which leaves a few hundred fits per tissue type.
class CouplingCache {
 public:
  /// `corrected_dt_ms` is the base step that the velocity correction compensates for, or 0 to disable the
  /// correction.
  CouplingCache(const Tissue& tissue, double corrected_dt_ms, int thread_count);

  Coupling get_coupling(const TissueCell& cell);

 private:
  using Key = std::tuple<const Cable*, std::array<float, 3>, Index3>;
  const Coupling& get_or_fit_coupling(const Key& key);

  double spacing_mm_;
  bool prioritise_axial_velocities_;
  std::vector<std::shared_ptr<const Cable>> cables_;
  /// The cache is sharded to reduce lock contention.
  struct Shard {
    std::mutex mutex;
    std::map<Key, Coupling> fits;
  };
  std::array<Shard, 1024> shards_;
};

}  // namespace gheart
