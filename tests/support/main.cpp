// The entry point of every doctest program. It skips cases whose prerequisite is absent, and fails on an
// empty selection and on a case without assertions.
#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <cstdio>
#include <cstdlib>
#include <print>
#include <string>
#include <vector>

#include "tests/support/prerequisites.hpp"

namespace {

/// SKIP_RETURN_CODE in cmake/Targets.cmake.
constexpr int kSkipExitCode = 77;

struct SelectedCase {
  std::string name, suite;
};

std::vector<SelectedCase> selected_cases;
std::vector<std::string> cases_without_assertions;

/// Fills `selected_cases` during a query, and `cases_without_assertions` during a run.
class CaseListener : public doctest::IReporter {
 public:
  explicit CaseListener(const doctest::ContextOptions& /*options*/) {}

  void report_query(const doctest::QueryData& query) override {
    for (unsigned i = 0; i < query.num_data; ++i)
      selected_cases.push_back({query.data[i]->m_name, query.data[i]->m_test_suite});
  }
  void test_case_start(const doctest::TestCaseData& test_case) override { case_name_ = test_case.m_name; }
  void test_case_end(const doctest::CurrentTestCaseStats& stats) override {
    if (stats.testCaseSuccess && stats.numAssertsCurrentTest == 0)
      cases_without_assertions.push_back(case_name_);
  }

  void test_run_start() override {}
  void test_run_end(const doctest::TestRunStats& /*stats*/) override {}
  void test_case_reenter(const doctest::TestCaseData& /*test_case*/) override {}
  void test_case_exception(const doctest::TestCaseException& /*exception*/) override {}
  void test_case_skipped(const doctest::TestCaseData& /*test_case*/) override {}
  void subcase_start(const doctest::SubcaseSignature& /*signature*/) override {}
  void subcase_end() override {}
  void log_assert(const doctest::AssertData& /*assertion*/) override {}
  void log_message(const doctest::MessageData& /*message*/) override {}

 private:
  std::string case_name_;
};

REGISTER_LISTENER("cases", 0, CaseListener);

/// Applies the filters of the command line without running any case.
void query_selected_cases(int argc, char** argv) {
  std::vector<const char*> arguments(argv, argv + argc);
  arguments.push_back("--list-test-cases");
  doctest::Context query(static_cast<int>(arguments.size()), arguments.data());
  query.setOption("quiet", true);
  query.run();
}

}  // namespace

int main(int argc, char** argv) {
  doctest::Context context(argc, argv);
  if (context.shouldExit()) return context.run();

  query_selected_cases(argc, argv);
  if (selected_cases.empty()) {
    std::puts("FAILED: the filters select no test case");
    return EXIT_FAILURE;
  }

  std::size_t skipped_count = 0;
  for (const auto& [name, suite] : selected_cases) {
    if (const auto reason = gheart::testing::find_skip_reason(suite)) {
      std::println("SKIPPED: {} ({})", name, *reason);
      context.addFilter("test-suite-exclude", suite.c_str());
      ++skipped_count;
    }
  }
  if (skipped_count == selected_cases.size()) return kSkipExitCode;

  const int exit_code = context.run();
  for (const std::string& name : cases_without_assertions)
    std::println("FAILED: {} (no assertion was evaluated)", name);
  return cases_without_assertions.empty() ? exit_code : EXIT_FAILURE;
}
