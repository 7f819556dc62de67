#include <format>

#include "tests/anatomy/common.hpp"

namespace gheart::anatomy::test {
namespace {

const io::ImageGeometry kFibreGrid = make_box_grid(glm::dvec3(-2), glm::dvec3(12), glm::dvec3(1));

glm::dvec3 compute_rotating_fibre(glm::dvec3 position_mm) {
  return {std::cos(0.2 * position_mm.z), std::sin(0.2 * position_mm.z), 0.4};
}

std::string write_fibres(const fs::path& path, const std::function<glm::dvec3(glm::dvec3)>& fibre) {
  std::vector<float> values;
  for (std::int64_t i = 0; i < kFibreGrid.get_voxel_count(); ++i) {
    const glm::vec3 vector = fibre(kFibreGrid.get_position_mm(kFibreGrid.get_voxel_coordinates(i)));
    values.insert(values.end(), {vector.x, vector.y, vector.z});
  }
  io::write_image(path, kFibreGrid, values, 3);
  return std::format("file: '{}'", path.string());
}

bool is_in_fibre_block(glm::dvec3 position_mm) {
  return glm::distance(position_mm, glm::clamp(position_mm, 0.0, 10.0)) == 0;
}

}  // namespace

TEST_CASE("a slab's fibres have the given direction and twist") {
  const std::string slab = "slab_mm {x: 4 y: 4 z: 4}";
  CHECK(compute_line_angle_deg(
            get_nearest_cell(*build_from_text(slab, "direction {x: 2 y: 2 z: 1}"), {1, 1, 1}).fibre,
            {2, 2, 1}) < 1e-4);
  const ModelPointer twisted = build_from_text(slab, "twist_deg: 90");
  CHECK(compute_line_angle_deg(get_nearest_cell(*twisted, {1, 1, 4}).fibre, {1, 1, 0}) < 1e-4);
  CHECK(compute_line_angle_deg(get_nearest_cell(*twisted, {1, 1, 0}).fibre, {1, -1, 0}) < 1e-4);
  CHECK(capture_input_error([&] { build_from_text(slab, "direction {}"); }) ==
        ContainsText{"must not be zero"});
  CHECK(capture_input_error([&] { build_from_text(slab, "sheet {x: 3}"); }) == ContainsText{"parallel"});
}

TEST_CASE("the sign and length of a fibre image's vectors are ignored; zero or NaN in tissue is an error") {
  const testing::TemporaryDirectory directory;
  const fs::path block = write_label_image(directory / "block.nrrd", kFibreGrid, is_in_fibre_block);
  for (const std::string& anatomy :
       {std::string("slab_mm {x: 10 y: 10 z: 10} spacing_mm: 0.4"),
        std::format("file: '{}' labels {{tissue: '1'}} spacing_mm: 0.4", block.string())}) {
    const auto build_cells_with_fibres = [&](const char* name,
                                             const std::function<glm::dvec3(glm::dvec3)>& fibre) {
      return collect_cells(*build_from_text(anatomy, write_fibres(directory / name,
                                                                  [&](glm::dvec3 position_mm) {
                                                                    return is_in_fibre_block(position_mm)
                                                                               ? fibre(position_mm)
                                                                               : glm::dvec3(0);
                                                                  })),
                           11);
    };
    std::mt19937 generator(4);
    const auto reference_cells = build_cells_with_fibres("plain.nrrd", compute_rotating_fibre);
    const auto rescaled_cells = build_cells_with_fibres("mixed.nrrd", [&](glm::dvec3 position_mm) {
      return (generator() % 2 == 0 ? -1.0 : 2.0) * compute_rotating_fibre(position_mm);
    });
    // NIfTI vector components are in the format's RAS frame.
    const auto ras_cells = build_cells_with_fibres("ras.nii.gz", [](glm::dvec3 position_mm) {
      return compute_rotating_fibre(position_mm) * glm::dvec3(-1, -1, 1);
    });
    int mismatch_count = 0;
    std::vector<double> errors;
    for (std::size_t k = 0; k < reference_cells.size(); ++k) {
      mismatch_count += reference_cells[k].cell.fibre != rescaled_cells[k].cell.fibre ||
                                reference_cells[k].cell.fibre != ras_cells[k].cell.fibre
                            ? 1
                            : 0;
      if (std::abs(reference_cells[k].position_mm.z - 5) < 4.5)
        errors.push_back(compute_line_angle_deg(reference_cells[k].cell.fibre,
                                                compute_rotating_fibre(reference_cells[k].position_mm)));
    }
    CHECK(mismatch_count == 0);
    CHECK(compute_percentile(errors, 1) < 1);
    for (const double invalid_value : {0.0, std::nan("")})
      CHECK(capture_input_error([&] {
              build_cells_with_fibres("bad.nrrd", [&](glm::dvec3 position_mm) {
                return position_mm == glm::dvec3(3.5, 4.5, 5.5) ? glm::dvec3(invalid_value)
                                                                : compute_rotating_fibre(position_mm);
              });
            }) ==
            ContainsText{"no fibre (zero, NaN, or outside the image) in the tissue at 3.50, 4.50, 5.50"});
  }
  const std::string fibres = write_fibres(directory / "short.nrrd", compute_rotating_fibre);
  CHECK(capture_input_error([&] { build_from_text("slab_mm {x: 30 y: 5 z: 5}", fibres); }) ==
        ContainsText{"outside the image"});
}

}  // namespace gheart::anatomy::test
