#pragma once

#include "kernels/solver/solver.hpp"

namespace gheart {

/// Maximum differences between two back ends for a small wave that uses all cell models, rotating fibres and
/// multirate stepping.
struct DeviceDiscrepancy {
  double activation_ms;
  /// Measured behind the wavefront, where a small time shift does not amplify the difference.
  double voltage_mv;
  /// Relative difference in a linear functional of the voltage.
  double functional_error;

  bool is_within_tolerance() const {
    return activation_ms < 0.05 && voltage_mv < 0.5 && functional_error < 0.01;
  }
};

DeviceDiscrepancy compare_devices(Device device, Device reference_device);

/// `resolve_device` with a self-check that compares the GPU's results with the CPU's.
Device resolve_monodomain_device(Device requested);

}  // namespace gheart
