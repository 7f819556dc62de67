#include <format>

#include "server/io/image/filters.hpp"
#include "tests/anatomy/common.hpp"
#include "tests/support/max_error.hpp"

namespace gheart::anatomy::test {

TEST_CASE("a slab's faces lie on grid points, whose phase is their voxel's volume fraction") {
  const ModelPointer slab = build_from_text("slab_mm {x: 20 y: 7 z: 3} spacing_mm: 0.5");
  CHECK(slab->get_grid()->get_cell_count() == 41 * 15 * 7);
  CHECK(slab->get_tissue_volume_ml() == approx_relative(1e-12, 0.42));
  CHECK(get_nearest_cell(*slab, {20, 7, 3}).phase == 0.125F);
  CHECK(get_nearest_cell(*slab, {5, 0, 0}).phase == 0.25F);
  CHECK(get_nearest_cell(*slab, {5, 2, 3}).phase == 0.5F);
  CHECK(get_nearest_cell(*slab, {5, 2, 1}).phase == 1);
  CHECK(slab->find_nearest_cell({23, 11, 3}).distance_mm == approx_relative(1e-12, 5));
  CHECK(build_from_text("slab_mm {x: 10.3 y: 7.1 z: 2.9} spacing_mm: 0.4")->get_tissue_volume_ml() ==
        approx_relative(1e-4, 10.3 * 7.1 * 2.9e-3));
  CHECK(build_from_text("slab_mm {x: 10 y: 10} spacing_mm: 0.2")->get_grid()->get_cell_count() == 51 * 51);
  CHECK(build_from_text("slab_mm {x: 10} spacing_mm: 0.1")->get_grid()->get_cell_count() == 101);
}

TEST_CASE("an excessive cell count is rejected before allocation, with an estimate") {
  for (const auto& [settings, expected_cell_count] :
       {std::pair("slab_mm {x: 100 y: 100 z: 100} spacing_mm: 0.01", 1e12),
        std::pair("spacing_mm: 0.05", 1.23e9)}) {
    double estimate = 0;
    try {
      build_from_text(settings, "", {.uses_cache = false, .max_cell_count = 1000000});
    } catch (const TooManyCellsError& error) {
      estimate = error.cell_count;
    }
    CHECK(estimate == approx_relative(0.1, expected_cell_count));
  }
}

TEST_CASE("the distance transform agrees with a brute-force search") {
  std::mt19937 generator(1);
  for (int trial = 0; trial < 20; ++trial) {
    const auto generate_side_length = [&] { return 1 + double(generator() % 9); };
    io::Mask mask(make_box_grid({}, {generate_side_length(), generate_side_length(), generate_side_length()},
                                {0.7, 1, 1.9}));
    for (std::uint8_t& mask_value : mask.values) mask_value = generator() % 12 == 0 ? 1 : 0;
    mask.values.back() = 1;
    const io::DistanceTransform nearest = io::compute_distance_transform(mask);
    const auto compute_distance = [&](std::int64_t a, std::int64_t b) {
      return glm::length(mask.geometry.steps_mm * glm::dvec3(mask.geometry.get_voxel_coordinates(a) -
                                                             mask.geometry.get_voxel_coordinates(b)));
    };
    double max_error = 0;
    for (std::int64_t i = 0; i < mask.size(); ++i) {
      double min_distance = 1e9;
      for (std::int64_t j = 0; j < mask.size(); ++j)
        min_distance = mask[j] != 0 ? std::min(min_distance, compute_distance(i, j)) : min_distance;
      testing::update_max_error(max_error, nearest.distance_mm[i] - min_distance);
      testing::update_max_error(max_error, compute_distance(i, nearest.index[i]) - min_distance);
    }
    CHECK(max_error < 1e-5);
  }
}

TEST_CASE("a ball retains its volume on any grid, and thick slices leave no staircase artefacts") {
  const testing::TemporaryDirectory directory;
  const auto get_ball_label = [](glm::dvec3 position_mm) {
    return int(glm::length(position_mm - 0.37) < 20);
  };
  for (const glm::dvec3 voxel : {glm::dvec3(0.5), glm::dvec3(1), glm::dvec3(0.5, 0.5, 4)}) {
    const fs::path file = write_label_image(
        directory / "ball.nrrd", make_box_grid(glm::dvec3(-24), glm::dvec3(24), voxel), get_ball_label);
    for (const double spacing : {0.7, 2.0}) {
      const ModelPointer model =
          build_from_file(file, std::format("labels {{tissue: '1'}} spacing_mm: {}", spacing));
      CHECK(model->get_tissue_volume_ml() == approx_relative(0.015, 4.0 / 3 * M_PI * 8));
      std::vector<double> errors;
      for (const auto& [position_mm, cell] : collect_cells(*model))
        if (std::abs(cell.phase - 0.5) < 0.1)
          errors.push_back(std::abs(glm::length(position_mm - 0.37) - 20));
      // The unsmoothed staircase has an error of up to half a slice.
      CHECK(compute_percentile(errors, 0.9) < 0.12 * voxel.z + 0.15 * spacing + 0.1);
    }
  }
}

TEST_CASE("no link crosses an oblique gap or scar of 1 mm, at spacings from 0.5 to 1.5 mm") {
  const testing::TemporaryDirectory directory;
  std::mt19937 generator(2);
  for (int trial = 0; trial < 18; ++trial) {
    const glm::dvec3 normal = trial < 2 ? glm::normalize(glm::dvec3(1)) : make_random_rotation(generator)[0];
    const double voxel = std::array{1.0, 0.5, 0.25}[trial / 2 % 3];
    const double spacing = std::array{1.0, 0.5, 0.8, 1.5}[trial % 7 % 4];
    const bool has_scar = trial % 2 == 1;
    CAPTURE(trial);
    const double shift = 0.05 * trial;
    const auto compute_height = [&](glm::dvec3 position_mm) { return glm::dot(position_mm, normal) - shift; };
    const fs::path file = write_label_image(
        directory / "gap.nrrd", make_box_grid(glm::dvec3(-7.1), glm::dvec3(7), glm::dvec3(voxel)),
        [&](glm::dvec3 position_mm) {
          return std::abs(compute_height(position_mm)) > 0.5 ? 1 : has_scar ? 2 : 0;
        });
    const ModelPointer model = build_from_file(
        file, std::format("labels {{tissue: '1' {}}} spacing_mm: {}", has_scar ? "scar: '2'" : "", spacing));
    double max_height = -10;
    for (const auto& [position_mm, cell] : collect_connected_cells(*model, -4.0 * normal))
      max_height = std::max(max_height, compute_height(position_mm));
    CHECK(max_height < spacing);
    std::size_t near_side_count = 0;
    for (const auto& [position_mm, cell] : collect_cells(*model))
      near_side_count += compute_height(position_mm) < -1 && cell.part == Part::kTissue ? 1 : 0;
    REQUIRE(near_side_count > 0);
    CHECK(collect_connected_cells(*model, -4.0 * normal, true).size() >= near_side_count);
    CHECK(join_warnings(*model) == ContainsText{"island"});
  }
}

TEST_CASE("atria that touch the ventricles do not conduct to them, and islands are reported") {
  const testing::TemporaryDirectory directory;
  const fs::path file = write_label_image(
      directory / "heart.nrrd", make_phantom_grid(glm::dvec3(1)), [](glm::dvec3 position_mm) {
        if (glm::distance(position_mm, {-36, 36, -70}) < 3) return 1;
        return position_mm.z > 0 && std::abs(glm::length(glm::dvec2(position_mm)) - 26) < 2 ? 5
               : get_phantom_label(position_mm) <= kRightWall ? get_phantom_label(position_mm)
                                                              : 0;
      });
  const ModelPointer model =
      build_from_file(file, "labels {lv_wall: '1' rv_wall: '2' la_wall: '5'} spacing_mm: 1.3");
  CHECK(join_warnings(*model) == ContainsText{"1 island disconnected from its largest component, 0.1"});
  CHECK(join_warnings(*model) == ContainsText{"atria touch the ventricles"});
  std::array<int, kPartCount> reached_counts{};
  for (const auto& [position_mm, cell] : collect_connected_cells(*model, {0, 0, -66}))
    ++reached_counts[int(cell.part)];
  CHECK(reached_counts[int(Part::kRightVentricle)] > 5000);
  CHECK(reached_counts[int(Part::kLeftAtrium)] == 0);
  CHECK(model->get_part_volume_ml(Part::kLeftAtrium) > 5);
  CHECK_FALSE(get_nearest_cell(*model, {26, 0, 6}).has_fibres);
}

TEST_CASE("a relaxed interface has the tanh profile, and a gap still blocks conduction") {
  const testing::TemporaryDirectory directory;
  const fs::path file = write_label_image(
      directory / "blocks.nrrd", make_box_grid(glm::dvec3(-3), {3, 3, 5}, glm::dvec3(0.25)),
      [](glm::dvec3 position_mm) { return int(std::abs(position_mm.x) > 0.5 || position_mm.z > 4); });
  const std::string settings = "labels {tissue: '1'} spacing_mm: 0.125 interface_mm: 0.33";
  const ModelPointer model = build_from_file(file, settings);
  for (const double offset_mm : {-0.5625, -0.1875, 0.0625, 0.3125, 0.5625})
    CHECK(std::abs(get_nearest_cell(*model, {3 + offset_mm, 0, 0}).phase -
                   (1 - std::tanh(offset_mm / 0.33)) / 2) < 0.02);
  // Across the middle of the gap the phase is not 0, and the link is cut.
  const Cell middle = get_nearest_cell(*model, {-0.0625, 0, 0});
  CHECK(middle.phase > 0.02);
  CHECK((middle.cut_links & 1) == 1);
}

}  // namespace gheart::anatomy::test
