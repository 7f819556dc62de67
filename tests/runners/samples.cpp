// One case for each outcome that test_exit_codes.py expects of tests/support/main.cpp.
#include <doctest/doctest.h>

#include <filesystem>

#include "kernels/simd/instruction_set.hpp"
#include "tests/support/paths.hpp"

TEST_CASE("a true assertion" * doctest::test_suite("passing")) { CHECK(true); }

TEST_CASE("a false assertion" * doctest::test_suite("failing")) { CHECK(false); }

TEST_CASE("an empty body" * doctest::test_suite("no_assertions")) {}

TEST_CASE("a data file" * doctest::test_suite("data")) {
  CHECK(std::filesystem::is_regular_file(gheart::testing::require_test_data("sample.txt")));
}

TEST_CASE("an instruction set" * doctest::test_suite("simd")) {
  CHECK_NOTHROW(gheart::get_instruction_set());
}
