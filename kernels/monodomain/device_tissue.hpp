#pragma once

#include <cmath>
#include <vector>

#include "kernels/cells/model_data.hpp"
#include "kernels/monodomain/real_buffer.hpp"
#include "kernels/monodomain/schedule.hpp"
#include "kernels/monodomain/step/step_view.hpp"
#include "kernels/solver/solver.hpp"
#include "kernels/tissue/stencil.hpp"

namespace gheart {

/// A tissue or subdomain with its assembled stencils.
struct AssembledTissue {
  /// Throws InputError for invalid input. Bricks marked in `is_ghost` get no stencil.
  AssembledTissue(const Tissue& tissue, const SolverOptions& options, const std::vector<bool>& is_ghost = {});

  /// Values that are reduced over all subdomains.
  struct GlobalConstraints {
    /// Minimum over all bricks of the maximum stable step.
    float min_stable_dt_ms = INFINITY;
    /// Bit i is set if the tissue uses model i.
    unsigned model_mask = 0;
  };

  std::shared_ptr<const BrickGrid> grid;
  std::vector<Membrane> membranes;
  /// The layouts of the ghost bricks follow those of the grid's bricks.
  Stencils stencils;
  GlobalConstraints constraints;
};

/// The tissue data on the device that is constant during time stepping.
class DeviceTissue {
 public:
  /// Moves the stencils out of `tissue`.
  DeviceTissue(DeviceContext& context, AssembledTissue& tissue, const SolverOptions& options,
               const StepSizes& sizes);

  /// Returns a view whose state pointers are null.
  const StepView& get_view() const { return view_; }
  std::int64_t get_ghost_count() const { return ghost_count_; }
  std::vector<std::uint16_t> read_membrane_indices() const { return membrane_indices_.read(); }
  std::vector<std::uint8_t> read_model_indices() const;
  /// Moves out the host copy of the layouts; later calls return an empty vector.
  std::vector<BrickLayout> take_layouts() { return std::move(host_layouts_); }

 private:
  StepView view_{};
  std::int64_t ghost_count_;
  std::vector<BrickLayout> host_layouts_;
  DeviceBuffer<BrickLayout> layouts_;
  DeviceBuffer<Half> stencils_;
  DeviceBuffer<std::uint16_t> membrane_indices_;
  DeviceBuffer<std::uint8_t> model_indices_;
  RealBuffer constants_;
  std::vector<DeviceBuffer<float>> rate_tables_;
  DeviceBuffer<SubstepSchedule> substep_schedules_;
};

}  // namespace gheart
