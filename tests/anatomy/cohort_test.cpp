// Agreement with the coordinates and fibres that Strocchi et al. 2020 published with their case 01.
#include <glm/trigonometric.hpp>
#include <vtkCellData.h>
#include <vtkPointData.h>
#include <vtkPolyData.h>
#include <vtkPolyDataReader.h>

#include <format>

#include "tests/anatomy/common.hpp"

namespace gheart::anatomy::test {
namespace {

struct Differences {
  std::vector<double> fibre_deg, apicobasal, transmural, rotational_deg, same_side;
};

Differences compare_with_surface(const anatomy::Model& model, const fs::path& file) {
  const vtkNew<vtkPolyDataReader> reader;
  reader->SetFileName(file.c_str());
  reader->Update();
  vtkPolyData* surface = reader->GetOutput();
  const vtkNew<vtkIdList> corners;
  Differences differences;
  for (vtkIdType triangle = 0; triangle < surface->GetNumberOfCells(); triangle += 10) {
    surface->GetCellPoints(triangle, corners);
    const auto get_published_value = [&](const char* name) {
      return surface->GetPointData()->GetArray(name)->GetTuple1(corners->GetId(0));
    };
    // The valve rings have no coordinates.
    if (get_published_value("uvc_longitudinal") < 0) continue;
    glm::dvec3 position_mm;
    glm::dvec3 fibre;
    surface->GetPoint(corners->GetId(0), &position_mm.x);
    surface->GetCellData()->GetArray("fiber")->GetTuple(triangle, &fibre.x);
    const Cell cell = get_nearest_cell(model, position_mm);
    const VentricularCoordinates& coordinates = cell.coordinates;
    differences.fibre_deg.push_back(compute_line_angle_deg(cell.fibre, fibre));
    differences.apicobasal.push_back(
        std::abs(coordinates.apicobasal - get_published_value("uvc_longitudinal")));
    // The published transmural coordinate runs from 0 to 1 across the septum; G-Heart's is 0 on both sides.
    if (coordinates.wall != Wall::kSeptum)
      differences.transmural.push_back(
          std::abs(coordinates.transmural - get_published_value("uvc_transmural")));
    differences.rotational_deg.push_back(std::remainder(
        glm::degrees(get_published_value("uvc_rotational")) - coordinates.rotational_deg, 360));
    differences.same_side.push_back(
        (coordinates.wall == Wall::kRightFree) == (get_published_value("uvc_intraventricular") > 0) ? 1 : 0);
  }
  return differences;
}

}  // namespace

TEST_CASE("coordinates and fibres agree with those published for a patient's heart" *
          doctest::test_suite("data")) {
  const fs::path directory = testing::require_test_data("hearts/strocchi01");
  const ModelPointer model = build_from_file(directory / "biventricular_closed.stl", "spacing_mm: 0.5");
  for (const char* side : {"left", "right"}) {
    Differences differences =
        compare_with_surface(*model, directory / std::format("extracted_regions_{}_ventricle.vtk", side));
    // The zero of rotation is a convention.
    const double offset = compute_percentile(differences.rotational_deg, 0.5);
    for (double& angle : differences.rotational_deg) angle = std::abs(angle - offset);
    const double same_side_fraction =
        double(std::count(differences.same_side.begin(), differences.same_side.end(), 1)) /
        double(differences.same_side.size());
    const auto format_distribution = [](const std::vector<double>& values) {
      return std::format("{:.3f} ({:.3f})", compute_percentile(values, 0.5), compute_percentile(values, 0.9));
    };
    MESSAGE(
        std::format("{} ventricle, median (90th percentile): fibre {}, transmural {}, apicobasal {}, "
                    "rotational {} after {:.0f}; same side {:.3f}",
                    side, format_distribution(differences.fibre_deg),
                    format_distribution(differences.transmural), format_distribution(differences.apicobasal),
                    format_distribution(differences.rotational_deg), offset, same_side_fraction));
    // Uncorrelated directions in one plane differ by 45 degrees, and the wrong handedness gives 60.
    CHECK(compute_percentile(differences.fibre_deg, 0.5) < 20);
    CHECK(compute_percentile(differences.transmural, 0.9) < 0.15);
    CHECK(compute_percentile(differences.apicobasal, 0.5) < 0.15);
    CHECK(compute_percentile(differences.rotational_deg, 0.5) < 10);
    CHECK(same_side_fraction > 0.9);
  }
}

}  // namespace gheart::anatomy::test
