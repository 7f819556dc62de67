#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>

#include "kernels/core/error.hpp"
#include "kernels/monodomain/monodomain.hpp"
#include "kernels/tissue/box.hpp"
#include "tests/kernels/measurements.hpp"

namespace gheart::testing {
namespace {

Membrane make_passive_membrane() {
  Membrane membrane = get_cell_model("minimal").make_default_membrane(CellType::kEpi);
  std::ranges::fill(membrane.parameters, 0);
  membrane.voltage_mv = 0;
  return membrane;
}

template <class Profile>
void set_voltage(Solver& solver, const BrickGrid& grid, const Profile& profile) {
  SolverState state = solver.save_state();
  for (std::int64_t slot = 0; slot < grid.get_slot_count(); ++slot)
    state.arrays["voltage_mv"][slot] = grid.is_tissue(slot) ? profile(grid.get_position_mm(slot)) : 0;
  solver.restore_state(state);
}

/// The sum over cells of phase * `integrand(position, voltage)`.
template <class Term>
double integrate(const Solver& solver, const Tissue& tissue, const Term& integrand) {
  std::vector<float> voltage(tissue.grid->get_slot_count());
  solver.read_field(Field::kVoltage, voltage);
  std::array<TissueCell, kBrickCells> cells;
  double sum = 0;
  for (std::int64_t slot = 0; slot < tissue.grid->get_slot_count(); ++slot) {
    if (slot % kBrickCells == 0) tissue.fill_brick_cells(slot / kBrickCells, cells);
    if (tissue.grid->is_tissue(slot))
      sum += cells[slot % kBrickCells].phase *
             integrand(tissue.grid->get_position_mm(slot), double{voltage[slot]});
  }
  return sum;
}

/// Random holes, phase fractions and cut links, with strongly anisotropic fibres oriented randomly per cell.
Tissue make_irregular_tissue(unsigned seed) {
  return make_box_tissue(
      {4, 3, 3}, 0.25, {make_passive_membrane()}, [seed](const Point& position, TissueCell& cell) {
        std::mt19937 generator(
            seed + static_cast<unsigned>(400 * position[0] + 8000 * position[1] + 160000 * position[2]));
        const FibreFrame frame = draw_random_frame(generator);
        std::copy(frame[0].begin(), frame[0].end(), cell.fibre.begin());
        std::copy(frame[1].begin(), frame[1].end(), cell.sheet.begin());
        cell.phase = 1.0F / static_cast<float>(1 << generator() % 5);
        cell.cut_links = static_cast<std::uint16_t>(generator() % 8 == 0 ? generator() % 8192 : 0);
        cell.diffusivity_mm2_per_ms = {generator() % 9 == 0 ? 2.0F : 0.2F, 0.02F, 0.004F};
        return generator() % 10 != 0;
      });
}

TEST_CASE(
    "the covariance of a passive Gaussian with oblique fibres grows by 2 D t, and charge is conserved") {
  std::mt19937 generator(5);
  const FibreFrame frame = draw_random_frame(generator);
  const std::array<float, 3> diffusivity{0.1F, 0.04F, 0.015F};
  const Tissue tissue =
      make_box_tissue({12, 12, 12}, 0.25, {make_passive_membrane()}, [&](const Point&, TissueCell& cell) {
        std::copy(frame[0].begin(), frame[0].end(), cell.fibre.begin());
        std::copy(frame[1].begin(), frame[1].end(), cell.sheet.begin());
        cell.diffusivity_mm2_per_ms = diffusivity;
        return true;
      });
  const auto to_centred = [](const Point& position) {
    return Point{position[0] - 6, position[1] - 6, position[2] - 6};
  };
  for (const bool multirate : {false, true}) {
    MonodomainSolver solver(tissue, {.multirate = multirate, .correct_velocity = false});
    set_voltage(solver, *tissue.grid, [&](const Point& position) {
      return static_cast<float>(10 *
                                std::exp(-dot3(to_centred(position), to_centred(position)) / (2 * 0.36)));
    });
    const auto compute_charge = [&] {
      return integrate(solver, tissue, [](const Point&, double v) { return v; });
    };
    const double initial_charge = compute_charge();
    solver.advance_to(5);
    CHECK(compute_charge() == doctest::Approx(initial_charge).epsilon(multirate ? 1e-3 : 1e-5));
    for (int i = 0; i < 3; ++i) {
      for (int j = 0; j <= i; ++j) {
        const double covariance = integrate(solver, tissue,
                                            [&](const Point& position, double v) {
                                              return v * dot3(frame[i], to_centred(position)) *
                                                     dot3(frame[j], to_centred(position));
                                            }) /
                                  compute_charge();
        CHECK(std::abs(covariance - (i == j ? 0.36 + 10 * diffusivity[i] : 0)) < 0.01 * 10 * diffusivity[i]);
      }
    }
  }
}

TEST_CASE("diffusion in irregular tissue dissipates energy, and conserves charge with fixed steps") {
  for (unsigned seed = 0; seed < 6; ++seed) {
    INFO("seed ", seed);
    Tissue tissue = make_irregular_tissue(seed);
    const bool multirate = seed % 2 == 1;
    MonodomainSolver solver(
        tissue, {.dt_ms = multirate ? 0 : 0.001, .multirate = multirate, .correct_velocity = false});
    std::mt19937 generator(seed);
    set_voltage(solver, *tissue.grid,
                [&](const Point&) { return static_cast<float>(generator() % 100) / 10; });
    const auto compute_charge = [&] {
      return integrate(solver, tissue, [](const Point&, double v) { return v; });
    };
    const auto compute_energy = [&] {
      return integrate(solver, tissue,
                       [mean = compute_charge() / integrate(solver, tissue, [](const Point&, double) {
                                 return 1.0;
                               })](const Point&, double v) { return (v - mean) * (v - mean); });
    };
    const double initial_charge = compute_charge();
    for (int iteration = 1; iteration <= 4; ++iteration) {
      const double previous_energy = compute_energy();
      solver.advance_to(multirate ? 10 * iteration : 0.5 * iteration);
      CHECK(compute_energy() < previous_energy);
    }
    if (!multirate) CHECK(compute_charge() == doctest::Approx(initial_charge).epsilon(1e-5));
  }
}

TEST_CASE("a time step above the diffusion stability limit is subdivided") {
  const Tissue tissue =
      make_box_tissue({4, 1, 1}, 0.1, {get_cell_model("tnnp04").make_default_membrane(CellType::kEpi)},
                      [](const Point&, TissueCell& cell) {
                        cell.diffusivity_mm2_per_ms.fill(0.154F);
                        return true;
                      });
  const auto distal_slots =
      select_slots(*tissue.grid, [](const Point& position) { return position[0] > 3.95; });
  std::vector<float> activation_times_ms;
  for (const double dt_ms : {0.02, 0.005}) {
    MonodomainSolver solver(tissue, {.dt_ms = dt_ms, .multirate = false, .correct_velocity = false});
    solver.add_stimulus(
        {select_slots(*tissue.grid,
                      [](const Point& position) { return position[0] < 1 && position[1] < 0.75; }),
         0, 2, 80});
    solver.advance_to(10);
    activation_times_ms.push_back(solver.sample_cells(distal_slots)[0].activation_ms);
  }
  CHECK(activation_times_ms[0] == doctest::Approx(activation_times_ms[1]).epsilon(0.05));
}

TEST_CASE("cut links and an insulating barrier two cells thick block propagation") {
  for (const bool use_cut_links : {true, false}) {
    const auto get_signed_offset = [](const Point& position) {
      return position[0] + 0.4 * position[1] + 0.3 * position[2] - 6.02;
    };
    const Tissue tissue = make_box_tissue(
        {10, 4, 3}, 0.5, {get_cell_model("tp06").make_default_membrane(CellType::kEpi)},
        [&](const Point& position, TissueCell& cell) {
          cell.fibre = {0.8F, 0.48F, 0.36F};
          if (use_cut_links || std::abs(get_signed_offset(position)) > 0.45)
            cell.diffusivity_mm2_per_ms = niederer::kDiffusivity;
          for (int link = 0; use_cut_links && link < kLinkCount; ++link) {
            const Index3& link_offset = kLinkOffsets[link];
            if (get_signed_offset(position) *
                    get_signed_offset({position[0] + 0.5 * link_offset[0], position[1] + 0.5 * link_offset[1],
                                       position[2] + 0.5 * link_offset[2]}) <
                0)
              cell.cut_links |= 1U << link;
          }
          return true;
        });
    MonodomainSolver solver(tissue, {});
    solver.add_stimulus(niederer::make_corner_stimulus(*tissue.grid));
    solver.advance_to(60);
    const auto far_slots =
        select_slots(*tissue.grid, [&](const Point& position) { return get_signed_offset(position) > 0; });
    const auto near_slots =
        select_slots(*tissue.grid, [&](const Point& position) { return get_signed_offset(position) < -0.5; });
    REQUIRE_FALSE(far_slots.empty());
    REQUIRE_FALSE(near_slots.empty());
    for (const CellSample& cell : solver.sample_cells(far_slots)) REQUIRE(cell.voltage_mv < -85);
    for (const CellSample& cell : solver.sample_cells(near_slots)) REQUIRE(cell.activation_ms > 0);
  }
}

TEST_CASE("negative, NaN and excessive diffusivities are rejected") {
  for (const float diffusivity : {-1.0F, NAN, 1e6F}) {
    const Tissue tissue =
        make_box_tissue({1, 1, 1}, 0.1, {make_passive_membrane()}, [=](const Point&, TissueCell& cell) {
          cell.diffusivity_mm2_per_ms.fill(diffusivity);
          return true;
        });
    CHECK_THROWS_AS(MonodomainSolver(tissue, {.correct_velocity = false}), InputError);
  }
}

}  // namespace
}  // namespace gheart::testing
