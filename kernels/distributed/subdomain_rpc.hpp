#pragma once

#include <variant>

#include "kernels/distributed/serialisation.hpp"
#include "kernels/distributed/subdomain_solver.hpp"

// Remote calls of SubdomainSolver methods. A request holds the method's index in the table, then its
// arguments.
namespace gheart {

template <auto kMethod>
struct SubdomainRpc;

template <class ReturnType, class... Parameters, ReturnType (SubdomainSolver::*kMethod)(Parameters...)>
struct SubdomainRpc<kMethod> {
  using Arguments = std::tuple<std::remove_cvref_t<Parameters>...>;
  using Result = std::conditional_t<std::is_void_v<ReturnType>, std::monostate, ReturnType>;

  /// Calls the method and returns the serialised result.
  static std::string handle_request(SubdomainSolver& subdomain_solver, std::string_view arguments) {
    const auto invoke_method = [&](std::remove_cvref_t<Parameters>&&... values) {
      return (subdomain_solver.*kMethod)(std::move(values)...);
    };
    if constexpr (std::is_void_v<ReturnType>) {
      std::apply(invoke_method, deserialise_next<Arguments>(arguments));
      return serialise(Result());
    } else {
      return serialise(std::apply(invoke_method, deserialise_next<Arguments>(arguments)));
    }
  }
};

template <auto... kMethods>
struct SubdomainRpcList {
  static constexpr std::array kHandlers{&SubdomainRpc<kMethods>::handle_request...};

  template <auto kMethod>
  static consteval int get_method_index() {
    constexpr std::array kMatches{std::is_same_v<SubdomainRpc<kMethod>, SubdomainRpc<kMethods>>...};
    int index = 0;
    while (!kMatches.at(index)) ++index;
    return index;
  }
};

using SubdomainRpcTable = SubdomainRpcList<
    &SubdomainSolver::query_resources, &SubdomainSolver::set_grid, &SubdomainSolver::set_cells,
    &SubdomainSolver::assemble_tissue, &SubdomainSolver::apply_constraints, &SubdomainSolver::advance_to,
    &SubdomainSolver::add_stimulus, &SubdomainSolver::set_coupling_currents, &SubdomainSolver::sample_cells,
    &SubdomainSolver::read_field, &SubdomainSolver::read_state, &SubdomainSolver::replace_functionals,
    &SubdomainSolver::write_functionals, &SubdomainSolver::evaluate_functionals,
    &SubdomainSolver::list_arrays, &SubdomainSolver::read_array, &SubdomainSolver::seek,
    &SubdomainSolver::write_array>;

}  // namespace gheart
