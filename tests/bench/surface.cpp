// The G-Heart half of surface.py. Arguments: a file of SIDE^3 floats, SIDE, the thread count, and thresholds.
// Prints JSON.
#include <cstdio>
#include <ctime>
#include <fstream>
#include <print>
#include <string>
#include <vector>

#include "kernels/meshing/extractor.hpp"

namespace {

double read_clock_seconds(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

template <class Work>
void print_timing(const Work& work) {
  const double wall_start_s = read_clock_seconds(CLOCK_MONOTONIC),
               cpu_start_s = read_clock_seconds(CLOCK_PROCESS_CPUTIME_ID);
  const std::size_t triangle_count = work();
  std::println(R"({{"wall": {:g}, "cpu": {:g}, "triangles": {}}})",
               read_clock_seconds(CLOCK_MONOTONIC) - wall_start_s,
               read_clock_seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu_start_s, triangle_count);
}

}  // namespace

int main(int argc, char** argv) {
  using namespace gheart;
  if (argc < 5) return 2;
  const int side_length = std::stoi(argv[2]);
  std::vector<float> values(std::int64_t{side_length} * side_length * side_length);
  std::ifstream(argv[1], std::ios::binary)
      .read(reinterpret_cast<char*>(values.data()), 4 * std::ssize(values));
  std::unique_ptr<meshing::IsosurfaceExtractor> extractor;
  print_timing([&] {
    extractor = std::make_unique<meshing::IsosurfaceExtractor>(
        meshing::Volume{{side_length, side_length, side_length}, values}, Device::kCpu, std::stoi(argv[3]));
    return 0;
  });
  for (int i = 4; i < argc; ++i)
    print_timing([&] { return extractor->extract({std::stof(argv[i])}).triangles.size(); });
  std::println("{{\"bytes\": {}}}", static_cast<long long>(extractor->get_pyramid_bytes()));
}
