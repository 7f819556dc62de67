#pragma once

#include "kernels/device/device.hpp"

namespace gheart::eikonal {

/// Returns the maximum error of the arrival times from a point source with oblique fibres, in a block and on
/// a plane. The error is relative to the exact time or, near the source, to the travel time of 10 grid steps.
double measure_closed_form_error(Device device);

inline constexpr double kMaxClosedFormError = 0.02;

/// `resolve_device` with a self-check that compares arrival times with their closed form.
Device resolve_eikonal_device(Device requested);

}  // namespace gheart::eikonal
