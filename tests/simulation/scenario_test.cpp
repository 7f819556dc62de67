#include <random>

#include "tests/simulation/helpers.hpp"

namespace gheart::simulation::test {
namespace {

using doctest::Contains;

std::string capture_parse_error(const std::string& text, const Overrides& overrides = {}) {
  return capture_input_error([&] { parse_scenario(text, "a.toml", overrides); });
}

TEST_CASE("an empty scenario receives every default, and resolution is idempotent") {
  v1::Scenario scenario = parse_scenario("");
  CHECK(scenario.duration_ms() == 1000);
  CHECK(scenario.tissue().model() == "tp06");
  CHECK(scenario.tissue().velocity_m_per_s(1) == 0.4);
  CHECK(scenario.tissue().prepace_beats() > 0);
  CHECK(scenario.solver().multirate());
  const std::string first_serialisation = scenario.SerializeAsString();
  resolve_settings(scenario);
  CHECK(scenario.SerializeAsString() == first_serialisation);
}

TEST_CASE("errors name the file, the line and the key") {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"[tissue]\n\nmodle = 'tp06'", "a.toml:3: tissue.modle: unknown key; the nearest known key is 'model'"},
      {"duration = 5", "a.toml:1: duration: unknown key; the nearest known key is 'duration_ms'"},
      {"[solver]\nspacing_mm = 1", "belongs in [anatomy]"},
      {"\nduration_ms = -1", "a.toml:2: duration_ms: must be from"},
      {"duration_ms = nan", "a.toml:1: duration_ms: must be a finite number"},
      {"duration_ms = '5'", "a.toml:1: duration_ms: needs a number"},
      {"[tissue]\nmodel = 'tp6'", "a.toml:2: tissue.model: 'tp6' is unknown; the nearest is 'tp06'"},
      {"[tissue]\nscale.g_kr = -1", "a.toml:2: tissue.scale.g_kr: must be"},
      {"[tissue]\nrestitution_slope = 1.2", "a.toml:2: tissue.restitution_slope: must be 0.7"},
      {"[tissue]\nvelocity_m_per_s = 1\nconductivity_s_per_m = 1",
       "a.toml:3: tissue.conductivity_s_per_m: cannot"},
      {"[[stimuli]]\nsite = 'rv_apex'\n[[stimuli]]\nsite = 'rv_apex'\ncount = 3",
       "a.toml:5: stimuli[1].count"},
      {"\n[[stimuli]]\nstart_ms = 3", "a.toml:2: stimuli[0]: needs a location"},
      {"[[stimuli]]\nsphere_mm = { radius = 2 }", "a.toml:2: stimuli[0].sphere_mm.center: must be given"},
      {"[[probes]]\nposition_mm = [1, 2]", "a.toml:2: probes[0].position_mm: needs three numbers"},
      {"[[drugs]]\nname = 'aspirin'\ndose_nmol_per_l = 1", "a.toml:1: drugs[0]: needs ic50_nmol_per_l"},
      {"[[events]]\nprobe.site = 'rv_apex'", "a.toml:1: events[0].at_ms: must be given"},
      {"\n\nduration_ms = ", "a.toml:3: not valid TOML"},
  };
  for (const auto& entry : cases)
    CHECK(capture_parse_error(entry.first).c_str() == Contains(entry.second.c_str()));
}

TEST_CASE("overrides are typed by the schema, and their errors name --set") {
  const v1::Scenario scenario =
      parse_scenario(kCableScenario, "a.toml",
                     {"tissue.model=tnnp04", "tissue.conductivity_s_per_m=0.2,0.1", "stimuli[0].start_ms=7",
                      "stimuli.1.site=rv_apex", "anatomy.labels.lv_wall=[1,5]", "tissue.scale.g_kr=0.5"});
  CHECK(scenario.tissue().model() == "tnnp04");
  CHECK(scenario.tissue().velocity_m_per_s().empty());
  CHECK(scenario.tissue().conductivity_s_per_m(1) == 0.1);
  CHECK(scenario.stimuli(0).start_ms() == 7);
  CHECK(scenario.stimuli(1).shape().site(0) == "rv_apex");
  CHECK(scenario.anatomy().labels().lv_wall(1) == "5");
  CHECK(scenario.tissue().changes().scale().g_kr() == 0.5);
  CHECK(capture_parse_error(kCableScenario, {"duration_ms=-3"}).starts_with("--set duration_ms: must be"));
  CHECK(capture_parse_error(kCableScenario, {"stimuli.5.start_ms=1"})
            .starts_with("--set stimuli: needs an index"));
  CHECK(capture_parse_error(kCableScenario, {"duration_ms"}).c_str() == Contains("KEY=VALUE"));
}

