#include <doctest/doctest.h>
#include <spdlog/sinks/ostream_sink.h>
#include <spdlog/spdlog.h>

#include <filesystem>
#include <sstream>

#include "kernels/core/log.hpp"
#include "server/base/atomic_file.hpp"
#include "server/base/box.hpp"
#include "server/base/directory_lock.hpp"
#include "server/base/errors.hpp"
#include "server/base/logging.hpp"
#include "server/base/sha256.hpp"
#include "server/base/subprocess.hpp"
#include "server/base/text/encoding.hpp"

namespace gheart {
namespace {

namespace fs = std::filesystem;

TEST_CASE("SHA-256 matches FIPS 180-4, in one call and incrementally") {
  const std::string expected = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
  CHECK(compute_sha256_hex("abc") == expected);
  CHECK(compute_digest("abc") == expected.substr(0, 16));
  Sha256Hasher hasher;
  hasher.add_bytes("a");
  hasher.add_bytes("bc");
  CHECK(hasher.finish_hex_digest() == expected);
}

TEST_CASE("base64 matches RFC 4648") {
  CHECK(encode_base64("").empty());
  CHECK(encode_base64("f") == "Zg==");
  CHECK(encode_base64("fooba") == "Zm9vYmE=");
  CHECK(encode_base64("foobar") == "Zm9vYmFy");
}

TEST_CASE("only invalid input has exit status 2") {
  CHECK(get_exit_status(InputError("")) == 2);
  CHECK(get_exit_status(CorruptFileError("")) == 1);
  CHECK(get_exit_status(DiskFullError("")) == 1);
  CHECK(get_exit_status(DeviceUnavailableError("")) == 1);
  CHECK(get_exit_status(DivergenceError("")) == 1);
  CHECK(get_exit_status(std::logic_error("")) == 1);
}

TEST_CASE("a system error is a full disk only with a matching errno") {
  CHECK(classify_error(std::system_error(ENOSPC, std::generic_category())) == ErrorKind::kDiskFull);
  CHECK(classify_error(std::system_error(EDQUOT, std::generic_category())) == ErrorKind::kDiskFull);
  CHECK(classify_error(std::system_error(EIO, std::generic_category())) == ErrorKind::kInternal);
}

TEST_CASE("a subprocess receives its input, and reports its exit status") {
  for (const std::uint8_t letter : {'y', 'n'}) {
    Subprocess child({"sh", "-c", "test \"$(cat)\" = y"}, Subprocess::Streams::kWritableInput);
    CHECK(child.write_input({&letter, 1}));
    CHECK(child.wait_for_exit() == (letter == 'y'));
  }
}

TEST_CASE("writing to a subprocess that has exited fails without SIGPIPE") {
  const Subprocess child({"true"}, Subprocess::Streams::kWritableInput);
  CHECK_FALSE(child.write_input(std::vector<std::uint8_t>(1 << 24)));
}

TEST_CASE("a stop request kills a subprocess, and a missing program throws") {
  std::stop_source stop_source;
  stop_source.request_stop();
  CHECK_FALSE(
      Subprocess({"sleep", "30"}, Subprocess::Streams::kDiscarded).wait_for_exit(stop_source.get_token()));
  CHECK_THROWS_AS(Subprocess({"/dev/null/missing"}, Subprocess::Streams::kDiscarded), std::system_error);
}

TEST_CASE("the two directory locks are each exclusive, and independent of each other") {
  auto directory = create_temporary_directory(fs::temp_directory_path());
  const fs::path path = directory->get_path();
  CHECK(LockedDirectory::try_lock(path) == nullptr);
  {
    const DirectoryLock lock(path);
    CHECK(DirectoryLock::is_held(path));
    CHECK_THROWS_AS(DirectoryLock{path}, InputError);
  }
  CHECK_FALSE(DirectoryLock::is_held(path));
  directory.reset();
  CHECK_FALSE(fs::exists(path));
}

TEST_CASE("the overwrite guard can reject an atomic write") {
  const auto directory = create_temporary_directory(fs::temp_directory_path());
  const fs::path path = directory->get_path() / "file";
  write_file(path, "original");
  set_overwrite_guard([](const fs::path&) { throw InputError("protected"); });
  CHECK_THROWS_AS(write_file(path, "replacement"), InputError);
  set_overwrite_guard(nullptr);
  CHECK(read_file(path) == "original");
}

TEST_CASE("a message from the kernels reaches the logger, as JSON if that is enabled") {
  initialise_logging();
  std::ostringstream stream;
  const auto sink = std::make_shared<spdlog::sinks::ostream_sink_mt>(stream);
  spdlog::default_logger()->sinks() = {sink};
  enable_json_logging();
  log_kernel_warning("a \"quoted\" word");
  spdlog::default_logger()->sinks().clear();
  CHECK(stream.str().contains(R"("level":"warning","message":"a \"quoted\" word"})"));
}

TEST_CASE("a box starts empty, and bounds the points and balls that it includes") {
  CHECK(VoxelBox().empty());
  Box box;
  CHECK(box.empty());
  box.include_point({1, 2, 3});
  box.include_ball({0, 0, 0}, 2);
  CHECK(box.size() == glm::dvec3(4, 4, 5));
  CHECK(box.compute_distance({0, 0, 0}) == 0);
  CHECK(box.compute_distance({5, 6, 0}) == 5);
}

}  // namespace
}  // namespace gheart
