// Memory estimates, and anatomy construction that is limited by them.
#include "server/simulation/methods/memory.hpp"

#include <algorithm>
#include <cmath>
#include <format>

#include "kernels/core/resource_limits.hpp"
#include "kernels/core/thread_budget.hpp"
#include "kernels/device/device.hpp"
#include "kernels/distributed/rank_group.hpp"
#include "server/anatomy/model.hpp"
#include "server/settings/settings.hpp"
#include "server/simulation/ecg/electrodes.hpp"
#include "server/simulation/methods/method.hpp"

namespace gheart::simulation {
namespace {

/// Per slot: the anatomy, the cell-kind map, and either a frame with maps or the temporary arrays of the lead
/// fields.
constexpr int kOtherBytesPerSlot = 4 + 4 + 16;
constexpr std::int64_t kReferenceBrickCount = 1 << 20;

double estimate_bytes_per_slot(const v1::Scenario& scenario) {
  return static_cast<double>(estimate_required_bytes(scenario, kReferenceBrickCount)) /
         (kReferenceBrickCount * kBrickCells);
}

/// Size of the largest run that fits on the ranks, as the bytes that it would need on a single rank.
double compute_distributed_capacity_bytes(const v1::Scenario& scenario, const SimulationOptions& options) {
  // Subdomains are balanced by work, not by brick count. The imbalance of a node shrinks with its number of
  // subdomains.
  constexpr double kMaxImbalance = 0.5;
  const std::vector<RankResources> ranks = options.ranks->query_resources(options.device);
  const double root_only_fraction = kOtherBytesPerSlot / estimate_bytes_per_slot(scenario);
  const auto estimate_memory_fraction = [&](int subdomain_count) {
    const double balanced_fraction = subdomain_count / static_cast<double>(ranks.size());
    return (1 - root_only_fraction) * balanced_fraction * (1 + kMaxImbalance * (1 - balanced_fraction));
  };
  double bytes = INFINITY;
  for (const RankResources& rank : ranks) {
    const double node_fraction = estimate_memory_fraction(rank.node_local_rank_count) +
                                 (&rank == ranks.data() ? root_only_fraction : 0);
    bytes = std::min(bytes, static_cast<double>(rank.host_bytes) / node_fraction);
    if (rank.gpu_bytes > 0)
      bytes = std::min(bytes, static_cast<double>(rank.gpu_bytes) / estimate_memory_fraction(1));
  }
  return bytes;
}

double get_available_bytes(const v1::Scenario& scenario, const SimulationOptions& options) {
  if (options.memory_bytes > 0) return static_cast<double>(options.memory_bytes);
  if (options.ranks != nullptr && get_method(scenario).supports_ranks)
    return compute_distributed_capacity_bytes(scenario, options);
  std::int64_t bytes = get_available_memory_bytes();
  // A GPU run is limited by both memories, because its tissue is assembled on the host.
  if (options.device == Device::kAuto || options.device == Device::kCuda)
    if (const GpuStatus gpu = get_gpu_status(); gpu.is_usable) bytes = std::min(bytes, gpu.free_bytes);
  return static_cast<double>(bytes);
}

std::string format_memory_size(double bytes) {
  return bytes < 1e9 ? std::format("{:.3g} MB", bytes / 1e6) : std::format("{:.1f} GB", bytes / 1e9);
}

int count_dimensions(const v1::Anatomy& anatomy) {
  const v1::Vec3& size = anatomy.slab_mm();
  return anatomy.has_slab_mm() ? std::max(1, int{size.x() > 0} + int{size.y() > 0} + int{size.z() > 0}) : 3;
}

[[noreturn]] void throw_insufficient_memory(const v1::Anatomy& anatomy, double cell_count,
                                            double required_bytes, double available_bytes) {
  // A coarser grid has more padding and more boundary cells per unit volume.
  constexpr double kHeadroom = 2;
  const double fitting_mm = anatomy.spacing_mm() * std::pow(kHeadroom * required_bytes / available_bytes,
                                                            1.0 / count_dimensions(anatomy));
  const double last_digit = std::pow(10, std::floor(std::log10(fitting_mm)) - 1);
  throw settings::SettingError(
      "anatomy.spacing_mm",
      std::format("at {} mm there are about {:.3g} cells, which need {:.0f} bytes ({}) of memory, and {} is "
                  "available. A spacing of {:.2g} mm would fit",
                  anatomy.spacing_mm(), cell_count, required_bytes, format_memory_size(required_bytes),
                  format_memory_size(available_bytes), std::ceil(fitting_mm / last_digit) * last_digit));
}

/// Splits an anatomy error into key and message, if it starts with a key.
settings::SettingError to_setting_error(const InputError& error) {
  const std::string message = error.what();
  const std::size_t end = message.find_first_of(": ");
  const bool has_key = (message.starts_with("anatomy") || message.starts_with("fibres")) &&
                       end != std::string::npos && message.compare(end, 2, ": ") == 0;
  return has_key ? settings::SettingError(message.substr(0, end), message.substr(end + 2))
                 : settings::SettingError("anatomy", message);
}

}  // namespace

std::int64_t estimate_required_bytes(const v1::Scenario& scenario, std::int64_t brick_count) {
  const Method& method = get_method(scenario);
  const bool may_have_ecg =
      scenario.ecg().has_enabled() ? scenario.ecg().enabled() : !scenario.anatomy().has_slab_mm();
  const int functional_count = (may_have_ecg ? kIndependentLeadCount : 0) + scenario.electrograms_size();
  return method.estimate_solver_bytes(scenario, brick_count) +
         brick_count * kBrickCells *
             (kOtherBytesPerSlot + method.bytes_per_functional_weight * functional_count +
              4 * scenario.record().states_size());
}

void validate_memory_requirement(const v1::Scenario& scenario, const BrickGrid& grid,
                                 const SimulationOptions& options) {
  const auto required_bytes = static_cast<double>(estimate_required_bytes(scenario, grid.get_brick_count()));
  if (const double available_bytes = get_available_bytes(scenario, options); required_bytes > available_bytes)
    throw_insufficient_memory(scenario.anatomy(), static_cast<double>(grid.get_cell_count()), required_bytes,
                              available_bytes);
}

std::shared_ptr<const anatomy::Model> build_anatomy(const v1::Scenario& scenario,
                                                    const SimulationOptions& options) {
  const ScopedThreadLimit limit(options.thread_count);
  const double bytes_per_cell = estimate_bytes_per_slot(scenario),
               available_bytes = get_available_bytes(scenario, options);
  std::shared_ptr<const anatomy::Model> model;
  try {
    model = anatomy::build_model(scenario.anatomy(), scenario.fibres(),
                                 {.max_cell_count = static_cast<std::int64_t>(
                                      std::clamp(available_bytes / bytes_per_cell, 1.0, 1e15))});
  } catch (const anatomy::TooManyCellsError& error) {
    // Bricks at the surface are partly empty.
    const double padding = scenario.anatomy().has_slab_mm()
                               ? std::array{8, 2, 1}[count_dimensions(scenario.anatomy()) - 1]
                               : 1.2;
    throw_insufficient_memory(scenario.anatomy(), error.cell_count,
                              error.cell_count * padding * bytes_per_cell, available_bytes);
  } catch (const InputError& error) {
    throw to_setting_error(error);
  }
  validate_memory_requirement(scenario, *model->get_grid(), options);
  return model;
}

}  // namespace gheart::simulation
