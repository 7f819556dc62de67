#include "kernels/distributed/subdomain_solver.hpp"

#include <utility>

#include "kernels/core/error.hpp"
#include "kernels/core/resource_limits.hpp"
#include "kernels/monodomain/self_check.hpp"

namespace gheart {

RankResources SubdomainSolver::query_resources(Device device) {
  const bool uses_gpu = resolve_monodomain_device(device) == Device::kCuda;
  return {get_node_local_rank_count(), get_available_memory_bytes(),
          uses_gpu ? get_gpu_status().free_bytes : 0};
}

void SubdomainSolver::set_grid(SolverOptions options, Index3 dims, double spacing_mm,
                               std::array<double, 3> origin_mm, std::vector<Index3> bricks,
                               std::vector<std::uint32_t> tissue_lanes, std::vector<std::int32_t> owners) {
  options_ = options;
  subdomain_.emplace(BrickGrid(dims, spacing_mm, origin_mm, std::move(bricks), std::move(tissue_lanes)),
                     owners, communicator_.get_rank());
}

void SubdomainSolver::set_cells(std::int64_t first_brick, std::vector<TissueCell> cells) {
  assembled_.reset();
  cells_.resize(subdomain_->get_grid()->get_slot_count());
  std::ranges::copy(cells, cells_.begin() + first_brick * kBrickCells);
}

SubdomainSolver::GlobalConstraints SubdomainSolver::assemble_tissue(std::vector<Membrane> membranes,
                                                                    bool prioritise_axial_velocities) {
  const std::vector<TissueCell> all_cells = std::exchange(cells_, {});
  const auto fill_brick_cells = [&](std::int64_t brick, std::span<TissueCell, kBrickCells> cells) {
    std::copy_n(&all_cells[brick * kBrickCells], kBrickCells, cells.begin());
  };
  assembled_ = subdomain_->assemble_tissue(
      {subdomain_->get_grid(), std::move(membranes), fill_brick_cells, prioritise_axial_velocities},
      options_);
  slot_count_ = assembled_->grid->get_slot_count();
  if (solver_) solver_->validate_update(*assembled_);
  return assembled_->constraints;
}

std::string SubdomainSolver::apply_constraints(GlobalConstraints constraints) {
  AssembledTissue tissue = *std::exchange(assembled_, std::nullopt);
  tissue.constraints = constraints;
  if (!solver_)
    return solver_.emplace(std::move(tissue), options_, &communicator_, subdomain_->get_halo_neighbours())
        .get_device_name();
  try {
    solver_->update_tissue(std::move(tissue));
  } catch (const InputError&) {
    // All ranks reject the constraints identically, so no rank is left waiting.
    throw;
  } catch (const std::exception& error) {
    communicator_.abort(error.what());
  }
  return solver_->get_device_name();
}

void SubdomainSolver::advance_to(double time_ms) {
  try {
    solver_->advance_to(time_ms);
  } catch (const DivergenceError&) {
    // Divergence is detected after the last halo exchange, so no rank is left waiting.
    throw;
  } catch (const std::exception& error) {
    communicator_.abort(error.what());
  }
}

std::vector<float> SubdomainSolver::read_field(Field field) {
  std::vector<float> values(slot_count_);
  solver_->read_field(field, values);
  return values;
}

std::vector<float> SubdomainSolver::read_state(const std::string& name) {
  std::vector<float> values(slot_count_);
  solver_->read_state(name, values);
  return values;
}

std::vector<std::tuple<std::string, std::size_t>> SubdomainSolver::list_arrays() {
  std::vector<std::tuple<std::string, std::size_t>> sizes;
  for (const auto& [name, array] : solver_->get_lazy_state().arrays) sizes.emplace_back(name, array.size);
  return sizes;
}

std::int64_t SubdomainSolver::seek(std::int64_t step, int steps_per_ms) {
  solver_->seek(step, steps_per_ms);
  return solver_->get_step_index();
}

}  // namespace gheart
