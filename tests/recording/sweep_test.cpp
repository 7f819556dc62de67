#include "server/sweep/sweep.hpp"

#include <doctest/doctest.h>

#include <random>

#include "server/base/text/csv.hpp"
#include "server/recording/inputs.hpp"
#include "tests/recording/strip_fixture.hpp"

namespace gheart::recording {
namespace {

constexpr std::string_view kCouplingSweep = R"(
[[vary]]
key = "stimuli[0].extra_ms"
values = ["100", "420", "[420, 100]", "[420, 400]"]
[[vary]]
key = "tissue.scale.g_kr"
values = [1, 1.5]
)";

sweep::SweepPlan make_sweep_plan(const testing::TemporaryDirectory& scratch, std::string_view sweep) {
  write_file(scratch / "strip.toml", kStripScenario);
  write_file(scratch / "sweep.toml", "scenario = 'strip.toml'" + std::string(sweep));
  return sweep::plan_sweep(scratch / "sweep.toml", {"stimuli[0].count=1", "duration_ms=2000"});
}

TEST_CASE("table parsing is independent of delimiter, quoting, line endings and byte order mark") {
  const std::vector<std::vector<std::string>> expected{
      {"id", "a.b", "c"}, {"é \"1\"", "[1, 2]", ""}, {"2", "", "x"}};
  for (const char* text :
       {"id,a.b,c\n\"é \"\"1\"\"\",\"[1, 2]\",\n2,,x\n",
        "\xEF\xBB\xBFid,a.b,c,,\r\n\"é \"\"1\"\"\",\"[1, 2]\"\r\n\r\n,,\r\n2,,x",
        "id; a.b ;c\ré \"1\";[1, 2]\r2;;x\r", "\n\"id\"\ta.b\tc\né \"1\"\t[1, 2]\t\n2\t\tx\n\n"}) {
    std::vector<std::vector<std::string>> actual;
    for (const CsvRow& row : parse_csv_table(text, "t.csv")) actual.push_back(row.fields);
    CHECK(actual == expected);
  }
  CHECK_THROWS_WITH_AS(parse_csv_table("a,b\n1,2\n1,2,3\n", "t.csv"), doctest::Contains("t.csv:3"),
                       InputError);
  CHECK_THROWS_WITH_AS(parse_csv_table("a\n\"1\n", "t.csv"), doctest::Contains("t.csv:2"), InputError);
  CHECK_THROWS_WITH_AS(parse_csv_table("a\n\xE9\n", "t.csv"), doctest::Contains("UTF-8"), InputError);
  CHECK_THROWS_AS(parse_csv_table("", "t.csv"), InputError);
}

TEST_CASE("an invalid sweep is rejected at planning time with its line number") {
  const testing::TemporaryDirectory scratch;
  const auto check_rejection = [&](const char* sweep, const char* expected_message) {
    CHECK_THROWS_WITH_AS(make_sweep_plan(scratch, sweep), doctest::Contains(expected_message), InputError);
  };
  check_rejection("\n[[vary]]\nkey = 'tissue.modle'\nvalues = ['tp06']", "sweep.toml:3");
  check_rejection("\n[[vary]]\nkey = 'duration_ms'\nvalues = [10, -1]", "duration_ms=-1");
  check_rejection("\n[[vary]]\nkey = 'duration_ms'\nrange = [1, 2, 0]", "sweep.toml:4");
  check_rejection(
      "\n[[vary]]\nkey = 'duration_ms'\nrange = [1, 200, 1]\n[[vary]]\nkey = 'name'\nrange = [1, 200, 1]",
      "40000 cases");
  check_rejection("\n", "needs a table");
  CHECK(make_sweep_plan(scratch, "\n[[vary]]\nkey = 'duration_ms'\nrange = [0.3, 0.1, 0.1]")
            .cases.at(2)
            .values[0] == "0.1");
}

TEST_CASE("shared prefixes, early termination and interruptions do not change any case's result") {
  const testing::TemporaryDirectory scratch;
  const sweep::SweepPlan plan = make_sweep_plan(scratch, kCouplingSweep);
  // For each conductance: one prefix up to the earliest S2, and one up to each S3.
  REQUIRE(plan.shared_prefixes.size() == 6);
  CHECK(plan.get_start_time_ms(plan.cases[0]) == 119);
  CHECK(plan.get_start_time_ms(plan.cases[4]) == 539);
  CHECK(plan.get_start_time_ms(plan.cases[7]) == 839);

  std::mt19937 generator(4);
  v1::SweepResults results;
  do {
    results = sweep::run_sweep(plan, scratch / "out", make_resume_options().simulation,
                               {[&](double, int) { return generator() % 200 != 0; }});
  } while (std::ranges::count(results.cases(), "pending", &v1::SweepCase::outcome) > 0);
  CHECK(!std::filesystem::exists(scratch / "out/shared"));

  const std::vector<std::string> expected_outcomes{"no capture", "not inducible", "no capture",
                                                   "not inducible"};
  for (int i = 0; i < 8; ++i) {
    CHECK(results.cases(i).outcome() == expected_outcomes[i / 2]);
    CHECK(results.cases(i).measures().at("simulated_ms") < 1300);
    v1::Scenario standalone_scenario = plan.cases[i].scenario;
    standalone_scenario.set_duration_ms(results.cases(i).measures().at("simulated_ms"));
    const std::string& id = plan.cases[i].id;
    record_run(standalone_scenario, scratch / id);
    for (const char* name : {"probes.csv", "data/maps.bin"})
      CHECK(bool{read_file(scratch / id / name) == read_file(scratch / "out/cases" / id / name)});
  }

  // An extended sweep runs only its new cases, and a changed scenario is rejected.
  std::string extended_sweep(kCouplingSweep);
  extended_sweep.replace(extended_sweep.find("\"100\""), 0, "\"90\", ");
  int executed_count = 0;
  sweep::run_sweep(make_sweep_plan(scratch, extended_sweep), scratch / "out",
                   make_resume_options().simulation, {.on_case = [&](const auto&) { ++executed_count; }});
  CHECK(executed_count == 2);
  CHECK_THROWS_AS(sweep::run_sweep(sweep::plan_sweep(scratch / "sweep.toml"), scratch / "out",
                                   make_resume_options().simulation),
                  ChangedInputsError);
}

}  // namespace
}  // namespace gheart::recording
