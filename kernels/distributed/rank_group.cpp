#include "kernels/distributed/rank_group.hpp"

#include <utility>

#include "kernels/core/error.hpp"
#include "kernels/distributed/subdomain_rpc.hpp"

namespace gheart {
namespace {

/// Control codes sent instead of a method index. Neither has a reply.
constexpr int kReleaseSolver = -1, kShutDown = -2;

/// A reply is the result or the error message, followed by this status. Worker ranks append a stop-request
/// flag.
enum class ReplyStatus : char { kOk, kInputError, kDeviceUnavailable, kDiverged, kFailed };

std::string handle_call(Communicator& communicator, std::map<int, SubdomainSolver>& subdomains, int solver_id,
                        int method_index, std::string_view arguments) {
  const auto make_reply = [](std::string payload, ReplyStatus status) {
    return std::move(payload += static_cast<char>(status));
  };
  try {
    SubdomainSolver& subdomain_solver = subdomains.try_emplace(solver_id, communicator).first->second;
    return make_reply(SubdomainRpcTable::kHandlers[method_index](subdomain_solver, arguments),
                      ReplyStatus::kOk);
  } catch (const InputError& error) {
    return make_reply(error.what(), ReplyStatus::kInputError);
  } catch (const DeviceUnavailableError& error) {
    return make_reply(error.what(), ReplyStatus::kDeviceUnavailable);
  } catch (const DivergenceError& error) {
    return make_reply(error.what(), ReplyStatus::kDiverged);
  } catch (const std::exception& error) {
    return make_reply("rank " + std::to_string(communicator.get_rank()) + ": " + error.what(),
                      ReplyStatus::kFailed);
  }
}

std::string unwrap_reply(std::string reply) {
  const auto status = static_cast<ReplyStatus>(reply.back());
  reply.pop_back();
  if (status == ReplyStatus::kInputError) throw InputError(reply);
  if (status == ReplyStatus::kDeviceUnavailable) throw DeviceUnavailableError(reply);
  if (status == ReplyStatus::kDiverged) throw DivergenceError(reply);
  if (status == ReplyStatus::kFailed) throw std::runtime_error(reply);
  return reply;
}

}  // namespace

void RankGroup::run_worker_loop(Communicator& communicator, const std::atomic<bool>& is_stop_requested) {
  std::map<int, SubdomainSolver> subdomains;
  for (;;) {
    const std::string request = communicator.receive(0);
    std::string_view unparsed = request;
    const int solver_id = deserialise_next<int>(unparsed), method_index = deserialise_next<int>(unparsed);
    if (method_index == kShutDown) return;
    if (method_index == kReleaseSolver)
      subdomains.erase(solver_id);
    else
      communicator.send(0, handle_call(communicator, subdomains, solver_id, method_index, unparsed) +
                               static_cast<char>(is_stop_requested));
  }
}

RankGroup::RankGroup(Communicator& communicator, std::function<void()> on_stop)
    : communicator_(communicator), on_stop_(std::move(on_stop)) {}

RankGroup::~RankGroup() {
  for (int rank = 1; rank < size(); ++rank) communicator_.send(rank, serialise(0, kShutDown));
}

std::vector<RankResources> RankGroup::query_resources(Device device) {
  std::vector<RankResources> rank_resources;
  call_ranks(
      0, SubdomainRpcTable::get_method_index<&SubdomainSolver::query_resources>(), size(),
      [&](int) { return serialise(device); },
      [&](int, std::string_view result) {
        rank_resources.push_back(deserialise_next<RankResources>(result));
      });
  return rank_resources;
}

void RankGroup::release_solver(int solver_id) {
  const std::scoped_lock lock(call_mutex_);
  for (int rank = 1; rank < size(); ++rank) communicator_.send(rank, serialise(solver_id, kReleaseSolver));
  local_subdomains_.erase(solver_id);
}

void RankGroup::call_ranks(int solver_id, int method_index, int rank_count,
                           const std::function<std::optional<std::string>(int)>& get_arguments,
                           const std::function<void(int, std::string_view)>& handle_result) {
  const std::scoped_lock lock(call_mutex_);
  std::exception_ptr first_error;
  const auto run_and_capture_error = [&](const auto& action) {
    try {
      action();
    } catch (...) {
      if (!first_error) first_error = std::current_exception();
    }
  };
  std::vector<int> pending_ranks;
  run_and_capture_error([&] {
    for (int rank = 1; rank < rank_count; ++rank) {
      const std::optional<std::string> arguments = get_arguments(rank);
      if (!arguments) continue;
      communicator_.send(rank, serialise(solver_id, method_index) + *arguments);
      pending_ranks.push_back(rank);
    }
    if (const std::optional<std::string> arguments = get_arguments(0))
      handle_result(0, unwrap_reply(handle_call(communicator_, local_subdomains_, solver_id, method_index,
                                                *arguments)));
  });
  for (const int rank : pending_ranks) {
    std::string reply = communicator_.receive(rank);
    if (reply.back() != 0 && on_stop_) std::exchange(on_stop_, {})();
    reply.pop_back();
    run_and_capture_error([&] { handle_result(rank, unwrap_reply(std::move(reply))); });
  }
  if (first_error) std::rethrow_exception(first_error);
}

}  // namespace gheart