TEST_CASE("RAS positions and directions are converted to LPS, and sizes are unchanged") {
  const v1::Scenario scenario =
      parse_scenario(kCableScenario, "a.toml", {"frame=RAS", "fibres.direction=1,2,3"});
  CHECK(scenario.probes(0).position_mm().x() == -5);
  CHECK(scenario.fibres().direction().y() == -2);
  CHECK(scenario.fibres().direction().z() == 3);
  CHECK(scenario.anatomy().slab_mm().x() == 20);
}

TEST_CASE("CRLF and a byte order mark are accepted, and paths are relative to the scenario's directory") {
  const testing::TemporaryDirectory directory;
  const v1::Scenario unix_scenario =
      load_scenario(write_file(directory / "a.toml", "[anatomy]\nfile = 'x.nii'\n"));
  const v1::Scenario windows_scenario =
      load_scenario(write_file(directory / "b.toml", "\xEF\xBB\xBF[anatomy]\r\nfile = 'x.nii'\r\n"));
  CHECK(unix_scenario.anatomy().file(0) == (directory / "x.nii").string());
  CHECK(unix_scenario.SerializeAsString() == windows_scenario.SerializeAsString());
}

TEST_CASE("every example round-trips through TOML") {
  int example_count = 0;
  for (const auto& entry :
       std::filesystem::directory_iterator(testing::get_source_directory() / "examples")) {
    if (entry.path().extension() != ".toml") continue;
    v1::Scenario scenario = load_scenario(entry.path());
    scenario.set_name("quotes \" \\ and\nlines, é");
    CHECK(parse_scenario(settings::to_toml(scenario)).SerializeAsString() == scenario.SerializeAsString());
    ++example_count;
  }
  CHECK(example_count >= 10);
}

TEST_CASE("a corrupt scenario either parses or throws InputError") {
  const std::string text =
      settings::read_settings_file(testing::get_source_directory() / "examples/scar_tachycardia.toml");
  std::mt19937 generator(5);
  int rejected_count = 0;
  for (int trial = 0; trial < 400; ++trial) {
    std::string corrupt_text = text;
    for (int edit = 0; edit < 3; ++edit)
      corrupt_text.replace(generator() % corrupt_text.size(), generator() % 4, 1,
                           "[]{}=.,\"'-0e\n\xff"[generator() % 14]);
    rejected_count += capture_parse_error(corrupt_text).starts_with("a.toml");
  }
  CHECK(rejected_count > 200);
}

TEST_CASE("scenario size and nesting depth are limited") {
  std::string deep_key = "a";
  for (int i = 0; i < 100000; ++i) deep_key += ".a";
  CHECK(capture_parse_error(deep_key + " = 1").c_str() == Contains("parts"));
  CHECK(capture_parse_error("a = " + std::string(100000, '[')).c_str() == Contains("not valid TOML"));
  CHECK(capture_parse_error(std::string(5 << 20, ' ')).c_str() == Contains("4 MiB"));
}

TEST_CASE("docs/settings.md matches the schema; regenerate it with `gheart settings > docs/settings.md`") {
  const std::string page = settings::read_settings_file(testing::get_source_directory() / "docs/settings.md");
  CHECK(page.ends_with(settings::format_settings_reference(*v1::Scenario::descriptor())));
}

TEST_CASE("a run above the memory limit is rejected with its size, and the suggested spacing fits") {
  const SimulationOptions low_memory_options{.thread_count = 1, .memory_bytes = 20'000'000};
  for (const std::string anatomy :
       {"slab_mm = [100, 100, 20]", "slab_mm = [300, 300, 0]", "builtin = 'heart'"}) {
    v1::Scenario scenario = parse_scenario("[anatomy]\nspacing_mm = 0.05\n" + anatomy);
    const std::string message = capture_input_error([&] { build_anatomy(scenario, low_memory_options); });
    REQUIRE(message.c_str() == Contains(" bytes"));
    const std::string spacing_prefix = "A spacing of ";
    scenario.mutable_anatomy()->set_spacing_mm(
        std::stod(message.substr(message.find(spacing_prefix) + spacing_prefix.size())));
    const std::int64_t required_bytes = estimate_required_bytes(
        scenario, build_anatomy(scenario, low_memory_options)->get_grid()->get_brick_count());
    CHECK(required_bytes > low_memory_options.memory_bytes / 4);
  }
}

}  // namespace
}  // namespace gheart::simulation::test
