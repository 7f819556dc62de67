#include "kernels/core/resource_limits.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <filesystem>
#include <fstream>

#include "tests/support/paths.hpp"

namespace gheart::testing {
namespace {

TEST_CASE("the lowest cgroup limit applies, with cgroup v1 and v2") {
  const TemporaryDirectory root;
  const auto write_fixture_file = [&](const std::string& name, const char* text) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  };
  CHECK(std::isinf(read_cgroup_limits(root.get_path()).core_quota));
  write_fixture_file("proc/self/cgroup", "0::/job/step/task\n");
  write_fixture_file("sys/fs/cgroup/job/step/task/cpu.max", "max 100000\n");
  write_fixture_file("sys/fs/cgroup/job/step/task/memory.max", "max\n");
  write_fixture_file("sys/fs/cgroup/job/step/cpu.max", "250000 100000\n");
  write_fixture_file("sys/fs/cgroup/job/memory.max", "5000\n");
  write_fixture_file("sys/fs/cgroup/job/memory.stat", "anon 1000\nfile 3000\n");
  CHECK(read_cgroup_limits(root.get_path()).core_quota == 2.5);
  CHECK(read_cgroup_limits(root.get_path()).free_bytes == 4000);

  write_fixture_file("proc/self/cgroup", "4:memory:/slurm/job_7\n2:cpu,cpuacct:/not/mounted\n");
  write_fixture_file("sys/fs/cgroup/memory/slurm/job_7/memory.limit_in_bytes", "900\n");
  write_fixture_file("sys/fs/cgroup/memory/slurm/job_7/memory.stat", "rss 1\ntotal_rss 100\n");
  write_fixture_file("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
  write_fixture_file("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  CHECK(read_cgroup_limits(root.get_path()).core_quota == 0.5);
  CHECK(read_cgroup_limits(root.get_path()).free_bytes == 800);
}

TEST_CASE("an NVIDIA GPU is detected on the PCI bus without its driver") {
  const TemporaryDirectory root;
  const auto add_pci_device = [&](const std::string& address, const char* vendor, const char* device_class) {
    const std::filesystem::path device_directory = root / "sys/bus/pci/devices" / address;
    std::filesystem::create_directories(device_directory);
    std::ofstream(device_directory / "vendor") << vendor << '\n';
    std::ofstream(device_directory / "class") << device_class << '\n';
  };
  add_pci_device("0000:00:02.0", "0x8086", "0x030000");
  add_pci_device("0000:01:00.1", "0x10de", "0x040300");
  CHECK_FALSE(has_nvidia_gpu(root.get_path()));
  add_pci_device("0000:01:00.0", "0x10de", "0x030200");
  CHECK(has_nvidia_gpu(root.get_path()));
}

}  // namespace
}  // namespace gheart::testing
