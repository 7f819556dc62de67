#include "kernels/monodomain/device_tissue.hpp"

#include "kernels/monodomain/self_check.hpp"

namespace gheart {

AssembledTissue::AssembledTissue(const Tissue& tissue, const SolverOptions& options,
                                 const std::vector<bool>& ghosts)
    : grid(tissue.grid), membranes(tissue.membranes) {
  // Rejects an unusable GPU before the expensive assembly.
  resolve_monodomain_device(options.device);
  const StepSizes sizes(options.dt_ms, grid->get_spacing_mm(), options.correct_velocity);
  stencils = assemble_stencils(tissue, options.correct_velocity ? sizes.get_dt_ms() : 0, options.thread_count,
                               ghosts);
  for (std::int64_t brick = 0; brick < grid->get_brick_count(); ++brick) {
    if (!ghosts.empty() && ghosts[brick]) continue;
    constraints.min_stable_dt_ms = std::min(constraints.min_stable_dt_ms, stencils.max_stable_dt_ms[brick]);
    constraints.model_mask |= stencils.layouts[brick].model_mask;
  }
}

DeviceTissue::DeviceTissue(DeviceContext& context, AssembledTissue& tissue, const SolverOptions& options,
                           const StepSizes& sizes) {
  Stencils stencils = std::move(tissue.stencils);
  const Schedule schedule(sizes, options.multirate, tissue.constraints.min_stable_dt_ms);
  const MembraneTable membrane_table(tissue.membranes);
  host_layouts_ = std::move(stencils.layouts);
  view_.brick_count = tissue.grid->get_brick_count();
  ghost_count_ = std::ssize(host_layouts_) - view_.brick_count;
  for (std::int64_t brick = 0; brick < view_.brick_count; ++brick) {
    host_layouts_[brick].stable_level =
        static_cast<std::uint8_t>(schedule.find_level(stencils.max_stable_dt_ms[brick]));
  }
  layouts_ = {context, host_layouts_};
  stencils_ = {context, stencils.rows};
  membrane_indices_ = {context, stencils.membrane_indices};
  model_indices_ = {context, membrane_table.model_indices};
  constants_ = {context, membrane_table.constants.size()};
  constants_.write<double>(membrane_table.constants);
  const std::vector<SubstepSchedule> substep_schedules = schedule.make_substep_schedules();
  substep_schedules_ = {context, substep_schedules};

  view_.model_mask = tissue.constraints.model_mask;
  view_.layouts = layouts_.data();
  view_.stencils = stencils_.data();
  view_.multirate = options.multirate;
  view_.steps_per_ms = sizes.steps_per_ms;
  view_.macro_steps_per_ms = sizes.get_macro_steps_per_ms();
  view_.base_level = schedule.get_base_level();
  view_.level_count = schedule.get_level_count();
  view_.max_reaction_interval = std::min(kMaxReactionStepSizes - 1, view_.macro_steps_per_ms);
  view_.tick_count = static_cast<int>(substep_schedules.size());
  view_.schedules = substep_schedules_.data();
  CellView& cells = view_.cells = {nullptr,
                                   0,
                                   membrane_indices_.data(),
                                   model_indices_.data(),
                                   constants_.data(),
                                   membrane_table.constant_column_count};
  for (int dt_index = 0; dt_index < kMaxReactionStepSizes; ++dt_index)
    cells.reaction_dt_ms[dt_index] =
        dt_index == 0 ? sizes.get_dt_ms() : 1.0 * dt_index / view_.macro_steps_per_ms;
  for (int model = 0; model < kMaxModels; ++model) {
    if ((view_.model_mask >> model & 1U) == 0) continue;
    cells.state_row_count = std::max(cells.state_row_count, get_state_row_count(model));
    for (int dt_index = 0; dt_index < (options.multirate ? kMaxReactionStepSizes : 1); ++dt_index) {
      cells.rate_tables[model][dt_index] =
          rate_tables_.emplace_back(context, *get_rate_table(model, cells.reaction_dt_ms[dt_index])).data();
    }
  }
}

std::vector<std::uint8_t> DeviceTissue::read_model_indices() const {
  const std::vector<std::uint8_t> models = model_indices_.read();
  std::vector<std::uint8_t> slot_models;
  slot_models.reserve(view_.brick_count * kBrickCells);
  for (const std::uint16_t membrane : read_membrane_indices()) slot_models.push_back(models[membrane]);
  return slot_models;
}

}  // namespace gheart
