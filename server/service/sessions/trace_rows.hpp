#pragma once

#include "gheart/v1/results.pb.h"

namespace gheart::service {

/// Appends rows [first, end) of `input` to `destination`. A series that is new to `destination` is padded
/// with NaN in the existing rows.
void append_rows(v1::Traces& destination, const v1::Traces& input, int first, int end);

/// Returns the rows in (after_ms, until_ms], truncated to the earliest `max_values` values.
v1::Traces select_rows(const v1::Traces& traces, double after_ms, double until_ms, int max_values);

}  // namespace gheart::service
