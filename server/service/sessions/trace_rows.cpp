#include "server/service/sessions/trace_rows.hpp"

#include <algorithm>
#include <limits>

namespace gheart::service {
namespace {

using SeriesList = google::protobuf::RepeatedPtrField<v1::Traces::Series>;

void append_series(SeriesList& destination, const SeriesList& input, int existing_row_count, int first,
                   int end) {
  for (int index = 0; index < input.size(); ++index) {
    if (index == destination.size()) destination.Add()->set_name(input[index].name());
    auto& values = *destination[index].mutable_values_mv();
    values.Resize(existing_row_count, std::numeric_limits<float>::quiet_NaN());
    const auto& source = input[index].values_mv();
    values.Add(source.begin() + std::min(first, source.size()),
               source.begin() + std::min(end, source.size()));
  }
}

}  // namespace

void append_rows(v1::Traces& destination, const v1::Traces& input, int first, int end) {
  const int rows = destination.time_ms_size();
  append_series(*destination.mutable_probes(), input.probes(), rows, first, end);
  append_series(*destination.mutable_ecg(), input.ecg(), rows, first, end);
  append_series(*destination.mutable_electrograms(), input.electrograms(), rows, first, end);
  destination.mutable_time_ms()->Add(input.time_ms().begin() + first, input.time_ms().begin() + end);
}

v1::Traces select_rows(const v1::Traces& traces, double after_ms, double until_ms, int max_values) {
  const auto& times = traces.time_ms();
  const auto find_row_after = [&](double time_ms) {
    return static_cast<int>(std::ranges::upper_bound(times, time_ms) - times.begin());
  };
  const int column_count = 1 + traces.probes_size() + traces.ecg_size() + traces.electrograms_size();
  const int first = find_row_after(after_ms);
  v1::Traces rows;
  append_rows(rows, traces, first,
              first + std::clamp(find_row_after(until_ms) - first, 0, max_values / column_count));
  return rows;
}

}  // namespace gheart::service
