#include "server/simulation/measurements/trace_log.hpp"

#include <algorithm>
#include <cmath>

namespace gheart::simulation {
namespace {

using SeriesList = google::protobuf::RepeatedPtrField<v1::Traces::Series>;

void arrange_series(SeriesList& list, const std::vector<std::string>& names, int row_count) {
  SeriesList arranged;
  for (const std::string& name : names) {
    v1::Traces::Series& series = *arranged.Add();
    const auto existing = std::ranges::find_if(list, [&](const auto& other) { return other.name() == name; });
    if (existing != list.end()) series.Swap(&*existing);
    series.set_name(name);
    series.mutable_values_mv()->Resize(row_count, NAN);
  }
  list.Swap(&arranged);
}

std::vector<std::string> list_probe_names(const std::vector<ResolvedProbe>& probes) {
  std::vector<std::string> names(probes.size());
  std::ranges::transform(probes, names.begin(), &ResolvedProbe::name);
  return names;
}

void record_probe_beat(v1::Progress::ProbeBeats& beats, const CellSample& cell) {
  const auto record_repolarisation = [&] {
    const int last_index = beats.activation_ms_size() - 1;
    if (last_index >= 0 && std::isnan(beats.repolarisation_ms(last_index)) &&
        cell.repolarisation_ms > beats.activation_ms(last_index))
      beats.set_repolarisation_ms(last_index, cell.repolarisation_ms);
  };
  if (std::isnan(cell.activation_ms)) return;
  record_repolarisation();
  if (!beats.activation_ms().empty() && *beats.activation_ms().rbegin() == cell.activation_ms) return;
  beats.add_activation_ms(cell.activation_ms);
  beats.add_repolarisation_ms(NAN);
  record_repolarisation();
}

double round_to_microseconds(double time_ms) { return std::round(time_ms * 1000) / 1000; }

}  // namespace

void TraceLog::update_series(const ScenarioSetup& setup) {
  probes_ = setup.get_probes();
  probe_cells_.resize(probes_.size());
  std::ranges::transform(probes_, probe_cells_.begin(), &ResolvedProbe::cell);
  const int row_count = traces_.time_ms_size();
  arrange_series(*traces_.mutable_probes(), list_probe_names(probes_), row_count);
  arrange_series(*traces_.mutable_ecg(),
                 {kLeadNames.begin(), setup.get_electrodes() ? kLeadNames.end() : kLeadNames.begin()},
                 row_count);
  arrange_series(*traces_.mutable_electrograms(), list_probe_names(setup.get_electrograms()), row_count);
}

void TraceLog::record_sample(const Solver& solver) {
  traces_.add_time_ms(solver.get_time_ms());
  const std::vector<CellSample> cells = solver.sample_cells(probe_cells_);
  for (int i = 0; i < traces_.probes_size(); ++i) {
    traces_.mutable_probes(i)->add_values_mv(cells[i].voltage_mv);
    record_probe_beat(beats_[probes_[i].name], cells[i]);
  }
  if (traces_.ecg().empty() && traces_.electrograms().empty()) return;
  const std::vector<double> functional_values = solver.evaluate_linear_functionals();
  const double* next_value = functional_values.data();
  if (!traces_.ecg().empty()) {
    const auto leads = compute_twelve_leads(next_value);
    for (int i = 0; i < traces_.ecg_size(); ++i)
      traces_.mutable_ecg(i)->add_values_mv(static_cast<float>(leads[i]));
    next_value += kIndependentLeadCount;
  }
  for (auto& series : *traces_.mutable_electrograms())
    series.add_values_mv(static_cast<float>(*next_value++));
}

void TraceLog::fill_probe_summary(const Solver& solver, v1::Summary& summary) const {
  const std::vector<CellSample> cells = solver.sample_cells(probe_cells_);
  for (std::size_t i = 0; i < probes_.size(); ++i) {
    const std::string& name = probes_[i].name;
    v1::Progress::ProbeBeats beats = beats_.contains(name) ? beats_.at(name) : v1::Progress::ProbeBeats();
    record_probe_beat(beats, cells[i]);
    v1::ProbeResult& result = (*summary.mutable_probes())[name];
    *result.mutable_position_mm() = to_vec3(probes_[i].position_mm);
    for (int beat_index = 0; beat_index < beats.activation_ms_size(); ++beat_index) {
      result.add_activation_ms(round_to_microseconds(beats.activation_ms(beat_index)));
      const double apd_ms = double{beats.repolarisation_ms(beat_index)} - beats.activation_ms(beat_index);
      if (std::isnan(apd_ms))
        result.add_apd90_ms()->set_null_value(google::protobuf::NULL_VALUE);
      else
        result.add_apd90_ms()->set_number_value(round_to_microseconds(apd_ms));
    }
  }
}

void TraceLog::save(v1::Progress& progress) const {
  *progress.mutable_traces() = traces_;
  *progress.mutable_probes() = beats_;
}

void TraceLog::restore(const v1::Progress& progress) {
  traces_ = progress.traces();
  beats_ = progress.probes();
}

}  // namespace gheart::simulation
