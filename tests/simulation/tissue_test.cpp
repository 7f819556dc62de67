#include <format>
#include <random>

#include "server/simulation/cell_study.hpp"
#include "server/simulation/tissue/physiology.hpp"
#include "tests/simulation/helpers.hpp"
#include "tests/support/max_error.hpp"

namespace gheart::simulation::test {
namespace {

using doctest::Approx;
using doctest::Contains;

/// Exposes the per-cell properties and membrane parameters that a scenario passes to the solver.
class TissueInspector {
 public:
  TissueInspector(const std::string& text, const Overrides& overrides) {
    const v1::Scenario scenario = parse_scenario(text, "test.toml", overrides);
    model_ = build_anatomy(scenario);
    const auto map = std::make_shared<TissueMap>(scenario, *model_);
    ShapeResolver resolver(*model_);
    for (const v1::Region& region : scenario.regions()) map->add_region(region, "region", resolver);
    for (const v1::Drug& drug : scenario.drugs()) map->add_drug(drug, "drug");
    tissue_ = Physiology(scenario, model_, map).make_tissue();
  }

  TissueCell get_cell(double x_mm) const {
    const std::int64_t slot = model_->find_nearest_cell({x_mm, 0, 0}).slot;
    std::array<TissueCell, kBrickCells> cells;
    tissue_.fill_brick_cells(slot / kBrickCells, cells);
    return cells[slot % kBrickCells];
  }
  double get_parameter(double x_mm, const std::string& name) {
    return *tissue_.membranes[get_cell(x_mm).membrane].find_parameter(name);
  }
  /// The ratio of parameter `name` at `x_mm` to its default in the epicardial TP06 model.
  double get_scale_factor(double x_mm, const std::string& name) {
    return get_parameter(x_mm, name) /
           *get_cell_model("tp06").make_default_membrane(CellType::kEpi).find_parameter(name);
  }

