// End-to-end wave propagation through whole models, using `gheart run`.
#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/json_util.h>

#include <format>

#include "tests/anatomy/common.hpp"
#include "tests/support/shell.hpp"

namespace gheart::anatomy::test {
namespace {

struct WaveSummary {
  double activated_fraction;
  double total_activation_ms;
  double tissue_ml;
};

/// Stimulates a ball of tissue. `anatomy` is the body of the scenario's [anatomy] table.
WaveSummary simulate_wave(const std::string& anatomy, glm::dvec3 centre, double radius_mm,
                          double duration_ms) {
  const testing::TemporaryDirectory directory;
  write_file(directory / "wave.toml",
             std::format("duration_ms = {}\n[anatomy]\n{}\n[tissue]\nprepace_beats = 0\n[record]\nevery_ms = "
                         "0\ncheckpoint_every_ms = 0\n"
                         "[[stimuli]]\nsphere_mm = {{ center = [{}, {}, {}], radius = {} }}\n",
                         duration_ms, anatomy, centre.x, centre.y, centre.z, radius_mm));
  const std::string command =
      std::format("cd '{}' && '{}' run wave.toml -o run >log 2>&1", directory.get_path().string(),
                  testing::get_gheart_executable().string());
  const int status = testing::run_shell_command(command);
  REQUIRE_MESSAGE(status == 0, read_file(directory / "log"));
  google::protobuf::Struct summary;
  REQUIRE(
      google::protobuf::util::JsonStringToMessage(read_file(directory / "run/summary.json"), &summary).ok());
  const auto get_number = [&](const char* key) { return summary.fields().at(key).number_value(); };
  return {get_number("activated_fraction"), get_number("total_activation_ms"), get_number("tissue_ml")};
}

}  // namespace

TEST_CASE("a wave stops at an oblique gap or scar of 1 mm" * doctest::test_suite("full")) {
  const testing::TemporaryDirectory directory;
  const glm::dvec3 normal = glm::normalize(glm::dvec3(3, 2, 2));
  const fs::path file = write_label_image(
      directory / "block.nrrd", make_box_grid(glm::dvec3(-8), glm::dvec3(8), glm::dvec3(0.5)),
      [&](glm::dvec3 position_mm) { return std::abs(glm::dot(position_mm, normal)) > 0.5 ? 1 : 2; });
  for (const double spacing : {0.5, 1.0}) {
    const auto compute_activated_fraction = [&](const char* labels) {
      return simulate_wave(std::format("file = '{}'\nspacing_mm = {}\nlabels = {{ {} }}", file.string(),
                                       spacing, labels),
                           -6.0 * normal, 3, 60)
          .activated_fraction;
    };
    CHECK(compute_activated_fraction("tissue = [1, 2]") == 1);
    CHECK(compute_activated_fraction("tissue = 1") == approx_relative(0.03, 0.5));
    CHECK(compute_activated_fraction("tissue = 1, scar = 2") == approx_relative(0.03, 0.5));
  }
}

TEST_CASE("activation time is independent of the file's frame and voxel size" * doctest::test_suite("full")) {
  const testing::TemporaryDirectory directory;
  const auto compute_activation_ms = [&](const char* name, const io::ImageGeometry& grid) {
    const fs::path file = write_label_image(directory / name, grid, get_phantom_label);
    const WaveSummary wave = simulate_wave(
        std::format("file = '{}'\nspacing_mm = 1\nlabels = {{ ventricles = [1, 2] }}", file.string()),
        {-20, 15, -30}, 4, 240);
    CHECK(wave.activated_fraction > 0.999);
    return wave.total_activation_ms;
  };
  const io::ImageGeometry thick_grid = make_phantom_grid({0.5, 0.5, 2});
  const io::ImageGeometry swapped_grid{
      {thick_grid.dims.y, thick_grid.dims.x, thick_grid.dims.z},
      thick_grid.origin_mm,
      {thick_grid.steps_mm[1], thick_grid.steps_mm[0], thick_grid.steps_mm[2]}};
  CHECK(compute_activation_ms("ras.nii.gz", swapped_grid) ==
        approx_relative(0.02, compute_activation_ms("lps.nrrd", make_phantom_grid(glm::dvec3(1)))));
}

TEST_CASE("every external heart, in every form, has its volume and activates from one stimulus" *
          doctest::test_suite("full_data")) {
  struct HeartCase {
    const char* file;
    const char* labels;
    /// From the data set's documentation; 0 for a surface that encloses no volume by itself.
    double volume_ml;
  };
  for (const HeartCase& heart_case :
       std::vector<HeartCase>{{"vh_female/labels_0p5mm.nii.gz", "lv_wall = [1, 5], rv_wall = [2]", 316.73},
                              {"vh_female/VH_F_Heart.glb", "lv_wall = [1, 3], rv_wall = [5]", 316.73},
                              {"strocchi01/labels_0p5mm.nii.gz", "lv_wall = [1], rv_wall = [2]", 209.91},
                              {"strocchi01/biventricular_closed.stl", "", 209.92},
                              {"strocchi01/extracted_regions_left_ventricle.vtk", "", 0},
                              {"strocchi01/extracted_regions_right_ventricle.vtk", "", 0},
                              {"rodero01/labels_0p5mm.nii.gz", "lv_wall = [1]", 163.31},
                              {"rodero01/labels_0p5mm.nii.gz", "la_wall = [3], ra_wall = [4]", 53.07},
                              {"rodero01/rodero_01_leftventricle_surface.vtp", "", 163.31},
                              {"rodero01/heart_model.vtu", "", 164.79},
                              {"rodero01/la_input.vtu", "", 25.65},
                              {"rodero01/ra_input.vtu", "", 27.69},
                              {"ambit_generic/biv.vtu", "", 203.75},
                              {"ambit_generic/biv.vtk", "", 203.75},
                              {"ambit_generic/biv.pts", "", 203.75}}) {
    const fs::path file = testing::require_test_data(fs::path("hearts") / heart_case.file);
    const std::string anatomy =
        std::format("file = '{}'\nspacing_mm = 1\nlabels = {{ {} }}", file.string(), heart_case.labels);
    CAPTURE(anatomy);
    // The same labels in protobuf's text format.
    std::string labels;
    for (const char character : std::string_view(heart_case.labels))
      labels += character == '='               ? ":"
                : std::isdigit(character) != 0 ? std::format("'{}'", character)
                                               : std::string(1, character);
    const ModelPointer model = build_from_file(file, "labels {" + labels + "}");
    std::vector<PositionedCell> cells = collect_cells(*model, 7);
    std::erase_if(cells, [](const PositionedCell& positioned) { return positioned.cell.phase < 1; });
    const WaveSummary wave = simulate_wave(anatomy, cells[cells.size() / 2].position_mm, 5, 260);
    MESSAGE(std::format("{}: {:.2f} mL, {:.3f}% activated in {:.0f} ms", heart_case.file, wave.tissue_ml,
                        100 * wave.activated_fraction, wave.total_activation_ms));
    CHECK(wave.activated_fraction > 0.99);
    if (heart_case.volume_ml > 0) CHECK(wave.tissue_ml == approx_relative(0.01, heart_case.volume_ml));
  }
}

}  // namespace gheart::anatomy::test
