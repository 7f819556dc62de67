#include "server/sweep/ranking.hpp"

#include <algorithm>
#include <cmath>

#include "server/sweep/results.hpp"

namespace gheart::sweep {

void record_varied_wall_site(v1::SweepResults& results, const SweepPlan& plan) {
  if (plan.rank_by.empty()) return;
  for (int index = 0; index < plan.cases[0].scenario.stimuli_size(); ++index) {
    std::vector<const v1::WallSite*> sites;
    for (const SweepRun& run : plan.cases)
      if (index < run.scenario.stimuli_size() && run.scenario.stimuli(index).shape().has_wall_site())
        sites.push_back(&run.scenario.stimuli(index).shape().wall_site());
    const auto differs_from_first = [&](const v1::WallSite* site) {
      return site->SerializeAsString() != sites[0]->SerializeAsString();
    };
    if (sites.size() < plan.cases.size() || std::ranges::none_of(sites, differs_from_first)) continue;
    for (int row = 0; row < results.cases_size(); ++row)
      *results.mutable_cases(row)->mutable_site() = *sites[row];
    return;
  }
}

void rank_cases(v1::SweepResults& results) {
  if (results.rank_by().empty()) return;
  std::vector<std::tuple<double, double, int>> order;
  for (int index = 0; index < results.cases_size(); ++index) {
    const v1::SweepCase& row = results.cases(index);
    const auto& measures = row.measures();
    if ((row.outcome() != kFinished && row.outcome() != kNotInducible) ||
        !measures.contains(results.rank_by()))
      continue;
    order.emplace_back(
        measures.at(results.rank_by()),
        measures.contains("total_activation_ms") ? measures.at("total_activation_ms") : INFINITY, index);
  }
  std::ranges::sort(order);
  for (unsigned rank_index = 0; rank_index < order.size(); ++rank_index)
    results.mutable_cases(std::get<2>(order[rank_index]))->set_rank(rank_index + 1);
}

}  // namespace gheart::sweep
