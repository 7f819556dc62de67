#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/json_util.h>

#include <format>

#include "server/anatomy/file_info.hpp"
#include "server/base/text/strings.hpp"
#include "server/io/input_file.hpp"
#include "tests/anatomy/common.hpp"

namespace gheart::anatomy::test {
namespace {

class InfoJson {
 public:
  explicit InfoJson(const fs::path& path) {
    REQUIRE(google::protobuf::util::JsonStringToMessage(describe_file(path).json, &json_).ok());
  }
  double get_number(const std::string& key) const { return json_.fields().at(key).number_value(); }
  std::vector<double> get_numbers(const std::string& key) const {
    std::vector<double> numbers;
    for (const auto& value : json_.fields().at(key).list_value().values())
      numbers.push_back(value.number_value());
    return numbers;
  }

 private:
  google::protobuf::Struct json_;
};

void check_sample_voxels(const io::Image& image) {
  REQUIRE(image.geometry.dims == glm::ivec3(12, 10, 8));
  const std::vector<float> values = image.extract_values();
  CHECK(std::count(values.begin(), values.end(), 1) == 7 * 6 * 4 - 8);
  CHECK(values[image.geometry.get_linear_index({2, 1, 2})] == 2);
  CHECK(values[image.geometry.get_linear_index({8, 6, 5})] == 1);
}

/// Compares `actual` with a list from expected.csv, whose first `negated_count` numbers are in RAS and must
/// be negated.
void check_number_list(const std::vector<double>& actual, std::string_view expected_text,
                       std::size_t negated_count = 0) {
  const std::vector<std::string_view> tokens = split_tokens(expected_text);
  REQUIRE(actual.size() == tokens.size());
  for (std::size_t k = 0; k < tokens.size(); ++k)
    CHECK(actual[k] == doctest::Approx((k < negated_count ? -1 : 1) * parse_number<double>(tokens[k]).value())
                           .epsilon(1e-5));
}

}  // namespace

TEST_CASE("an image has identical voxels and geometry in every format") {
  int format_count = 0;
  for (const fs::path& path : fs::directory_iterator(get_samples_directory() / "images")) {
    CAPTURE(path);
    const io::Image image = io::read_image(path);
    check_sample_voxels(image);
    CHECK(glm::distance(image.geometry.get_position_mm({2, 3, 4}), {4, 7, 11}) < 1e-6);
    CHECK(describe_file(path).text == ContainsText{"    2       0.006\n"});
    ++format_count;
  }
  CHECK(format_count == 14);
}

TEST_CASE("a detached header may contain stray whitespace, and may reference one file per slice") {
  const testing::TemporaryDirectory directory;
  const std::string voxels = read_file(get_samples_directory() / "other/voxels.raw");
  std::string file_list;
  for (std::size_t z = 0; z < 8; ++z) {
    write_file(directory / std::format("s{:02}.raw", z), voxels.substr(120 * z, 120));
    file_list += std::format("\ns{:02}.raw", z);
  }
  for (const std::string& files : {std::string("s%02d.raw 0 7 1"), "LIST" + file_list}) {
    write_file(
        directory / "a.nhdr",
        "NRRD0004 \ntype: uint8 \n  \ndimension: 3\nsizes: 12 10 8\nencoding: raw\ndata file: " + files);
    check_sample_voxels(io::read_image(directory / "a.nhdr"));
    write_file(directory / "a.mhd",
               "NDims = 3\nDimSize = 12 10 8\nElementType = MET_UCHAR\nElementDataFile = " + files + "\n");
    check_sample_voxels(io::read_image(directory / "a.mhd"));
  }
}

TEST_CASE("TIFF stacks take their voxel size from ImageJ or from the settings") {
  const io::Image stack = io::read_image(get_samples_directory() / "other/Quillfeather.tif");
  check_sample_voxels(stack);
  CHECK(stack.geometry.get_spacing_mm() == glm::dvec3(0.5, 1, 1.5));
  const fs::path pages = get_samples_directory() / "other/pages";
  check_sample_voxels(io::read_image(pages));
  CHECK(capture_input_error([&] { build_from_file(pages, "labels {tissue: '1'}"); }) ==
        ContainsText{"set anatomy.voxel_mm"});
  CHECK(build_from_file(pages, "labels {tissue: ['1', '2']} voxel_mm {x: 2 y: 2 z: 2}")
            ->get_input_geometry()
            ->get_voxel_volume_ml() == approx_relative(1e-9, 0.008));
}

TEST_CASE("named segments and masks need no labels, and scar overrides muscle where they overlap") {
  for (const char* name : {"other/Quillfeather.seg.nrrd", "other/Quillfeather"}) {
    CAPTURE(std::string(name));
    CHECK(describe_file(get_samples_directory() / name).is_unambiguous);
    CHECK(describe_file(get_samples_directory() / name).text == ContainsText{"\n[anatomy.labels]\nscar = ["});
    const ModelPointer model = build_from_file(get_samples_directory() / name, "spacing_mm: 0.25");
    CHECK(get_nearest_cell(*model, {4.3, 5.6, 8.7}).part == Part::kScar);
    CHECK(get_nearest_cell(*model, {6, 8, 11}).part == Part::kTissue);
  }
  CHECK(build_from_file(get_samples_directory() / "other/Quillfeather.seg.nrrd",
                        "labels {tissue: 'scar'} spacing_mm: 0.25")
            ->get_tissue_volume_ml() < 0.007);
}

TEST_CASE("blood is subtracted from muscle that is given as a filled outline") {
  const testing::TemporaryDirectory masks;
  const testing::TemporaryDirectory meshes;
  for (const auto& [name, radius] : {std::pair("lv_epi", 30.0), std::pair("lv_endo", 20.0)}) {
    const double r = radius;
    write_label_image(masks / std::format("{}.nrrd", name),
                      make_box_grid(glm::dvec3(-r), glm::dvec3(r), glm::dvec3(1)),
                      [&](glm::dvec3 position_mm) { return int(glm::length(position_mm) < r); });
    write_file(meshes / std::format("{}.obj", name),
               std::format("v {0} 0 0\nv 0 {0} 0\nv -{0} 0 0\nv 0 -{0} 0\nv 0 0 {0}\nv 0 0 -{0}\nf 5 1 2 3 4 "
                           "1\nf 6 1 2 3 4 1\n",
                           r));
  }
  CHECK(build_from_file(masks.get_path())->get_tissue_volume_ml() ==
        approx_relative(0.01, 4.0 / 3 * M_PI * (27 - 8)));
  CHECK(build_from_file(meshes.get_path())->get_tissue_volume_ml() ==
        approx_relative(0.01, 4.0 / 3 * (27 - 8)));
}

TEST_CASE("the qform is used when a stale sform disagrees with the voxel size") {
  const fs::path file = get_samples_directory() / "other/Quillfeather_conflict.nii";
  CHECK(glm::distance(io::read_image(file).geometry.get_spacing_mm(), {1.3, 1.3, 10}) < 1e-6);
  CHECK(join_warnings(*build_from_file(file, "labels {tissue: '1'}")) ==
        ContainsText{"sform has voxels of 1 x 1 x 1, and its qform 1.3 x 1.3 x 10. The qform is used"});
}

TEST_CASE("written images round-trip with arbitrary axes") {
  const testing::TemporaryDirectory directory;
  std::mt19937 generator(5);
  for (const char* name : {"a.nii", "a.nii.gz", "a.nrrd"})
    for (const int component_count : {1, 3}) {
      const io::ImageGeometry grid{
          {5, 4, 3},
          {-7, 8, 9},
          make_random_rotation(generator) * glm::dmat3(-0.5, 0, 0, 0.1, 1, 0, 0, 0, 2)};
      std::vector<float> values(60 * std::size_t(component_count));
      for (float& value : values) value = float(generator() % 1000) / 7;
      io::write_image(directory / name, grid, values, component_count);
      const io::Image image = io::read_image(directory / name);
      CHECK(glm::distance(image.geometry.get_position_mm({5, 4, 3}), grid.get_position_mm({5, 4, 3})) < 1e-4);
      CHECK(image.extract_values(0, component_count - 1)[17] == values[18 * component_count - 1]);
    }
  fs::create_symlink("/dev/full", directory / "full.nii.gz");
  CHECK_THROWS_AS(io::write_image(directory / "full.nii.gz", {{1, 1, 1}}, std::vector<float>{1}),
                  std::system_error);
}

TEST_CASE("an intensity image requires a threshold to be simulated, and can be the context image") {
  const testing::TemporaryDirectory directory;
  const io::ImageGeometry grid = make_box_grid(glm::dvec3(-12), glm::dvec3(12), glm::dvec3(0.5));
  std::vector<float> values;
  values.reserve(grid.get_voxel_count());
  for (std::int64_t i = 0; i < grid.get_voxel_count(); ++i)
    values.push_back(float(20 - glm::length(grid.get_position_mm(grid.get_voxel_coordinates(i)))));
  const fs::path file = directory / "grey.nii";
  io::write_image(file, grid, values);
  CHECK(describe_file(file).kind == FileKind::kGreyImage);
  CHECK(capture_input_error([&] { build_from_file(file); }) == ContainsText{"anatomy.threshold"});
  const ModelPointer ball = build_from_file(file, std::format("threshold: 10 image: '{}'", file.string()));
  CHECK(ball->get_tissue_volume_ml() == approx_relative(0.02, 4.0 / 3 * M_PI));
  CHECK(join_warnings(*ball) == ContainsText{"surrounds no cavity"});
  CHECK(deserialise_model(serialise(*ball, true))->get_context_image()->extract_values() == values);
  CHECK(deserialise_model(serialise(*ball))->get_context_image() == nullptr);
}

TEST_CASE("a surface has the expected volume and bounds in every format, including with a hole") {
  std::vector<fs::path> files(fs::directory_iterator(get_samples_directory() / "surfaces"), {});
  CHECK(files.size() == 10);
  for (const fs::path& path : files) {
    CAPTURE(path);
    const InfoJson info(path);
    CHECK(info.get_number("volume_ml") == approx_relative(0.01, 96));
    check_number_list(info.get_numbers("origin_mm"), "0.3 0.3 0.3");
    check_number_list(info.get_numbers("size_mm"), "40 50 60");
  }
  const ModelPointer model =
      build_from_file(get_samples_directory() / "other/Quillfeather_hole.stl", "labels {tissue: '1'}");
  CHECK(model->get_tissue_volume_ml() == approx_relative(0.002, 96));
  CHECK(get_nearest_cell(*model, {0.5, 20, 20}).phase == approx_relative(0.06, 0.7));
  CHECK(join_warnings(*model) == ContainsText{"open along 1 rim"});
}

TEST_CASE("tags and fibres are read from tetrahedral meshes") {
  for (const char* suffix : {".vtu", ".vtk", "_text.vtk", ".pts"}) {
    const ModelPointer model =
        build_from_file(get_samples_directory() / std::format("volumes/Quillfeather{}", suffix),
                        "labels {tissue: '3' border_zone: '7'}");
    CHECK(model->get_tissue_volume_ml() == approx_relative(0.002, 96));
    CHECK(model->get_part_volume_ml(Part::kBorderZone) == approx_relative(0.05, 20));
    CHECK(get_nearest_cell(*model, {20, 20, 57}).label == 7);
    CHECK(compute_line_angle_deg(get_nearest_cell(*model, {20, 20, 60.5}).fibre, {0, 1, 0}) < 0.1);
    CHECK(compute_line_angle_deg(get_nearest_cell(*model, {5, 20, 20}).fibre, {1, 0, 0}) < 0.1);
    CHECK(std::int64_t(collect_connected_cells(*model, {}, true).size()) ==
          model->get_grid()->get_cell_count());
  }
}

TEST_CASE(
    "a mesh in another unit is scaled by anatomy.units, or rejected with a message that suggests the unit") {
  const testing::TemporaryDirectory directory;
  for (const auto& [unit, per_mm] : {std::pair("um", 1000.0), std::pair("cm", 0.1), std::pair("m", 0.001)}) {
    const fs::path file = directory / "corner.obj";
    write_file(
        file, std::format("v 0 0 0\nv {0} 0 0\nv 0 {0} 0\nv 0 0 {0}\nf 1 2 3\nf 1 2 4\nf 1 3 4\nf -3 -2 -1\n",
                          90 * per_mm));
    CHECK(capture_input_error([&] { build_from_file(file); }) ==
          ContainsText{std::format("set anatomy.units = \"{}\"", unit)});
    CHECK(build_from_file(file, std::format("units: '{}' labels {{tissue: '1'}} spacing_mm: 2", unit))
              ->get_tissue_volume_ml() == approx_relative(0.01, 121.5));
  }
}

TEST_CASE("text files parse identically with a byte order mark and CRLF line endings") {
  for (const char* name :
       {"images/Quillfeather.mhd", "images/Quillfeather.nhdr", "images/Quillfeather_text.vtk",
        "surfaces/Quillfeather.obj", "surfaces/Quillfeather_text.stl", "surfaces/Quillfeather_text.ply",
        "surfaces/Quillfeather.gltf", "volumes/Quillfeather_text.vtk", "volumes/Quillfeather.pts"}) {
    const fs::path file = get_samples_directory() / name;
    CAPTURE(file);
    const std::string original = read_file(file);
    std::string converted = "\xEF\xBB\xBF";
    for (const char character : original)
      converted += character == '\n' ? std::string("\r\n") : std::string(1, character);
    const std::string text = describe_file(file).text;
    write_file(file, converted);
    std::string actual_text;
    CHECK(capture_input_error([&] { actual_text = describe_file(file).text; }) == "accepted");
    CHECK(actual_text == text);
    write_file(file, original);
  }
}

TEST_CASE("info agrees with other readers on the outside format samples" * doctest::test_suite("data")) {
  const fs::path table = testing::require_test_data("formats/expected.csv");
  const std::string rows = read_file(table);
  std::string_view text = rows;
  int compared_count = 0;
  for (pop_line(text); !text.empty();) {
    const std::vector<std::string_view> row = split_tokens(pop_line(text), ",");
    const fs::path file = testing::require_test_data(fs::path("formats") / row[0]);
    CAPTURE(file);
    if (row[1] == "pynrrd") {
      CHECK(capture_input_error([&] { describe_file(file); }) ==
            ContainsText{io::has_extension(file, "bz2.nrrd") ? "bzip2" : "4D"});
      continue;
    }
    const InfoJson info(file);
    const bool is_ras = row[7] == "RAS";
    check_number_list(info.get_numbers("dims"), row[2]);
    check_number_list(info.get_numbers("spacing_mm"), row[4]);
    check_number_list(info.get_numbers("origin_mm"), row[5], is_ras ? 2 : 0);
    check_number_list(info.get_numbers("direction"), row[6], is_ras ? 6 : 0);
    for (int column = 8; const char* key : {"min", "max", "sum", "weighted_sum"})
      CHECK(info.get_number(key) ==
            doctest::Approx(parse_number<double>(row[column++]).value()).epsilon(1e-8));
    ++compared_count;
  }
  CHECK(compared_count >= 29);
}

}  // namespace gheart::anatomy::test
