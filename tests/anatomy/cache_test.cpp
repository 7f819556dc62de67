
#include <format>

#include "kernels/core/thread_budget.hpp"
#include "server/base/errors.hpp"
#include "tests/anatomy/common.hpp"

namespace gheart::anatomy::test {

TEST_CASE("a model is identical after serialisation, from the cache and for any thread count") {
  const testing::TemporaryDirectory directory;
  const std::string original_cache_directory = get_cache_directory().string();
  setenv("GHEART_CACHE_DIR", (directory / "cache").c_str(), 1);
  const fs::path file =
      write_label_image(directory / "toy.nrrd", make_phantom_grid(glm::dvec3(2)), get_phantom_label);
  const auto build_cached = [](const fs::path& path, const std::string& fibres = "") {
    return build_from_text(
        std::format("file: '{}' labels {{ventricles: ['1', '2']}} spacing_mm: 2", path.string()), fibres, {});
  };
  const ModelPointer built_model = build_cached(file);
  const std::string bytes = serialise(*built_model);
  const fs::path entry_path = directory / "cache/anatomy" / (built_model->get_fingerprint() + ".model");
  CHECK(fs::status(entry_path).permissions() == (fs::perms::owner_read | fs::perms::owner_write));

  const auto original_cells = collect_cells(*built_model);
  const auto deserialised_cells = collect_cells(*deserialise_model(bytes));
  CHECK(std::ranges::equal(original_cells, deserialised_cells,
                           [](const PositionedCell& a, const PositionedCell& b) {
                             return a.position_mm == b.position_mm && a.cell.fibre == b.cell.fibre &&
                                    a.cell.part == b.cell.part && a.cell.cut_links == b.cell.cut_links &&
                                    a.cell.coordinates.apicobasal == b.cell.coordinates.apicobasal;
                           }));

  // A cache hit, even for a renamed input, does not rewrite the entry. A corrupt entry is replaced.
  fs::create_hard_link(entry_path, directory / "same");
  fs::copy(file, directory / "renamed.nrrd");
  CHECK((serialise(*build_cached(directory / "renamed.nrrd")) == bytes));
  CHECK(fs::hard_link_count(entry_path) == 2);
  write_file(entry_path, std::string(bytes).replace(bytes.size() / 2, 4, "oops"));
  CHECK_THROWS_WITH_AS(deserialise_model(read_file(entry_path)), doctest::Contains("corrupt"),
                       CorruptFileError);
  set_thread_budget(get_thread_budget() + 2);
  build_cached(file);
  set_thread_budget(0);
  CHECK((read_file(entry_path) == bytes));

  CHECK(build_cached(file, "helix_endo_deg: 40")->get_fingerprint() != built_model->get_fingerprint());
  write_label_image(file, make_phantom_grid(glm::dvec3(2)),
                    [](glm::dvec3 position_mm) { return get_phantom_label(1.1 * position_mm); });
  CHECK(build_cached(file)->get_tissue_volume_ml() ==
        approx_relative(0.03, built_model->get_tissue_volume_ml() / 1.331));
  setenv("GHEART_CACHE_DIR", (file / "not a directory").c_str(), 1);
  CHECK(build_cached(file)->get_grid()->get_cell_count() > 0);
  setenv("GHEART_CACHE_DIR", original_cache_directory.c_str(), 1);
}

}  // namespace gheart::anatomy::test
