#include <doctest/doctest.h>

#include "kernels/distributed/distributed_solver.hpp"
#include "kernels/eikonal/eikonal_solver.hpp"
#include "kernels/monodomain/monodomain.hpp"
#include "tests/kernels/thread_rank_group.hpp"
#include "tests/kernels/tissue_fixtures.hpp"

namespace gheart::testing {
namespace {

/// A block of membranes without ionic currents, so that only injected charge changes the total.
Tissue make_capacitor_block(float diffusivity_mm2_per_ms) {
  Membrane capacitor = get_cell_model("minimal").make_default_membrane(CellType::kEpi);
  std::ranges::fill(capacitor.parameters, 0);
  return make_box_tissue({5, 3, 2}, 0.5, {capacitor}, [=](const Point&, TissueCell& cell) {
    cell.diffusivity_mm2_per_ms.fill(diffusivity_mm2_per_ms);
    return true;
  });
}

/// Returns the sum of phase * (V - initial V) over all cells.
double measure_total_charge_mv(const Solver& solver, const Tissue& tissue) {
  const auto initial_mv = static_cast<float>(tissue.membranes[0].voltage_mv);
  std::vector<float> voltages_mv(tissue.grid->get_slot_count());
  solver.read_field(Field::kVoltage, voltages_mv);
  std::array<TissueCell, kBrickCells> cells;
  double charge_mv = 0;
  for (const std::int64_t slot : list_tissue_slots(tissue)) {
    tissue.fill_brick_cells(slot / kBrickCells, cells);
    charge_mv += double{cells[slot % kBrickCells].phase} * (voltages_mv[slot] - initial_mv);
  }
  return charge_mv;
}

void check_charge_conservation(Device device) {
  CAPTURE(device);
  // Multirate diffusion is not exactly conservative between levels, so that case has uncoupled cells.
  for (const bool multirate : {false, true}) {
    CAPTURE(multirate);
    const Tissue tissue = make_capacitor_block(multirate ? 0 : 0.1F);
    MonodomainSolver solver(tissue, {.multirate = multirate, .correct_velocity = false, .device = device});
    // Interior cells, whose phase is 1.
    const std::int64_t first_slot = tissue.grid->find_cell({3, 3, 1}),
                       second_slot = tissue.grid->find_cell({8, 4, 2});
    const auto check_charge_at = [&](double time_ms, double expected_mv) {
      solver.advance_to(time_ms);
      CAPTURE(time_ms);
      // 385 float voltages near -80 mV are each rounded by up to 4e-6 mV in each of 500 steps. As a random
      // walk that is 1e-3 mV.
      CHECK(std::abs(measure_total_charge_mv(solver, tissue) - expected_mv) < 0.01);
    };
    check_charge_at(1, 0);
    solver.set_coupling_currents(
        std::vector<CouplingCurrent>{{first_slot, 4}, {second_slot, -1.5}, {first_slot, 1}});
    check_charge_at(2, 3.5);
    check_charge_at(4, 3 * 3.5);
    solver.set_coupling_currents(std::vector<CouplingCurrent>{{second_slot, 2}});
    solver.add_stimulus({{second_slot}, 4.5, 1, 3});
    check_charge_at(6, 3 * 3.5 + 2 * 2 + 3);
    solver.set_coupling_currents({});
    check_charge_at(10, 3 * 3.5 + 2 * 2 + 3);
  }
}

TEST_CASE("coupling currents add exactly their charge until they are replaced") {
  for (const Device device : {Device::kCpu, Device::kCudaOnHost, Device::kReference})
    check_charge_conservation(device);
}

TEST_CASE("coupling currents add exactly their charge on the GPU" * doctest::test_suite("gpu")) {
  check_charge_conservation(require_gpu());
}

TEST_CASE("coupling currents start the same wave on any rank count, and invalid entries change nothing") {
  const Tissue tissue = make_layered_wall("tp06", {12, 3, 2});
  const SolverOptions options{.device = Device::kCpu, .thread_count = 1};
  std::vector<CouplingCurrent> currents;
  for (const std::int64_t slot : make_corner_pulse(tissue, 0).slots) currents.push_back({slot, 50});
  currents.push_back({list_tissue_slots(tissue).back(), -5});
  ThreadRankGroup job(3);
  MonodomainSolver serial_solver(tissue, options);
  const auto distributed_solver = make_distributed_solver(tissue, options, job.get_rank_group());
  for (Solver* const solver : {static_cast<Solver*>(&serial_solver), distributed_solver.get()}) {
    solver->set_coupling_currents(currents);
    const std::int64_t slot_count = tissue.grid->get_slot_count();
    for (const CouplingCurrent invalid :
         {CouplingCurrent{-1, 1}, {slot_count, 1}, {slot_count - 1, 1}, {0, NAN}})
      CHECK_THROWS_AS(solver->set_coupling_currents({&invalid, 1}), InputError);
    solver->advance_to(2);
    solver->set_coupling_currents({});
    solver->advance_to(15);
    CHECK(solver->sample_cells({{tissue.grid->find_cell({8, 2, 2})}})[0].activation_ms > 2);
  }
  CHECK(are_bitwise_equal(serial_solver.save_state(), distributed_solver->save_state()));
}

TEST_CASE("the eikonal solver rejects coupling currents") {
  EikonalSolver solver(make_layered_wall("minimal", {3, 2, 1}), {.device = Device::kCpu});
  CHECK_NOTHROW(solver.set_coupling_currents({}));
  CHECK_THROWS_WITH_AS(solver.set_coupling_currents(std::vector<CouplingCurrent>{{0, 1}}),
                       doctest::Contains("use the monodomain method"), InputError);
}

}  // namespace
}  // namespace gheart::testing
