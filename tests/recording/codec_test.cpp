#include <doctest/doctest.h>

#include <cmath>
#include <limits>
#include <random>

#include "server/base/text/csv.hpp"
#include "server/recording/format/block_file.hpp"
#include "server/recording/format/field_codec.hpp"
#include "tests/recording/strip_fixture.hpp"

namespace gheart::recording {
namespace {

BrickGrid make_irregular_grid(std::mt19937& generator) {
  std::vector<Index3> bricks;
  std::vector<std::uint32_t> lane_masks;
  for (int i = 0; i < 27; ++i) {
    if (i > 0 && generator() % 3 == 0) continue;
    bricks.push_back({i % 3, i / 3 % 3, i / 9});
    lane_masks.push_back(generator() % 2 == 0 ? ~0U : generator() | 1U << generator() % 32);
  }
  return {{12, 12, 6}, 0.5, {0, 0, 0}, bricks, lane_masks};
}

TEST_CASE("any voltage field on any grid round-trips within 0.05 mV") {
  std::mt19937 generator(1);
  for (int trial = 0; trial < 200; ++trial) {
    const BrickGrid grid = make_irregular_grid(generator);
    std::normal_distribution<float> voltage_distribution(-30,
                                                         std::pow(10.0F, static_cast<float>(trial % 5 - 1)));
    std::vector<float> values(grid.get_slot_count());
    for (float& value : values)
      value =
          generator() % 50 == 0 ? std::numeric_limits<float>::quiet_NaN() : voltage_distribution(generator);
    const auto decoded = decode_field(grid, encode_field(grid, values, kVoltageQuantumMv), -85);
    REQUIRE(decoded.size() == values.size());
    int mismatch_count = 0;
    for (std::int64_t slot = 0; slot < grid.get_slot_count(); ++slot) {
      const float expected = grid.is_tissue(slot) ? values[slot] : -85;
      mismatch_count +=
          !(std::isnan(expected) ? std::isnan(decoded[slot]) : std::abs(decoded[slot] - expected) <= 0.05F);
    }
    CHECK(mismatch_count == 0);
  }
}

TEST_CASE("decoding fails if the field size does not match the grid") {
  std::mt19937 generator(2);
  const BrickGrid grid = make_irregular_grid(generator);
  CHECK(decode_field(grid, {1, std::string(grid.get_cell_count() - 1, '\0'), {}}, 0).empty());
  CHECK(decode_field(grid, {1, std::string(grid.get_cell_count(), '\xff'), {7}}, 0).empty());
}

TEST_CASE("the checksum is the CRC-32 of gzip") { CHECK(compute_crc32("123456789") == 0xCBF43926U); }

TEST_CASE("every bit flip and truncation is detected, and the error names the file") {
  const testing::TemporaryDirectory scratch;
  const std::vector<float> values{1.5F, -2, 3e9F};
  BlockWriter writer(scratch / "good.bin");
  writer.add_array("values", values);
  writer.add_block("empty", "");
  writer.commit(AtomicFile::Flush::kDeferred);
  CHECK(BlockReader(scratch / "good.bin").read_array<float>("values") == values);
  CHECK(BlockReader(scratch / "good.bin").read_bytes("empty").empty());
  const std::string valid_bytes = read_file(scratch / "good.bin");
  for (std::size_t bit_index = 0; bit_index < 8 * valid_bytes.size(); ++bit_index) {
    write_file(scratch / "bad.bin",
               valid_bytes.substr(0, bit_index % 9 == 0 ? bit_index / 9 : valid_bytes.size()));
    if (bit_index % 9 != 0) flip_bit(scratch / "bad.bin", bit_index);
    CHECK_THROWS_WITH_AS(BlockReader(scratch / "bad.bin"), doctest::Contains("bad.bin"), CorruptFileError);
  }
}

TEST_CASE("an uncommitted AtomicFile leaves no temporary file and preserves the existing file") {
  const testing::TemporaryDirectory scratch;
  write_file(scratch / "file", "old");
  AtomicFile(scratch / "file").append("new");
  CHECK(read_file(scratch / "file") == "old");
  CHECK(std::distance(std::filesystem::directory_iterator(scratch.get_path()), {}) == 1);
}

TEST_CASE("CSV fields are quoted, and spreadsheet formulas are escaped") {
  CHECK(escape_csv_field("apex") == "apex");
  CHECK(escape_csv_field("-1.5") == "-1.5");
  CHECK(escape_csv_field("a,\"b\"") == "\"a,\"\"b\"\"\"");
  CHECK(escape_csv_field("=1+1") == "'=1+1");
  CHECK(escape_csv_field("-1+A2") == "'-1+A2");
}

TEST_CASE("only a valid %d pattern marks a path as a numbered sequence") {
  CHECK(format_numbered_path("100%d/v-%04d.png", 12) == "100%d/v-0012.png");
  CHECK(format_numbered_path("5%s%d.png", 12) == "5%s12.png");
  CHECK(!has_number_pattern("50%.png"));
  CHECK(!has_number_pattern("%99999d.png"));
}

}  // namespace
}  // namespace gheart::recording
