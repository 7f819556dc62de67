#include <set>

#include "tests/anatomy/common.hpp"

namespace gheart::anatomy::test {
namespace {

/// Returns the helix angle relative to the phantom's ellipsoidal surface with these `radii`.
double compute_phantom_helix_deg(const PositionedCell& positioned, glm::dvec3 radii,
                                 const glm::dmat3& pose = glm::dmat3(1)) {
  const glm::dmat3 inverse_pose = glm::transpose(pose);
  return compute_helix_deg(inverse_pose * glm::dvec3(positioned.cell.fibre),
                           inverse_pose * positioned.position_mm / (radii * radii), {0, 0, 1});
}

/// Compares a model of the phantom, rotated by `pose`, with its analytic geometry.
void check_phantom(const anatomy::Model& model, const glm::dmat3& pose = glm::dmat3(1),
                   bool has_right_ventricle = true) {
  REQUIRE(model.get_heart_frame() != nullptr);
  const HeartFrame& frame = *model.get_heart_frame();
  CHECK(glm::distance(frame.apex_mm, pose * glm::dvec3(0, 0, -70)) < 2);
  CHECK(glm::length(frame.base_mm) < 2);
  CHECK(frame.lv_wall_mm == approx_relative(0.06, 9.6));
  CHECK(frame.lv_cavity_ml == approx_relative(0.12, 2.0 / 3 * M_PI * 22 * 22 * 62e-3));
  CHECK(frame.has_right_ventricle == has_right_ventricle);
  const auto get_coordinates = [&](glm::dvec3 position) {
    return get_nearest_cell(model, pose * position).coordinates;
  };
  CHECK(get_coordinates({-26, 0, -20}).wall == Wall::kLeftFree);
  CHECK(get_coordinates({-26, 0, -21}).apicobasal == approx_relative(0.05, 0.7));
  std::vector<double> endocardial_angles;
  for (const PositionedCell& positioned : collect_cells(model, 7)) {
    const double height = glm::dot(positioned.position_mm, pose[2]);
    if (positioned.cell.coordinates.lv_endo_mm == 0 && height > -40 && height < -5)
      endocardial_angles.push_back(compute_phantom_helix_deg(positioned, {22, 22, 62}, pose));
  }
  CHECK(compute_percentile(endocardial_angles, 0.5) == approx_relative(0.05, 60));
  if (!has_right_ventricle) return;
  CHECK(glm::dot(frame.septal_axis, pose[0]) > 0.99);
  CHECK(frame.rv_wall_mm == approx_relative(0.12, 4));
  CHECK(frame.septum_mm == approx_relative(0.06, 9.7));
  CHECK(get_coordinates({26, 0, -20}).wall == Wall::kSeptum);
  CHECK(get_coordinates({54, 0, -20}).wall == Wall::kRightFree);
  CHECK(get_nearest_cell(model, pose * glm::dvec3(54, 0, -20)).part == Part::kRightVentricle);
}

}  // namespace

TEST_CASE("cavities and walls are found for any labelling of the ventricles") {
  const testing::TemporaryDirectory directory;
  const fs::path file =
      write_label_image(directory / "toy.nrrd", make_phantom_grid(glm::dvec3(1)), get_phantom_label);
  const auto build_with_labels = [&](const std::string& labels) {
    return build_from_file(file, "labels {" + labels + "}");
  };
  check_phantom(*build_with_labels("lv_wall: '1' rv_wall: '2' lv_blood: '3' rv_blood: '4'"));
  check_phantom(*build_with_labels("ventricles: ['1', '2']"));
  const ModelPointer lv_only_model = build_with_labels("lv_wall: '1'");
  check_phantom(*lv_only_model, glm::dmat3(1), false);
  CHECK(join_warnings(*lv_only_model) == ContainsText{"unmapped and therefore ignored: 2, 3, 4"});
  CHECK_FALSE(lv_only_model->get_heart_frame()->has_chest_pose);
  CHECK(format_model_report(*lv_only_model) == ContainsText{"the heart's own axes"});
}

TEST_CASE("a wall is generated around a right blood pool that has none") {
  const testing::TemporaryDirectory directory;
  const fs::path file = write_label_image(
      directory / "toy.nrrd", make_phantom_grid(glm::dvec3(0.8)),
      [](glm::dvec3 position) { return std::array{0, 2, 0, 3, 1}[get_phantom_label(position)]; });
  const ModelPointer model = build_from_file(file, "preset: 'acdc' rv_wall_mm: 4");
  check_phantom(*model);
  CHECK(model->get_part_volume_ml(Part::kRightVentricle) ==
        approx_relative(0.1, measure_label_volume_ml(get_phantom_label, kRightWall)));
  CHECK(model->find_nearest_cell({45, 0, 2}).distance_mm > 8);
  CHECK(join_warnings(*model) == ContainsText{"a wall was generated around it"});
  // The same numbers mean the opposite in another data set.
  CHECK(capture_input_error([&] { build_from_file(file); }) ==
        ContainsText{"has the labels 1, 2, 3, and data sets differ"});
  CHECK(capture_input_error([&] { build_from_file(file, "preset: 'mnms'"); }) ==
        ContainsText{"appear to be swapped"});
}

TEST_CASE("axes, coordinates and handedness are correct under arbitrary rotations") {
  const testing::TemporaryDirectory directory;
  std::mt19937 generator(3);
  for (int trial = 0; trial < 3; ++trial) {
    const glm::dmat3 pose = make_random_rotation(generator);
    io::ImageGeometry grid = make_phantom_grid(glm::dvec3(1));
    grid = {grid.dims, pose * grid.origin_mm, pose * grid.steps_mm};
    const auto get_wall_label = [&](glm::dvec3 position) {
      return int(std::set{1, 2}.contains(get_phantom_label(glm::transpose(pose) * position)));
    };
    const ModelPointer model =
        build_from_file(write_label_image(directory / "toy.nii.gz", grid, get_wall_label));
    check_phantom(*model, pose);
    // Anterior is towards +y when the septum is at +x and the base at +z.
    const std::array<std::pair<glm::dvec3, int>, 8> segments{{{{0, 27, -8}, 1},
                                                              {{23, 13, -8}, 2},
                                                              {{23, -13, -8}, 3},
                                                              {{0, -24, -30}, 10},
                                                              {{-21, -12, -30}, 11},
                                                              {{-17, 0, -50}, 16},
                                                              {{17, 0, -50}, 14},
                                                              {{0, 0, -67}, 17}}};
    for (const auto& [position, segment] : segments)
      CHECK(int(get_nearest_cell(*model, pose * position).coordinates.aha_segment) == segment);
    CHECK(get_nearest_cell(*model, pose * glm::dvec3(0, 27, -8)).coordinates.rotational_deg ==
          approx_relative(0.08, 90));
  }
}

TEST_CASE("the model is independent of the file's frame, axis order and voxel shape") {
  const testing::TemporaryDirectory directory;
  const std::string labels = "labels {lv_wall: '1' rv_wall: '2'}";
  const io::ImageGeometry reference_grid = make_phantom_grid(glm::dvec3(1));
  const ModelPointer reference =
      build_from_file(write_label_image(directory / "lps.nrrd", reference_grid, get_phantom_label), labels);
  const io::ImageGeometry flipped{reference_grid.dims,
                                  reference_grid.get_position_mm({reference_grid.dims.x - 1, 0, 0}),
                                  {-1, 0, 0, 0, 1, 0, 0, 0, 1}};
  const io::ImageGeometry swapped{{reference_grid.dims.z, reference_grid.dims.y, reference_grid.dims.x},
                                  reference_grid.origin_mm,
                                  {0, 0, 1, 0, 1, 0, 1, 0, 0}};
  for (const io::ImageGeometry& grid : {flipped, swapped, make_phantom_grid({0.5, 0.5, 2})}) {
    const ModelPointer model =
        build_from_file(write_label_image(directory / "ras.nii", grid, get_phantom_label), labels);
    check_phantom(*model);
    CHECK(model->get_tissue_volume_ml() == approx_relative(0.005, reference->get_tissue_volume_ml()));
    CHECK(glm::distance(model->get_heart_frame()->centre_mm, reference->get_heart_frame()->centre_mm) < 0.3);
    std::vector<double> angles;
    for (const auto& [position, cell] : collect_cells(*reference, 101))
      if (cell.phase == 1)
        angles.push_back(compute_line_angle_deg(cell.fibre, get_nearest_cell(*model, position).fibre));
    CHECK(compute_percentile(angles, 0.9) < 6);
  }
}

TEST_CASE(
    "a scarred heart in shifted 10 mm slices with no apex has a closed wall and the expected scar volume") {
  const testing::TemporaryDirectory directory;
  const auto get_scarred_label = [](glm::dvec3 position) {
    const int label = get_phantom_label(position);
    if (position.z < -60 || label == kRightWall || label == kRightBlood) return 0;
    return label == kLeftBlood ? 1 : label == 0 ? 0 : glm::distance(position, {-20, 8, -28}) < 17 ? 3 : 2;
  };
  const fs::path file = write_label_image(
      directory / "stack.nii.gz", make_phantom_grid({1.5, 1.5, 10}), [&](glm::dvec3 position) {
        return get_scarred_label(position - (position.z == -15   ? glm::dvec3(6, 0, 0)
                                             : position.z == -35 ? glm::dvec3(-3, 4.5, 0)
                                                                 : glm::dvec3(0)));
      });
  for (const std::string settings :
       {"preset: 'emidec'", "labels {lv_wall: '2' scar: '3'}", "preset: 'emidec' align_slices: false"}) {
    CAPTURE(settings);
    const ModelPointer model = build_from_file(file, settings);
    CHECK(model->get_part_volume_ml(Part::kScar) ==
          approx_relative(0.1, measure_label_volume_ml(get_scarred_label, 3)));
    CHECK(model->get_tissue_volume_ml() ==
          approx_relative(0.05, measure_label_volume_ml(get_scarred_label, 2) +
                                    measure_label_volume_ml(get_scarred_label, 3)));
    CHECK(join_warnings(*model) == ContainsText{"3 by 5.4 mm, 5 by 6.0 mm"});
    CHECK(join_warnings(*model) == ContainsText{"apex is missing"});
    CHECK(get_nearest_cell(*model, {-23, 8, -28}).coordinates.wall == Wall::kLeftFree);
    int min_thickness_mm = 99;
    for (double z = -58.5; z < 0; ++z)
      for (double angle = 0; angle < 6.3; angle += 0.2) {
        int wall_mm = 0;
        for (double r = 0; r < 42; ++r) {
          const glm::ivec3 position = glm::round(
              model->get_grid_geometry().to_voxel_space({r * std::cos(angle), r * std::sin(angle), z}));
          wall_mm += model->get_grid()->find_cell({position.x, position.y, position.z}) >= 0 ? 1 : 0;
        }
        min_thickness_mm = std::min(min_thickness_mm, wall_mm);
      }
    CHECK(min_thickness_mm >= 7);
  }
}

TEST_CASE(
    "in thick slices an outflow tract stays open, a bent axis is not realigned, and a flat floor is closed") {
  const testing::TemporaryDirectory directory;
  const auto compute_bend_offset = [](double z) { return glm::dvec3(0, 0.002 * z * z, 0); };
  const fs::path file = write_label_image(
      directory / "stack.nrrd", make_phantom_grid({1.5, 1.5, 10}), [&](glm::dvec3 position) {
        const int label = get_phantom_label(position - compute_bend_offset(position.z));
        if (position.z > -10 && position.x < 0 && std::abs(position.y) < 12) return 0;
        return int(label == kLeftWall || (label == kRightWall && position.z > -30));
      });
  const ModelPointer model = build_from_file(file);
  CHECK(model->get_warnings().empty());
  for (double z = -20; z < 0; ++z) CHECK(model->find_nearest_cell({3, 0, z}).distance_mm > 8);
  for (double x = 33; x < 48; ++x) {
    double min_distance_mm = 99;
    for (double z = -36; z < -24; z += 0.5)
      min_distance_mm = std::min(min_distance_mm, model->find_nearest_cell({x + 0.5, 1.5, z}).distance_mm);
    CHECK(min_distance_mm < 0.3);
  }
}

TEST_CASE("in a cylinder the helix angle is 0 at mid-wall in every direction, and linear through the wall") {
  const testing::TemporaryDirectory directory;
  for (const glm::dvec3 axis : {glm::dvec3(0, 0, 1), glm::normalize(glm::dvec3(2, 1, 3))}) {
    const auto get_radial_offset = [&](glm::dvec3 position) {
      return position - glm::dot(position, axis) * axis;
    };
    const fs::path file = write_label_image(
        directory / "tube.nrrd", make_box_grid(glm::dvec3(-44), glm::dvec3(44), glm::dvec3(0.5)),
        [&](glm::dvec3 position) {
          return int(std::abs(glm::length(get_radial_offset(position)) - 25) < 5 &&
                     std::abs(glm::dot(position, axis)) < 25);
        });
    std::vector<double> mid_wall_errors;
    std::vector<double> helix_errors;
    std::vector<double> depth_errors;
    for (const auto& [position, cell] : collect_cells(*build_from_file(file, "labels {lv_wall: '1'}"))) {
      const double expected_depth =
          std::clamp((glm::length(get_radial_offset(position)) - 20) / 10, 0.0, 1.0);
      helix_errors.push_back(std::abs(compute_helix_deg(cell.fibre, get_radial_offset(position), axis) -
                                      (60 - 120 * expected_depth)));
      depth_errors.push_back(std::abs(cell.coordinates.transmural - expected_depth));
      if (std::abs(expected_depth - 0.5) < 0.05) mid_wall_errors.push_back(helix_errors.back());
    }
    CHECK(compute_percentile(mid_wall_errors, 0.99) < 3);
    CHECK(compute_percentile(helix_errors, 0.98) < 4);
    CHECK(compute_percentile(depth_errors, 0.98) < 0.03);
  }
}

TEST_CASE("each surface has the helix angle configured for its ventricle") {
  const testing::TemporaryDirectory directory;
  const ModelPointer model = build_from_file(
      write_label_image(directory / "toy.nrrd", make_phantom_grid(glm::dvec3(0.5)), get_phantom_label),
      "labels {lv_wall: '1' rv_wall: '2'}",
      "helix_endo_deg: 50 helix_epi_deg: -70 rv_helix_endo_deg: 80 rv_helix_epi_deg: -25");
  struct Surface {
    const char* name;
    glm::dvec3 radii;
    double side, angle;
  };
  // The septum's right side is the outside of the left wall, so the right ventricle's helix angle has the
  // opposite sign there.
  for (const Surface& surface :
       {Surface{"left endocardium", {22, 22, 62}, -1, 50}, Surface{"left epicardium", {32, 32, 70}, -1, -70},
        Surface{"septum, left", {22, 22, 62}, 1, 50}, Surface{"septum, right", {32, 32, 70}, 1, -80},
        Surface{"right endocardium", {56, 26, 54}, 1, 80},
        Surface{"right epicardium", {60, 30, 58}, 1, -25}}) {
    CAPTURE(std::string(surface.name));
    std::vector<double> errors;
    for (PositionedCell positioned : collect_cells(*model)) {
      if (positioned.cell.phase > 0.5 || positioned.position_mm.z > -5 || positioned.position_mm.z < -30)
        continue;
      positioned.position_mm.y -= surface.radii.x > 50 ? 1 : 0;
      if (std::abs(glm::length(positioned.position_mm / surface.radii) - 1) > 0.02 ||
          surface.side * positioned.position_mm.x < 0.8 * surface.radii.x)
        continue;
      errors.push_back(std::abs(compute_phantom_helix_deg(positioned, surface.radii) - surface.angle));
    }
    CHECK(compute_percentile(errors, 0.9) < 5);
  }
}

TEST_CASE("the built-in heart has an adult's proportions and pose, and one connected component") {
  const ModelPointer heart = build_from_text("");
  CHECK(heart->get_warnings().empty());
  CHECK(heart->get_tissue_volume_ml() > 130);
  CHECK(heart->get_tissue_volume_ml() < 160);
  const HeartFrame& frame = *heart->get_heart_frame();
  CHECK(frame.has_chest_pose);
  CHECK(compute_line_angle_deg(frame.fitted_chest_axes[2], {0, 0, 1}) < 8);
  CHECK(frame.lv_wall_mm > 2 * frame.rv_wall_mm);
  CHECK(frame.rv_centre_mm.y < frame.lv_centre_mm.y - 15);
  CHECK(std::int64_t(collect_connected_cells(*heart, frame.apex_mm, true).size()) ==
        heart->get_grid()->get_cell_count());
  std::set<int> segments;
  double non_orthonormal_count = 0;
  for (const auto& [position, cell] : collect_cells(*heart)) {
    segments.insert(cell.coordinates.aha_segment);
    non_orthonormal_count += std::abs(glm::length(cell.fibre) - 1) + std::abs(glm::length(cell.sheet) - 1) +
                                         std::abs(glm::dot(cell.fibre, cell.sheet)) <
                                     1e-3
                                 ? 0
                                 : 1;
  }
  CHECK(segments.size() == 18);
  CHECK(non_orthonormal_count == 0);
  const std::set<Part> displayed_parts(heart->get_display().parts.begin(), heart->get_display().parts.end());
  CHECK(displayed_parts == std::set{Part::kNone, Part::kLeftVentricle, Part::kRightVentricle,
                                    Part::kLeftAtrium, Part::kRightAtrium, Part::kContext});

  const ModelPointer scaled_heart = build_from_text("scale: 0.25 spacing_mm: 0.5 simulate_atria: true");
  CHECK(scaled_heart->get_part_volume_ml(Part::kLeftVentricle) ==
        approx_relative(0.01, heart->get_part_volume_ml(Part::kLeftVentricle) / 64));
  CHECK(scaled_heart->get_heart_frame()->septum_mm == approx_relative(0.05, frame.septum_mm / 4));
  CHECK(scaled_heart->get_part_volume_ml(Part::kRightAtrium) > 0);
  // The atria are connected to each other, so there is no island.
  CHECK(join_warnings(*scaled_heart).find("island") == std::string::npos);
}

}  // namespace gheart::anatomy::test
