#pragma once

#include <memory>
#include <span>
#include <vector>

#include "kernels/cells/cell_model.hpp"

namespace gheart {

/// Conduction in a discrete 1D cable of one membrane. Cells are coupled by links of weight w = D / h^2, in
/// 1/ms, and each activates a fixed lag after its predecessor. The lag depends only on w, the membrane and
/// the time step.
class Cable {
 public:
  /// Takes a few milliseconds. `membrane` should be at rest.
  Cable(const Membrane& membrane, double dt_ms);

  /// Returns whether a converged cable conducts.
  bool is_conducting() const { return !log_lags_.empty(); }
  /// The velocity of a converged cable is this factor times sqrt(D). The unit is 1/sqrt(ms).
  double get_speed_factor() const { return speed_factor_; }

  struct LinkResponse {
    /// 1 / w for the weight w that gives the lag. It equals (speed factor * lag)^2 on fine grids, and
    /// saturates at a safe margin from conduction block on coarse grids.
    double resistance;
    /// d ln(resistance) / d ln(lag): 2 on fine grids, and lower as conduction becomes saltatory.
    double slope;
  };
  LinkResponse get_link_response(double lag_ms) const;

  /// Links of different lengths jointly sustain a wave when their contributions, weight * resistance, sum to
  /// 1 + mixing loss * (the contribution-weighted variance of their slopes).
  double get_mixing_loss() const { return mixing_loss_; }

 private:
  void tabulate_lags(const Membrane& membrane, double dt_ms);
  void measure_mixing_loss(const Membrane& membrane, double dt_ms);

  double speed_factor_ = 0, mixing_loss_ = 0;
  /// `log_lags_` and `log_resistances_` are increasing.
  std::vector<double> log_lags_, log_resistances_, slopes_;
};

/// Returns the cable of each membrane. Membranes with similar conduction share one cable.
std::vector<std::shared_ptr<const Cable>> get_cables(std::span<const Membrane> membranes, double dt_ms,
                                                     int thread_count);

}  // namespace gheart
