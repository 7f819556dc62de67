// Whole-heart simulations. Most use coarse grids; the "full" suite also covers the default spacing.
#include <glm/gtc/quaternion.hpp>

#include <format>

#include "server/base/join.hpp"
#include "server/simulation/geometry/shape_resolver.hpp"
#include "tests/simulation/helpers.hpp"

namespace gheart::simulation::test {
namespace {

using doctest::Contains;

const std::string kCoarseSpacing = "anatomy.spacing_mm=1.5";

v1::Summary run_heart_example(const std::string& example, const Overrides& overrides) {
  return run_to_end(make_example_simulation(example, overrides))->compute_summary();
}

void check_normal_ecg(const v1::Summary& summary) {
  const v1::EcgResult& ecg = summary.ecg();
  MESSAGE(std::format("activation {:.0f} ms, QRS {:.0f} ms, QT {:.0f} ms", summary.total_activation_ms(),
                      ecg.qrs_ms(), ecg.qt_ms()));
  CHECK(summary.stimuli(0).captured());
  CHECK(summary.activated_fraction() > 0.999);
  CHECK((summary.total_activation_ms() >= 60 && summary.total_activation_ms() <= 110));
  CHECK((ecg.qrs_ms() >= 70 && ecg.qrs_ms() <= 115));
  CHECK((ecg.qt_ms() >= 340 && ecg.qt_ms() <= 440));
  for (const auto& expected :
       std::map<std::string, int>{{"I", 1}, {"II", 1}, {"V5", 1}, {"V6", 1}, {"aVR", -1}, {"V1", -1}}) {
    CAPTURE(expected.first);
    const v1::LeadResult& lead = ecg.leads().at(expected.first);
    CHECK(expected.second * (lead.qrs_max_mv() + lead.qrs_min_mv()) > 0.05);
    if (expected.first != "V1") CHECK(expected.second * lead.t_mv() > 0.02);
  }
  CHECK_FALSE(summary.reentry().detected());
}

/// Checks the documented results of the five heart examples on one anatomy.
void check_heart_examples(const Overrides& anatomy) {
  const v1::Summary sinus = run_heart_example("sinus.toml", anatomy);
  check_normal_ecg(sinus);
  CHECK(get_probe_activation_ms(sinus, "septum") + 20 < get_probe_activation_ms(sinus, "lateral"));

  Overrides qrs_overrides = anatomy;
  qrs_overrides.emplace_back("duration_ms=300");
  const v1::Summary blocked = run_heart_example("bundle_branch_block.toml", qrs_overrides);
  CHECK(blocked.ecg().qrs_ms() >= 120);
  CHECK(blocked.ecg().leads().at("V1").qrs_min_mv() < -3 * blocked.ecg().leads().at("V1").qrs_max_mv());
  CHECK(blocked.ecg().leads().at("V6").qrs_max_mv() > -3 * blocked.ecg().leads().at("V6").qrs_min_mv());
  const v1::Summary paced = run_heart_example("resynchronisation.toml", qrs_overrides);
  CHECK((paced.stimuli(0).captured() && paced.stimuli(1).captured()));
  CHECK(paced.total_activation_ms() < blocked.total_activation_ms() - 20);
  CHECK(paced.ecg().qrs_ms() < blocked.ecg().qrs_ms() - 20);

  const v1::Summary ischemic = run_heart_example("ischemia.toml", qrs_overrides);
  for (const char* lead : {"V3", "V4"})
    CHECK(ischemic.ecg().leads().at(lead).st_mv() > sinus.ecg().leads().at(lead).st_mv() + 0.1);

  const v1::Summary drug_summary = run_heart_example("dofetilide.toml", anatomy);
  CHECK(drug_summary.ecg().qt_ms() > sinus.ecg().qt_ms() + 8);
  MESSAGE(
      std::format("QRS in block {:.0f} ms, paced {:.0f} ms; ST in V3 {:.2f} mV, from {:.2f}; QT with "
                  "dofetilide {:.0f} ms",
                  blocked.ecg().qrs_ms(), paced.ecg().qrs_ms(), ischemic.ecg().leads().at("V3").st_mv(),
                  sinus.ecg().leads().at("V3").st_mv(), drug_summary.ecg().qt_ms()));
}

Overrides get_strocchi_overrides() {
  const auto file = testing::require_test_data("hearts/strocchi01/labels_0p5mm.nii.gz");
  return Overrides{std::format("anatomy={{file='{}',labels={{lv_wall=1,rv_wall=2}}}}", file.string())};
}

/// A lead's amplitude is its peak-to-peak voltage within the QRS complex.
void check_grid_convergence(const Overrides& anatomy) {
  std::vector<v1::EcgResult> results;
  for (const std::string spacing : {"0.7", "0.5", "0.35"}) {
    Overrides overrides = anatomy;
    overrides.push_back("anatomy.spacing_mm=" + spacing);
    if (spacing != "0.5") overrides.emplace_back("duration_ms=130");
    const v1::Summary summary = run_heart_example("sinus.toml", overrides);
    if (spacing == "0.5") check_normal_ecg(summary);
    results.push_back(summary.ecg());
  }
  const auto compute_relative_range = [&](const auto& measure) {
    const auto [min_value, max_value] =
        std::minmax({measure(results[0]), measure(results[1]), measure(results[2])});
    return max_value / min_value - 1;
  };
  const double qrs_variation = compute_relative_range([](const v1::EcgResult& ecg) { return ecg.qrs_ms(); });
  CHECK(qrs_variation < 0.1);
  REQUIRE(results[0].leads_size() == 12);
  double max_amplitude_variation = 0;
  for (const auto& lead : results[0].leads()) {
    CAPTURE(lead.first);
    const double amplitude_variation = compute_relative_range([&](const v1::EcgResult& ecg) {
      return ecg.leads().at(lead.first).qrs_max_mv() - ecg.leads().at(lead.first).qrs_min_mv();
    });
    CHECK(amplitude_variation < 0.1);
    max_amplitude_variation = std::max(max_amplitude_variation, amplitude_variation);
  }
  MESSAGE(std::format("grids differ by {:.1f}% in width and at most {:.1f}% in amplitude",
                      100 * qrs_variation, 100 * max_amplitude_variation));
}

TEST_CASE("the built-in heart has a normal ECG on a coarse grid") {
  check_normal_ecg(run_heart_example("sinus.toml", {kCoarseSpacing}));
}

TEST_CASE("right bundle branch block delays the right ventricle, and makes the terminal QRS positive in V1") {
  const auto simulation = run_to_end(
      make_example_simulation("sinus.toml", {kCoarseSpacing, "duration_ms=220", "rhythm.block=right",
                                             "probes.0={name='right',site='rv_free_wall'}"}));
  const v1::Summary summary = simulation->compute_summary();
  CHECK(summary.ecg().qrs_ms() >= 120);
  const v1::Summary normal = run_heart_example(
      "sinus.toml", {kCoarseSpacing, "duration_ms=110", "probes.0={name='right',site='rv_free_wall'}"});
  CHECK(get_probe_activation_ms(summary, "right") > get_probe_activation_ms(normal, "right") + 40);
  CHECK(std::abs(get_probe_activation_ms(summary, "lateral") - get_probe_activation_ms(normal, "lateral")) <
        2);
  CHECK(simulation->get_traces().ecg(6).values_mv(100) > 0.1);
}

TEST_CASE("a stimulus sphere in a cavity is rejected, and a named site in scar moves to viable tissue") {
  const auto model = build_anatomy(parse_scenario("", "a", {kCoarseSpacing}));
  const glm::dvec3 cavity = model->get_heart_frame()->lv_centre_mm;
  const std::string sphere =
      std::format("stimuli.0.sphere_mm={{center=[{},{},{}],radius=3}}", cavity.x, cavity.y, cavity.z);
  CHECK(capture_scenario_error("", {kCoarseSpacing, sphere}).c_str() ==
        Contains(std::format("nearest is {:.1f} mm", model->find_nearest_cell(cavity).distance_mm).c_str()));
  const v1::Summary summary = run_scenario(
      "duration_ms = 30\nstimuli = [{ site = 'lv_lateral' }]\n"
      "regions = [{ kind = 'scar', site = 'lv_lateral', radius_mm = 8 }]",
      {kCoarseSpacing});
  CHECK(summary.stimuli(0).captured());
  CHECK(std::abs(summary.stimuli(0).moved_mm() - 8) < 1);
  CHECK(has_warning(summary, "moved 8."));
}

TEST_CASE("named sites resolve to their walls, and conditions select cells by ventricular coordinates") {
  const auto model = build_anatomy(parse_scenario("", "a", {kCoarseSpacing}));
  ShapeResolver resolver(*model);
  const auto get_site_coordinates = [&](const std::string& site) {
    return model
        ->compute_cell(model->find_nearest_cell(resolver.find_site(get_named_site(site)).value()).slot)
        .coordinates;
  };
  CHECK(get_site_coordinates("lv_anterior").aha_segment == 7);
  CHECK(get_site_coordinates("lv_inferior").aha_segment == 10);
  CHECK(get_site_coordinates("lv_lateral").transmural > 0.8);
  CHECK(get_site_coordinates("lv_septum").wall == anatomy::Wall::kSeptum);
  CHECK(get_site_coordinates("rv_free_wall").wall == anatomy::Wall::kRightFree);
  CHECK((get_site_coordinates("rv_apex").is_nearer_right_cavity() &&
         get_site_coordinates("rv_apex").apicobasal < 0.35));
  const auto count_cells = [&](const std::string& conditions) {
    return std::ssize(
        resolver.select_cells(parse_test_event("[region]\n" + conditions).region().shape(), nullptr));
  };
  CHECK(count_cells("part = 'lv'") + count_cells("part = 'rv'") == model->get_grid()->get_cell_count());
  CHECK(count_cells("rotation_deg = [150, -150]") == count_cells("rotation_deg = [150, 210]"));
  CHECK(count_cells("rotation_deg = [150, -150]") + count_cells("rotation_deg = [-150, 150]") ==
        model->get_grid()->get_cell_count());
  CHECK(count_cells("aha = [7, 13]") == count_cells("aha = 7") + count_cells("aha = 13"));
  CHECK(count_cells("aha = 7\ntransmural = [0, 0.5]") < 0.6 * count_cells("aha = 7"));
}

TEST_CASE("a closed ablation line through the left free wall isolates the enclosed tissue") {
  const auto model = build_anatomy(parse_scenario("", "a", {kCoarseSpacing}));
  ShapeResolver resolver(*model);
  std::vector<std::string> ring;
  for (int step = 0; step <= 6; ++step) {
    const double angle = glm::radians(60.0 * (step % 6));
    const glm::dvec3 position =
        resolver.find_site({Surface::kEpicardium, 0.6 + 0.2 * std::sin(angle), 180 + 30 * std::cos(angle)})
            .value();
    ring.push_back(std::format("[{},{},{}]", position.x, position.y, position.z));
  }
  const v1::Summary summary = run_heart_example(
      "sinus.toml", {kCoarseSpacing, "duration_ms=200",
                     std::format("regions.0={{kind='lesion',radius_mm=0.5,line_mm=[{}]}}", join(ring, ","))});
  CHECK(count_probe_beats(summary, "lateral") == 0);
  CHECK(summary.activated_fraction() > 0.9);
}

TEST_CASE("without a chest pose the electrodes use the heart's axes, and the summary has a warning") {
  const testing::TemporaryDirectory directory;
  const auto upright = run_to_end(make_simulation("duration_ms = 130\necg.pose = 'heart'", {kCoarseSpacing}));
  const BrickGrid& grid = upright->get_grid();
  io::ImageGeometry geometry = upright->get_anatomy()->get_grid_geometry();
  std::vector<std::uint8_t> labels(geometry.get_voxel_count());
  for (std::int64_t slot = 0; slot < grid.get_slot_count(); ++slot) {
    if (!grid.is_tissue(slot) || upright->get_anatomy()->get_phase(slot) < 0.5) continue;
    const Index3 position = grid.get_point(slot);
    labels[geometry.get_linear_index({position[0], position[1], position[2]})] =
        static_cast<std::uint8_t>(upright->get_anatomy()->get_part(slot));
  }
  geometry.steps_mm = glm::mat3_cast(glm::angleAxis(2.5, glm::dvec3(0, 1, 0))) * geometry.steps_mm;
  io::write_image(directory / "turned.nii", geometry, labels);
  const auto rotated =
      run_to_end(make_simulation("duration_ms = 130\nanatomy.labels = { lv_wall = 1, rv_wall = 2 }",
                                 {kCoarseSpacing, "anatomy.file=" + (directory / "turned.nii").string()}));
  CHECK(has_warning(rotated->compute_summary(), "heart's own axes"));
  CHECK_FALSE(has_warning(upright->compute_summary(), "heart's own axes"));
  glm::dvec3 products(0);
  for (int lead = 0; lead < 12; ++lead) {
    for (int row = 0; row <= 130; ++row) {
      const double a = upright->get_traces().ecg(lead).values_mv(row);
      const double b = rotated->get_traces().ecg(lead).values_mv(row);
      products += glm::dvec3(a * b, a * a, b * b);
    }
  }
  CHECK(products.x / std::sqrt(products.y * products.z) > 0.9);
}

TEST_SUITE("full") {
  TEST_CASE("the heart examples give their documented results on the built-in heart") {
    check_heart_examples({kCoarseSpacing});
  }

  TEST_CASE("the heart examples give their documented results on strocchi01" *
            doctest::test_suite("full_data")) {
    check_heart_examples({get_strocchi_overrides().front(), "anatomy.spacing_mm=1"});
  }

  TEST_CASE("the built-in heart has a normal ECG at 0.5 mm, and the same QRS at 0.7 and 0.35 mm") {
    check_grid_convergence({});
  }

  TEST_CASE("strocchi01 has a normal ECG at 0.5 mm, and the same QRS at 0.7 and 0.35 mm" *
            doctest::test_suite("full_data")) {
    check_grid_convergence(get_strocchi_overrides());
  }

  TEST_CASE("the paper example fits its grid, activates fully, and repolarises early in ischemic tissue") {
    const auto simulation = run_to_end(make_example_simulation("paper.toml"));
    const Index3 dims = simulation->get_grid().get_dims();
    CHECK((dims[0] <= 200 && dims[1] <= 200 && dims[2] <= 300));
    const v1::Summary summary = simulation->compute_summary();
    CHECK(summary.dt_ms() == 0.02);
    CHECK(summary.activated_fraction() > 0.999);
    CHECK(get_probe_apd90_ms(summary, "ischemic") < get_probe_apd90_ms(summary, "healthy") - 20);
  }
}

}  // namespace
}  // namespace gheart::simulation::test
