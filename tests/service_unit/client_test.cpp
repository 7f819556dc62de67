#include "client/cpp/client.hpp"

#include <doctest/doctest.h>

#include <random>
#include <set>

#include "server/service/grpc/grpc_server.hpp"
#include "server/service/service.hpp"
#include "tests/support/paths.hpp"

namespace gheart::service {
namespace {

/// An in-process service whose default session is a small paced sheet.
struct SheetService {
  static constexpr const char* kToken = "token-of-the-test";

  SheetService() {
    service.open_default_session(
        make_default_session_config({},
                                    {"anatomy.slab_mm=[10,10,0]", "tissue.prepace_beats=0",
                                     "stimuli[0].box_mm=[[0,0,0],[2,10,0]]", "stimuli[0].period_ms=400"},
                                    false, options),
        false);
  }

  testing::TemporaryDirectory directory;
  ServiceOptions options{.data_directory = directory / "data",
                         .executable = testing::get_gheart_executable(),
                         .device = Device::kCpu,
                         .threads = 1};
  Service service{options, kToken};
};

v1::Join make_small_join() {
  v1::Join join;
  join.mutable_size()->set_width(96);
  join.mutable_size()->set_height(64);
  return join;
}

TEST_CASE_FIXTURE(SheetService, "the C++ client gets changing frames over gRPC, and makes calls") {
  const GrpcServer server({}, service);
  const std::string target = format_endpoint("127.0.0.1", server.get_port());
  const client::Client client(target, kToken);
  const auto watch = client.watch(make_small_join());
  std::set<std::string> distinct_jpegs;
  for (std::uint64_t sequence = 1; distinct_jpegs.size() < 4;) {
    const v1::ServerMessage message = watch->read().value();
    REQUIRE_MESSAGE(message.status().phase() != v1::Status::FAILED, message.status().detail());
    if (!message.has_frame()) continue;
    CHECK(message.frame().sequence() == sequence++);
    CHECK(message.frame().size().width() == 96);
    CHECK(message.frame().jpeg().starts_with("\xFF\xD8"));
    distinct_jpegs.insert(message.frame().jpeg());
    watch->acknowledge(message.frame());
  }

  v1::DrawRequest draw;
  draw.set_png(true);
  *draw.mutable_shot()->mutable_size() = make_small_join().size();
  CHECK(client.download(client.call<v1::File>(draw)).starts_with("\x89PNG"));
  CHECK_THROWS_WITH_AS(client.upload(std::string(700'000, 'x'), ".exe"), doctest::Contains("NIfTI"),
                       client::CallError);
  CHECK_THROWS_WITH_AS(client::Client(target, "wrong").call<v1::Description>(v1::DescribeRequest()),
                       doctest::Contains("token"), client::CallError);
}

TEST_CASE_FIXTURE(SheetService, "malformed messages are rejected or ignored without ending the stream") {
  std::vector<v1::ClientMessage> valid_messages(7);
  *valid_messages[0].mutable_join() = make_small_join();
  valid_messages[1].mutable_look()->mutable_view()->set_kappa_t(1);
  valid_messages[1].mutable_look()->mutable_view()->add_channels()->add_opacity()->set_opacity(0.5);
  valid_messages[2].mutable_look()->mutable_camera()->set_zoom(2);
  valid_messages[3].mutable_playback()->set_time_ms(3);
  valid_messages[3].mutable_playback()->set_speed_ms_per_s(3);
  valid_messages[4].set_give_control("nobody");
  valid_messages[5].mutable_pointer()->set_x(0.5);
  valid_messages[6].set_acknowledge(1);

  const auto stream = service.open_stream(AuthContext::make_owner(), [] {});
  const google::protobuf::LogSilencer silence;
  std::mt19937 random(11);
  int error_count = 0;
  for (int iteration = 0; iteration < 3000; ++iteration) {
    std::string bytes = valid_messages[random() % valid_messages.size()].SerializeAsString();
    for (int mutation_count = iteration % 3; mutation_count > 0; --mutation_count)
      bytes[random() % bytes.size()] = static_cast<char>(random());
    v1::ClientMessage message;
    if (!message.ParseFromString(bytes)) message.Clear();
    stream->receive_message(message);
    while (const auto response = stream->take_next_message()) error_count += response->has_error();
  }
  CHECK(error_count > 500);
  CHECK_FALSE(stream->is_ended());
}

}  // namespace
}  // namespace gheart::service
