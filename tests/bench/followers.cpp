// Helper of stream_load.py: gRPC viewers that follow a session, each on a separate connection. Python's gRPC
// would use a fifth of the two cores shared with the server.
//
//   GHEART_TOKEN=... bench_followers HOST:PORT SESSION COUNT SECONDS
//
// After a warm-up of SECONDS / 2, prints each viewer's frame rate in frames per second.
#include <atomic>
#include <chrono>
#include <deque>
#include <iostream>
#include <thread>

#include "client/cpp/client.hpp"

namespace {

using namespace gheart;

struct Follower {
  Follower(const char* target, const v1::Join& join)
      : client(target, std::getenv("GHEART_TOKEN")), watch(client.watch(join)) {}
  ~Follower() { watch->cancel(); }

  client::Client client;
  std::unique_ptr<client::Watch> watch;
  std::atomic<int> frame_count = 0;
  std::jthread reader_thread{[this] {
    while (const auto message = watch->read())
      if (message->has_frame()) frame_count += watch->acknowledge(message->frame());
  }};
};

}  // namespace

int main(int argc, char** argv) {
  if (argc != 5) return 2;
  v1::Join join;
  join.set_session(argv[2]);
  join.mutable_size()->set_width(768);
  join.mutable_size()->set_height(768);
  std::deque<Follower> followers;
  while (std::ssize(followers) < std::stoi(argv[3])) followers.emplace_back(argv[1], join);
  const std::chrono::duration<double> duration(std::stod(argv[4]));
  std::this_thread::sleep_for(duration / 2);
  for (Follower& follower : followers) follower.frame_count = 0;
  std::this_thread::sleep_for(duration);
  for (const Follower& follower : followers) std::cout << follower.frame_count / duration.count() << '\n';
}
