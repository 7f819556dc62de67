#pragma once

#include "gheart/v1/results.pb.h"

namespace gheart::simulation {

/// Detects the QRS complex and T wave of the beat in [`start_ms`, `end_ms`] from the twelve leads. Intervals
/// that the traces do not fully contain are left unset.
///
/// The QRS lasts while the leads change rapidly or are far from both the baseline and the ST level. The T
/// wave ends where the tangent at its steepest descent meets the baseline. Both use the root mean square of
/// the leads.
v1::EcgResult measure_ecg(const v1::Traces& traces, double start_ms, double end_ms);

}  // namespace gheart::simulation
