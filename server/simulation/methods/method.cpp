#include "server/simulation/methods/method.hpp"

#include <format>

#include "server/settings/settings.hpp"

namespace gheart::simulation {

const Method& get_method(const v1::Scenario& scenario) {
  if (!scenario.solver().has_method()) return *kMethods.front();
  for (const Method* method : kMethods)
    if (method->name == scenario.solver().method()) return *method;
  throw settings::SettingError("solver.method", std::format("'{}' is unknown", scenario.solver().method()));
}

}  // namespace gheart::simulation
