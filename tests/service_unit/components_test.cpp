#include <doctest/doctest.h>

#include <cmath>
#include <fstream>
#include <random>

#include "kernels/core/error.hpp"
#include "server/service/auth/tokens.hpp"
#include "server/service/http/origin_policy.hpp"
#include "server/service/sessions/trace_rows.hpp"
#include "server/service/streaming/frame_encoding.hpp"
#include "server/service/streaming/frame_flow_control.hpp"
#include "tests/support/paths.hpp"

namespace gheart::service {
namespace {

TEST_CASE("acknowledgements are cumulative, and invalid sequence numbers are ignored") {
  FrameFlowControl flow_control;
  flow_control.record_send({});
  CHECK(flow_control.record_send({}) == 2);
  for (const std::uint64_t sequence : {std::uint64_t{0}, std::uint64_t{3}, ~std::uint64_t{0}})
    flow_control.acknowledge_frames(sequence, {});
  CHECK(flow_control.get_in_flight_count() == 2);
  flow_control.acknowledge_frames(2, {});
  CHECK(flow_control.get_in_flight_count() == 0);
}

TEST_CASE("slow acknowledgements reduce the encoding quality, and fast ones restore it") {
  FrameFlowControl flow_control;
  const auto exchange_frames = [&](int frames, double delay_s) {
    while (frames-- > 0)
      flow_control.acknowledge_frames(flow_control.record_send({}),
                                      Clock::time_point() + from_seconds(delay_s));
  };
  exchange_frames(1, 5);
  CHECK(flow_control.get_level_index() == 0);
  exchange_frames(50, 1);
  CHECK(flow_control.get_level_index() == kEncodingLevels.size() - 1);
  exchange_frames(50, 0.01);
  CHECK(flow_control.get_level_index() == 0);
}

TEST_CASE("downsampling averages each block of pixels") {
  const io::RgbImage image{3, 2, {0, 10, 255, 4, 10, 255, 99, 99, 99, 8, 10, 255, 12, 30, 255, 99, 99, 99}};
  const io::RgbImage downsampled = downsample_image(image, 2);
  CHECK(downsampled.width == 1);
  CHECK(downsampled.rgb == std::vector<std::uint8_t>{6, 15, 255});
}

TEST_CASE("trace rows are selected by time, and a series added later is padded with NaN") {
  v1::Traces run;
  v1::Traces copied;
  run.add_time_ms(0);
  append_rows(copied, run, 0, 1);
  run.add_probes()->add_values_mv(NAN);
  for (int time_ms = 1; time_ms <= 9; ++time_ms) {
    run.add_time_ms(time_ms);
    run.mutable_probes(0)->add_values_mv(-10.F * static_cast<float>(time_ms));
  }
  append_rows(copied, run, 1, 10);
  CHECK(std::isnan(copied.probes(0).values_mv(0)));
  const v1::Traces rows = select_rows(copied, 2, 5, 100);
  REQUIRE(rows.time_ms_size() == 3);
  CHECK(rows.time_ms(0) == 3);
  CHECK(rows.probes(0).values_mv(2) == -50);
  CHECK(select_rows(copied, 2, 5, 4).time_ms_size() == 2);
  CHECK(select_rows(copied, 5, 2, 100).time_ms_size() == 0);
}

TEST_CASE("a token file may contain white space and a byte order mark") {
  const testing::TemporaryDirectory directory;
  for (const char* text :
       {"secret-token", "secret-token\r\n", "\xEF\xBB\xBFsecret-token\n", "  secret-token\n\n"}) {
    std::ofstream(directory / "token") << text;
    CHECK(read_token_file(directory / "token") == "secret-token");
  }
  for (const char* text : {"", "short", "two words-here"}) {
    std::ofstream(directory / "token") << text;
    CHECK_THROWS_AS(read_token_file(directory / "token"), InputError);
  }
}

TEST_CASE("the origin policy allows only the server's hosts and origins") {
  const OriginPolicy policy("https://lab.example/heart/", "127.0.0.1");
  for (const char* host : {"127.0.0.1:8740", "localhost:9", "[::1]:80", "LAB.example:443", "lab.example"})
    CHECK(policy.is_host_allowed(host));
  for (const char* host :
       {"", "other.example", "127.0.0.1.other.example", "lab.example@other.example", "localhost/x"})
    CHECK_FALSE(policy.is_host_allowed(host));
  CHECK(policy.is_origin_allowed("https://lab.example", "lab.example:443"));
  CHECK(policy.is_origin_allowed("http://localhost:9", "localhost:9"));
  for (const char* origin : {"null", "http://lab.example", "http://localhost:10", "https://lab.example:8443"})
    CHECK_FALSE(policy.is_origin_allowed(origin, "localhost:9"));
}

TEST_CASE("a mutated URL parses to the public origin only if it contains that host") {
  const std::string valid_url = "https://lab.example:443/heart";
  const auto origin = Origin::parse(valid_url);
  REQUIRE(origin.has_value());
  std::mt19937 random(3);
  for (int iteration = 0; iteration < 20'000; ++iteration) {
    std::string url = valid_url;
    for (int mutation_count = 1 + iteration % 3; mutation_count > 0; --mutation_count)
      url.replace(random() % url.size(), random() % 2, 1, "[]:/@.9x \\%\x80"[random() % 12]);
    if (Origin::parse(url) == origin) REQUIRE(url.find("lab.example") != std::string::npos);
  }
}

}  // namespace
}  // namespace gheart::service