 private:
  std::shared_ptr<const anatomy::Model> model_;
  Tissue tissue_;
};

TEST_CASE("0.1334 S/m, 140 /mm and 1 uF/cm2 give a diffusivity of 0.0953 mm2/ms") {
  const TissueCell cell =
      TissueInspector(kCableScenario, {"tissue.conductivity_s_per_m=0.1334,0.0176,0.007"}).get_cell(3);
  CHECK(cell.diffusivity_mm2_per_ms[0] == Approx(0.0953).epsilon(1e-4));
  CHECK(cell.diffusivity_mm2_per_ms[1] == Approx(0.01257).epsilon(1e-4));
  CHECK(cell.diffusivity_mm2_per_ms[2] == Approx(0.005).epsilon(1e-4));
}

TEST_CASE("a uniform stimulus gives the same trace in a cell, a sheet and a block") {
  const auto record_trace = [](const std::string& size) {
    const auto simulation =
        run_to_end(make_simulation("duration_ms = 400\nstimuli = [{ part = 'tissue', start_ms = 5 }]\n"
                                   "probes = [{ position_mm = [0, 0, 0] }]",
                                   {"anatomy.slab_mm=" + size}));
    CHECK(simulation->compute_summary().stimuli(0).captured());
    return simulation->get_traces().probes(0).values_mv();
  };
  const auto cell = record_trace("0,0,0");
  CHECK(*std::ranges::max_element(cell) > 20);
  for (const std::string size : {"4,4,0", "3,3,3"}) {
    const auto other = record_trace(size);
    double max_difference_mv = 0;
    for (int row = 0; row < cell.size(); ++row)
      testing::update_max_error(max_difference_mv, other[row] - cell[row]);
    CHECK(max_difference_mv < 0.05);
  }
}

TEST_CASE("scale factors of 1, a zero dose and zero severity do not change the result") {
  const auto compute_voltages = [](const Overrides& overrides) {
    return run_to_end(make_simulation(kCableScenario, overrides))->take_snapshot()->voltage_mv;
  };
  const std::vector<float> baseline = compute_voltages({});
  CHECK(compute_voltages({"tissue.scale={g_na=1,g_cal=1,g_kr=1,g_ks=1,g_nal=1}",
                          "tissue.restitution_slope=1.1"}) == baseline);
  CHECK(compute_voltages({"drugs.0={name='verapamil',dose_nmol_per_l=0}"}) == baseline);
  CHECK(compute_voltages({"regions.0={kind='ischemia',severity=0,box_mm=[[8,0,0],[9,0,0]]}"}) == baseline);
}

TEST_CASE("conduction velocity matches the request along the fibre, sheet and normal axes") {
  const std::string velocities = "tissue.velocity_m_per_s=0.7,0.45,0.25";
  CHECK(compute_relative_error(compute_cable_velocity(run_scenario(kCableScenario, {velocities})), 0.7) <
        0.05);
  CHECK(compute_relative_error(compute_cable_velocity(run_scenario(
                                   kCableScenario, {velocities, "fibres={direction=[0,1,0],sheet=[1,0,0]}"})),
                               0.45) < 0.05);
  CHECK(compute_relative_error(
            compute_cable_velocity(run_scenario(
                kCableScenario, {velocities, "duration_ms=80", "fibres={direction=[0,1,0],sheet=[0,0,1]}"})),
            0.25) < 0.05);
  for (const CellModel& model : get_cell_models()) {
    CAPTURE(model.name);
    const v1::Summary summary = run_scenario(kCableScenario, {"tissue.model=" + model.name});
    CHECK(compute_relative_error(compute_cable_velocity(summary), 0.65) < 0.05);
    CHECK(compute_relative_error(summary.median_velocity_m_per_s(), 0.65) < 0.05);
  }
}

TEST_CASE("drug block matches the tabulated values, and multiple drugs combine multiplicatively") {
  TissueInspector dofetilide(kCableScenario, {"drugs.0={name='dofetilide',dose_nmol_per_l=2}"});
  CHECK(dofetilide.get_scale_factor(0, "g_kr") == Approx(1 - 0.304).epsilon(1e-3));
  TissueInspector two_drugs(kCableScenario,
                            {"drugs.0={name='verapamil',dose_nmol_per_l=81}",
                             "drugs.1={dose_nmol_per_l=30,ic50_nmol_per_l={g_cal=10},hill={g_cal=2}}"});
  CHECK(two_drugs.get_scale_factor(0, "g_kr") == Approx(1 - 0.228).epsilon(1e-3));
  CHECK(two_drugs.get_scale_factor(0, "g_cal") == Approx((1 - 0.269) / 10).epsilon(1e-3));
}

TEST_CASE("the steepest restitution set has its published conductances") {
  TissueInspector steep(kCableScenario, {"tissue.restitution_slope=1.8"});
  CHECK(steep.get_parameter(0, "g_kr") == Approx(0.172));
  CHECK(steep.get_parameter(0, "g_ks") == Approx(0.441));
  CHECK(steep.get_parameter(0, "g_pca") == Approx(0.8666));
  CHECK(steep.get_parameter(0, "tau_f_factor") == Approx(2));
}

TEST_CASE("ischemia decays over three border widths, and scales with severity") {
  const std::string region = "regions.0={kind='ischemia',box_mm=[[0,0,0],[4,0,0]]}";
  TissueInspector full_severity(kCableScenario, {region});
  CHECK(full_severity.get_parameter(4, "k_o_mM") == 9);
  CHECK(full_severity.get_scale_factor(4, "g_na") == Approx(0.75));
  CHECK(full_severity.get_parameter(4, "g_katp") == Approx(0.0128));
  CHECK(full_severity.get_parameter(5.5, "g_katp") == 0);
  CHECK(full_severity.get_scale_factor(6.5, "g_cal") == Approx(0.875).epsilon(0.01));
  CHECK(full_severity.get_scale_factor(9.5, "g_cal") == 1);
  CHECK(full_severity.get_parameter(9, "k_o_mM") == Approx(7.2).epsilon(0.02));
  CHECK(full_severity.get_parameter(14.5, "k_o_mM") == 5.4);
  CHECK(TissueInspector(kCableScenario, {region, "regions.0.severity=0.5"}).get_parameter(2, "k_o_mM") ==
        Approx(7.2));
}

TEST_CASE(
    "ischemic cells start pre-paced: depolarised by the Nernst shift, and with a short action potential") {
  const auto simulation =
      run_to_end(make_simulation(kCableScenario, {"duration_ms=420", "regions.0={kind='ischemia'}"}));
  const auto healthy = run_to_end(make_simulation(kCableScenario, {"duration_ms=420"}));
  const double shift_mv =
      simulation->get_traces().probes(1).values_mv(0) - healthy->get_traces().probes(1).values_mv(0);
  CHECK(std::abs(shift_mv - 26.7 * std::log(9 / 5.4)) < 2);
  CHECK(get_probe_apd90_ms(simulation->compute_summary(), "far") <
        get_probe_apd90_ms(healthy->compute_summary(), "far") - 80);
  CHECK(compute_cable_velocity(simulation->compute_summary()) <
        0.9 * compute_cable_velocity(healthy->compute_summary()));
}

TEST_CASE("a ramp interpolates a concentration and a conductance linearly") {
  TissueInspector ramp(kCableScenario,
                       {"regions.0={ramp_mm=[[4,0,0],[16,0,0]],ca_o_mmol_per_l=3,scale={g_ks=3}}"});
  for (const double x_mm : {0.0, 4.0, 7.0, 10.0, 14.5, 20.0}) {
    const double fraction = std::clamp((x_mm - 4) / 12, 0.0, 1.0);
    CHECK(ramp.get_parameter(x_mm, "ca_o_mM") == Approx(2 + fraction));
    CHECK(ramp.get_scale_factor(x_mm, "g_ks") == Approx(1 + 2 * fraction));
  }
}

TEST_CASE("scar has zero diffusivity, and overlapping border zones are remodelled once") {
  TissueInspector scars(kCableScenario, {"regions.0={kind='scar',box_mm=[[5,0,0],[6,0,0]],border_mm=3}",
                                         "regions.1={kind='scar',box_mm=[[10,0,0],[11,0,0]],border_mm=3}"});
  CHECK(scars.get_cell(5.5).diffusivity_mm2_per_ms[0] == 0);
  CHECK(scars.get_scale_factor(8, "g_na") == Approx(0.38));
  CHECK(scars.get_scale_factor(14, "g_ks") == Approx(0.2));
  CHECK(scars.get_scale_factor(14.5, "g_ks") == 1);
  CHECK(scars.get_cell(8).diffusivity_mm2_per_ms[0] == scars.get_cell(0).diffusivity_mm2_per_ms[0]);
  CHECK(scars.get_cell(8).diffusivity_mm2_per_ms[1] ==
        Approx(scars.get_cell(0).diffusivity_mm2_per_ms[1] / 10));
}

TEST_CASE("two cell models in one tissue each retain their APD90") {
  const Overrides base{"duration_ms=450", "anatomy.slab_mm=40,0,0", "probes.1.position_mm=35,0,0"};
  const auto run_with_override = [&](const std::string& extra_override) {
    Overrides overrides = base;
    overrides.push_back(extra_override);
    return run_scenario(kCableScenario, overrides);
  };
  const v1::Summary mixed = run_with_override("regions.0={model='torord',box_mm=[[20,0,0],[40,0,0]]}");
  CHECK(std::abs(get_probe_apd90_ms(mixed, "near") -
                 get_probe_apd90_ms(run_with_override("tissue.model=tp06"), "near")) < 5);
  CHECK(std::abs(get_probe_apd90_ms(mixed, "far") -
                 get_probe_apd90_ms(run_with_override("tissue.model=torord"), "far")) < 5);
  CHECK(get_probe_apd90_ms(mixed, "near") - get_probe_apd90_ms(mixed, "far") > 40);
}

TEST_CASE("a setting that the cell model does not support causes an error or a warning") {
  CHECK(capture_scenario_error(kCableScenario, {"tissue.scale.g_nal=2"}).c_str() ==
        Contains("tp06 has no g_nal"));
  CHECK(capture_scenario_error(kCableScenario, {"tissue.model=tnnp04", "tissue.restitution_slope=1.8"})
            .c_str() == Contains("tp06"));
  CHECK(capture_scenario_error(kCableScenario, {"record.states=Cai"}).c_str() == Contains("Ca_i_mM"));
  CHECK(has_warning(make_simulation(kCableScenario, {"tissue.scale={g_nal=2,g_kr=0.5}"})->compute_summary(),
                    "g_nal"));
}

TEST_CASE("no wave crosses an oblique lesion of 1 mm, on grids up to 1 mm") {
  std::mt19937 generator(11);
  std::uniform_real_distribution<double> unit_distribution;
  for (int trial = 0; trial < 8; ++trial) {
    const std::string scenario = std::format(
        R"(duration_ms = 70
           anatomy = {{ slab_mm = [20, 10, 3], spacing_mm = {} }}
           fibres.direction = [1, {}, {}]
           tissue.prepace_beats = 0
           stimuli = [{{ box_mm = [[0, 0, 0], [2, 10, 3]] }}]
           probes = [{{ name = "far", position_mm = [20, 5, 1] }}]
           regions = [{{ kind = "lesion", radius_mm = 0.5, line_mm = [[{}, 0, 3], [{}, 10, 3]] }}])",
        trial % 2 == 0 ? 1 : 0.5, unit_distribution(generator), unit_distribution(generator),
        4 + 12 * unit_distribution(generator), 4 + 12 * unit_distribution(generator));
    CAPTURE(scenario);
    CHECK(count_probe_beats(run_scenario(scenario), "far") == 0);
    if (trial < 2)
      CHECK(count_probe_beats(run_scenario(scenario, {"regions.0.through_wall=false"}), "far") == 1);
  }
}

TEST_CASE("fibrosis has the requested density, depends on the seed and not the grid, and slows conduction") {
  const std::string sheet = "anatomy.slab_mm = [30, 30, 0]\nregions = [{ kind = 'fibrosis', density = 0.2 }]";
  const auto sample_fibrosis_mask = [&](const Overrides& overrides) {
    const auto simulation = make_simulation(sheet, overrides);
    const std::vector<float> codes = simulation->compute_map(MapKind::kRegions);
    std::vector<bool> fibrotic;
    fibrotic.reserve(900);
    for (int i = 0; i < 900; ++i)
      fibrotic.push_back(codes[simulation->get_anatomy()
                                   ->find_nearest_cell({i % 30 + 0.5, std::floor(i / 30.0) + 0.5, 0})
                                   .slot] == float{kFibrotic});
    return fibrotic;
  };
  const std::vector<bool> reference_mask = sample_fibrosis_mask({});
  CHECK(std::abs(std::count(reference_mask.begin(), reference_mask.end(), true) - 180) < 40);
  CHECK(sample_fibrosis_mask({"anatomy.spacing_mm=0.25"}) == reference_mask);
  CHECK(sample_fibrosis_mask({"regions.0.seed=2"}) != reference_mask);
  const Overrides wave_overrides{"duration_ms=120", "stimuli.0.box_mm=[[0,0,0],[1,30,0]]"};
  CHECK(run_scenario(sheet, wave_overrides).total_activation_ms() > 1.1 * 29 / 0.65);
}

TEST_CASE("APD90 decreases with the diastolic interval, more so for a higher restitution_slope") {
  const auto compute_restitution_curve = [](const std::string& slope, bool is_dynamic) {
    std::vector<std::string> warnings;
    const Membrane cell =
        make_scenario_membrane(parse_scenario("tissue.restitution_slope = " + slope), warnings);
    const Pacing pacing{.beat_count = 4, .cycle_ms = 600};
    return is_dynamic ? measure_dynamic_restitution(cell, pacing, 0.05)
                      : measure_s1s2_restitution(cell, pacing, 0.05);
  };
  const auto compute_apd_decrease_ms = [](const std::vector<RestitutionPoint>& points) {
    REQUIRE(points.size() > 10);
    CHECK(points.back().diastolic_interval_ms < points.front().diastolic_interval_ms - 150);
    return points.front().apd90_ms - points.back().apd90_ms;
  };
  const double shallow_decrease_ms = compute_apd_decrease_ms(compute_restitution_curve("0.7", false));
  CHECK(shallow_decrease_ms > 20);
  CHECK(compute_apd_decrease_ms(compute_restitution_curve("1.8", false)) > shallow_decrease_ms + 20);
  CHECK(compute_apd_decrease_ms(compute_restitution_curve("1.1", true)) > 30);
}

}  // namespace
}  // namespace gheart::simulation::test
