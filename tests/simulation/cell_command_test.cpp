#include <sys/wait.h>

#include <algorithm>
#include <format>
#include <sstream>

#include "tests/simulation/helpers.hpp"
#include "tests/support/shell.hpp"

namespace gheart::simulation::test {
namespace {

using Columns = std::map<std::string, std::vector<double>>;

int run_cell_command(const std::string& arguments, const std::filesystem::path& output_path) {
  const int status = testing::run_shell_command(std::format("'{}' cell {} -o '{}' 2>/dev/null",
                                                            testing::get_gheart_executable().string(),
                                                            arguments, output_path.string()));
  return WEXITSTATUS(status);
}

Columns read_cell_table(const std::string& arguments) {
  const testing::TemporaryDirectory directory;
  REQUIRE(run_cell_command(arguments, directory / "cell.csv") == 0);
  std::ifstream file(directory / "cell.csv");
  std::vector<std::string> names;
  Columns columns;
  for (std::string line; std::getline(file, line);) {
    std::istringstream fields(line);
    const bool is_header = names.empty();
    std::size_t column = 0;
    for (std::string field; std::getline(fields, field, ',');) {
      if (is_header)
        names.push_back(field);
      else
        columns[names.at(column++)].push_back(std::stod(field));
    }
  }
  return columns;
}

/// The time from the maximum dV/dt to the last row above 90% repolarisation; rows are 0.1 ms apart.
double compute_table_apd90_ms(const std::vector<double>& voltage_mv) {
  const double threshold_mv =
      voltage_mv[100] + 0.1 * (*std::ranges::max_element(voltage_mv) - voltage_mv[100]);
  int upstroke_row = 0;
  int last_row_above = 0;
  for (int row = 0; row + 1 < std::ssize(voltage_mv); ++row) {
    if (voltage_mv[row + 1] - voltage_mv[row] > voltage_mv[upstroke_row + 1] - voltage_mv[upstroke_row])
      upstroke_row = row;
    if (voltage_mv[row] > threshold_mv) last_row_above = row;
  }
  return 0.1 * (last_row_above - upstroke_row);
}

struct ReferenceBeat {
  std::string arguments;
  double rest_mv;
  double apd90_ms;
};

void check_beats(const std::vector<ReferenceBeat>& beats) {
  for (const ReferenceBeat& beat : beats) {
    CAPTURE(beat.arguments);
    const Columns table = read_cell_table(beat.arguments);
    CHECK(table.at("time_ms").at(100) == 10);
    CHECK(table.at("time_ms").back() == 1000);
    CHECK(std::abs(table.at("V_mV")[100] - beat.rest_mv) < 0.2);
    CHECK(std::abs(compute_table_apd90_ms(table.at("V_mV")) - beat.apd90_ms) < 1.5);
    CHECK((table.contains("Na_i_mM") && table.contains("K_i_mM")));
  }
}

// The reference values are CVODES solutions of the models' CellML files.
TEST_CASE("gheart cell reproduces the reference first beat") {
  check_beats({{"--model tp06", -85.247, 291.49},
               {"--model tp06 --type endo", -85.828, 282.57},
               {"--model tp06 --type M", -85.445, 354.09},
               {"--model tnnp04 --type epi", -85.584, 275.54},
               {"--model tnnp04 --type endo", -85.584, 278.03},
               {"--model tnnp04 --type m", -85.584, 328.46},
               {"--model torord --type endo", -88.767, 270.58},
               {"--model courtemanche", -81.184, 305.33}});
}

TEST_CASE("gheart cell reproduces the reference hundredth beat" * doctest::test_suite("full")) {
  check_beats({{"--model tp06 --beats 100", -85.469, 303.02},
               {"--model tp06 --type m --beats 100", -85.880, 394.36},
               {"--model tnnp04 --type endo --beats 100", -86.313, 273.86}});
}

TEST_CASE("gheart cell applies drugs, computes restitution curves and rejects invalid input") {
  const Columns drug_table =
      read_cell_table("--model tp06 --set drugs.0.name=dofetilide --set drugs.0.dose_nmol_per_l=20");
  CHECK(compute_table_apd90_ms(drug_table.at("V_mV")) > 291.49 + 20);
  const Columns restitution_table = read_cell_table("--model tp06 --restitution s1s2 --beats 2 --dt-ms 0.05");
  CHECK(restitution_table.at("apd90_ms").back() < restitution_table.at("apd90_ms").front() - 50);
  const testing::TemporaryDirectory directory;
  for (const std::string arguments :
       {"--model tp07", "--model tp06 --type x", "--model tp06 --beats 0", "--model tp06 --dt-ms nan",
        "--model tp06 --set duration_ms=1", "--model tp06 --set tissue.scale.g_kur=2"})
    CHECK(run_cell_command(arguments, directory / "cell.csv") == 2);
  CHECK_FALSE(std::filesystem::exists(directory / "cell.csv"));
}

}  // namespace
}  // namespace gheart::simulation::test
