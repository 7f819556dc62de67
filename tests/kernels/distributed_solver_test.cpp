#include "kernels/distributed/distributed_solver.hpp"

#include <doctest/doctest.h>

#include "kernels/core/error.hpp"
#include "kernels/distributed/partition.hpp"
#include "tests/kernels/thread_rank_group.hpp"
#include "tests/kernels/tissue_fixtures.hpp"

namespace gheart::testing {
namespace {

/// A hole, small phase fractions, oblique fibres, a high-diffusivity corner, and a second cell model at x >
/// 10 mm only.
Tissue make_irregular_wall(std::mt19937& generator) {
  std::uniform_real_distribution<double> unit_distribution;
  const Point hole_centre{3 + 5 * unit_distribution(generator), 6 * unit_distribution(generator),
                          3 * unit_distribution(generator)};
  const FibreFrame frame = draw_random_frame(generator);
  return make_box_tissue(
      {11, 6, 3}, 0.5,
      {get_cell_model("tp06").make_default_membrane(CellType::kEpi),
       get_cell_model("torord").make_default_membrane(CellType::kEpi)},
      [=](const Point& position, TissueCell& cell) {
        const double hole_distance = std::hypot(position[0] - hole_centre[0], position[1] - hole_centre[1],
                                                position[2] - hole_centre[2]);
        cell.phase *= static_cast<float>(std::clamp(hole_distance - 2, 0.1, 1.0));
        std::ranges::copy(frame[0], cell.fibre.begin());
        cell.diffusivity_mm2_per_ms =
            position[0] + position[1] < 4 ? std::array{1.5F, 1.5F, 1.5F} : std::array{0.15F, 0.04F, 0.04F};
        cell.membrane = position[0] > 10 ? 1 : 0;
        return hole_distance > 2;
      });
}

void check_distributed_against_serial(Device device) {
  CAPTURE(device);
  std::mt19937 generator(11);
  for (const int rank_count : {2, 3, 7}) {
    if (device == Device::kCudaOnHost && rank_count != 3) continue;
    const Tissue tissue = make_irregular_wall(generator);
    Tissue slower_tissue = tissue;
    slower_tissue.fill_brick_cells = [&](std::int64_t brick, std::span<TissueCell, kBrickCells> cells) {
      tissue.fill_brick_cells(brick, cells);
      for (TissueCell& cell : cells) cell.diffusivity_mm2_per_ms.fill(0.1F);
    };
    const SolverOptions options{
        .multirate = rank_count != 2, .device = device, .thread_count = rank_count == 3 ? 2 : 1};
    ThreadRankGroup job(rank_count);
    MonodomainSolver serial_solver(tissue, options);
    const std::unique_ptr<Solver> distributed_solver =
        make_distributed_solver(tissue, options, job.get_rank_group());
    for (Solver* const solver : {static_cast<Solver*>(&serial_solver), distributed_solver.get()}) {
      solver->add_stimulus(make_corner_pulse(tissue, 1.1));
      solver->set_linear_functionals(2, [](std::int64_t brick, std::span<float> weights) {
        for (std::size_t i = 0; i < weights.size(); ++i) weights[i] = static_cast<float>(1 + (brick + i) % 5);
      });
      solver->advance_to(7.25);
      solver->update_tissue(slower_tissue);
      solver->advance_to(25);
    }
    CAPTURE(rank_count);
    CHECK(distributed_solver->get_rank_count() == rank_count);
    CHECK(are_bitwise_equal(serial_solver.save_state(), distributed_solver->save_state()));
    CHECK(distributed_solver->evaluate_linear_functionals()[1] ==
          doctest::Approx(serial_solver.evaluate_linear_functionals()[1]).epsilon(1e-5));
    std::vector<std::int64_t> cells = list_tissue_slots(tissue);
    std::shuffle(cells.begin(), cells.end(), generator);
    const std::vector<CellSample> expected = serial_solver.sample_cells(cells),
                                  actual = distributed_solver->sample_cells(cells);
    CHECK(std::ranges::equal(expected, actual, {}, &CellSample::voltage_mv, &CellSample::voltage_mv));
    CHECK(std::ranges::count_if(actual, [](const CellSample& cell) { return cell.activation_ms > 8; }) > 200);
  }
}

TEST_CASE("any rank count matches the serial solver bit for bit, including after a tissue update") {
  for (const Device device : kHostDevices) check_distributed_against_serial(device);
}

TEST_CASE("GPU ranks match the serial solver bit for bit, including after a tissue update" *
          doctest::test_suite("gpu")) {
  check_distributed_against_serial(require_gpu());
}

void check_repartitioning(Device device) {
  CAPTURE(device);
  const Tissue tissue = make_layered_wall("tp06", {12, 6, 2});
  const auto run_solver = [&](int rank_count, const SolverState* initial_state, double end_ms) {
    ThreadRankGroup job(rank_count);
    const auto solver =
        make_distributed_solver(tissue, {.device = device, .thread_count = 1}, job.get_rank_group());
    solver->add_stimulus(make_corner_pulse(tissue, 1));
    if (initial_state != nullptr) solver->restore_state(*initial_state);
    solver->advance_to(end_ms);
    return solver->save_state();
  };
  const SolverState intermediate_state = run_solver(4, nullptr, 8.75);
  CHECK(are_bitwise_equal(run_solver(3, &intermediate_state, 20), run_solver(1, nullptr, 20)));
}

TEST_CASE("a state saved during propagation can be restored with a different rank count") {
  check_repartitioning(Device::kCpu);
}

TEST_CASE("a GPU state saved during propagation can be restored with a different rank count" *
          doctest::test_suite("gpu")) {
  check_repartitioning(require_gpu());
}

void check_rank_failure(Device device) {
  CAPTURE(device);
  const Tissue tissue = niederer::make_slab(0.5);
  ThreadRankGroup job(3);
  const auto solver =
      make_distributed_solver(tissue, {.device = device, .thread_count = 1}, job.get_rank_group());
  solver->advance_to(2);
  const SolverState valid_state = solver->save_state();

  Tissue changed_tissue = tissue;
  changed_tissue.membranes.push_back(get_cell_model("minimal").make_default_membrane(CellType::kEpi));
  changed_tissue.fill_brick_cells = [&](std::int64_t brick, std::span<TissueCell, kBrickCells> cells) {
    tissue.fill_brick_cells(brick, cells);
    if (brick == tissue.grid->get_brick_count() - 1) cells[0].membrane = 1;
  };
  CHECK_THROWS_WITH_AS(solver->update_tissue(changed_tissue), doctest::Contains("cannot change its model"),
                       InputError);
  CHECK_THROWS_AS(
      solver->restore_state(MonodomainSolver(niederer::make_slab(1), {.device = device}).save_state()),
      InputError);
  CHECK(are_bitwise_equal(solver->save_state(), valid_state));

  SolverState non_finite_state = valid_state;
  non_finite_state.arrays["state_5"][tissue.grid->find_cell({37, 6, 3})] = NAN;
  solver->restore_state(non_finite_state);
  CHECK_THROWS_WITH_AS(solver->advance_to(50), doctest::Contains("near (18.5, 3, 1.5) mm, in Xs,"),
                       DivergenceError);
  solver->restore_state(valid_state);
  CHECK_NOTHROW(solver->advance_to(3));

  const Tissue tiny_tissue = make_layered_wall("tp06", {3, 1, 0.5});
  CHECK(make_distributed_solver(tiny_tissue, {.device = device, .thread_count = 1}, job.get_rank_group())
            ->get_rank_count() == 2);
}

TEST_CASE("an exception on one rank propagates to the caller, and the ranks stay synchronised") {
  check_rank_failure(Device::kCpu);
}

TEST_CASE("an exception on one GPU rank propagates to the caller, and the ranks stay synchronised" *
          doctest::test_suite("gpu")) {
  check_rank_failure(require_gpu());
}

TEST_CASE("the partition balances non-uniform work to within a few bricks") {
  std::mt19937 generator(5);
  const Tissue shell = make_box_tissue({40, 40, 20}, 0.5, {}, [](const Point& position, TissueCell&) {
    return std::abs(std::hypot(position[0], position[1], position[2]) - 30) < 4;
  });
  WorkEstimate work;
  for (const Index3& brick : shell.grid->get_bricks())
    work.brick_costs.push_back(brick[2] < 4 ? 8 : 1 + generator() % 2);
  for (int trial = 0; trial < 20; ++trial) {
    const int parts = 2 + static_cast<int>(trial < 2 ? 0 : generator() % 63);
    work.is_wavefront_dominated = trial % 2 == 0;
    const auto [owners, tile_count] = partition_grid(*shell.grid, work, parts);
    if (trial < 2) CHECK((tile_count > 1) == work.is_wavefront_dominated);
    std::vector<double> part_work(parts);
    for (std::size_t brick = 0; brick < owners.size(); ++brick)
      part_work[owners[brick]] += work.brick_costs[brick];
    const auto [min_work, max_work] = std::ranges::minmax(part_work);
    CHECK(max_work - min_work <= 2 * 8 * tile_count);
  }
}

}  // namespace
}  // namespace gheart::testing
