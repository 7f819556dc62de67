#include "server/mpi/mpi_communicator.hpp"

#include <mpi.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <climits>
#include <csignal>
#include <cstdio>
#include <print>
#include <thread>
#include <vector>

#include "kernels/core/resource_limits.hpp"
#include "kernels/device/device.hpp"

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

namespace gheart::mpi {
namespace {

constexpr int kMessageTag = 0, kTransferTag = 1;

/// MPI's blocking calls busy-wait. This function yields after 20 us, and after 2 ms sleeps for 1/64 of the
/// elapsed time (at most 5 ms), so that an idle server uses almost no CPU.
template <class Predicate>
void wait_until(const Predicate& is_complete) {
  using namespace std::chrono_literals;
  using Clock = std::chrono::steady_clock;
  for (const Clock::time_point start = Clock::now(); !is_complete();) {
    const Clock::duration elapsed = Clock::now() - start;
    if (elapsed > 2ms)
      std::this_thread::sleep_for(std::min<Clock::duration>(elapsed / 64, 5ms));
    else if (elapsed > 20us)
      std::this_thread::yield();
  }
}

void wait_for_request(MPI_Request request) {
  wait_until([&] {
    int completed = 0;
    MPI_Test(&request, &completed, MPI_STATUS_IGNORE);
    return completed != 0;
  });
}

/// Divides each core in this rank's affinity mask evenly among the node's ranks that may run on it.
void assign_node_resources() {
  MPI_Comm node_communicator = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node_communicator);
  int local_rank = 0, local_rank_count = 0;
  MPI_Comm_rank(node_communicator, &local_rank);
  MPI_Comm_size(node_communicator, &local_rank_count);
  cpu_set_t affinity_mask{};
  sched_getaffinity(0, sizeof affinity_mask, &affinity_mask);
  std::vector<int> ranks_per_core(CPU_SETSIZE);
  for (int core = 0; core < CPU_SETSIZE; ++core)
    ranks_per_core[core] = CPU_ISSET(core, &affinity_mask) ? 1 : 0;
  MPI_Allreduce(MPI_IN_PLACE, ranks_per_core.data(), CPU_SETSIZE, MPI_INT, MPI_SUM, node_communicator);
  MPI_Comm_free(&node_communicator);
  double core_count = 1e-6;
  for (int core = 0; core < CPU_SETSIZE; ++core)
    core_count += CPU_ISSET(core, &affinity_mask) ? 1.0 / ranks_per_core[core] : 0;
  set_node_local_ranks(local_rank_count, core_count);
  // Rank 0 has local rank 0, and keeps the default GPU, so all of its threads use the same device.
  if (local_rank > 0) select_gpu(local_rank);
}

/// Errors are handled by MPI's default handler, which aborts the job.
class MpiCommunicator final : public Communicator {
 public:
  MpiCommunicator() {
    // MPI's threads inherit this mask, so they never receive a signal intended for the program.
    sigset_t stop_signals{}, previous_mask{};
    sigemptyset(&stop_signals);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGUSR1}) sigaddset(&stop_signals, signal);
    pthread_sigmask(SIG_BLOCK, &stop_signals, &previous_mask);
    int thread_level = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &thread_level);
    pthread_sigmask(SIG_SETMASK, &previous_mask, nullptr);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
    if (thread_level < MPI_THREAD_SERIALIZED)
      abort("this MPI library does not support MPI_THREAD_SERIALIZED");
    assign_node_resources();
  }
  ~MpiCommunicator() override { MPI_Finalize(); }

  int get_rank() const override { return rank_; }
  int size() const override { return size_; }

  void send(int to, std::string_view message) override {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Isend(message.data(), to_mpi_count(message.size()), MPI_BYTE, to, kMessageTag, MPI_COMM_WORLD,
              &request);
    wait_for_request(request);
  }

  std::string receive(int from) override {
    MPI_Status status{};
    wait_until([&] {
      int has_message = 0;
      MPI_Iprobe(from, kMessageTag, MPI_COMM_WORLD, &has_message, &status);
      return has_message != 0;
    });
    int byte_count = 0;
    MPI_Get_count(&status, MPI_BYTE, &byte_count);
    std::string message(byte_count, '\0');
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Irecv(message.data(), byte_count, MPI_BYTE, from, kMessageTag, MPI_COMM_WORLD, &request);
    wait_for_request(request);
    return message;
  }

  bool is_cuda_aware() const override {
    if (const char* const override_value = std::getenv("GHEART_CUDA_AWARE_MPI"))
      return std::string(override_value) == "1";
#if defined(MPIX_CUDA_AWARE_SUPPORT) && MPIX_CUDA_AWARE_SUPPORT
    return MPIX_Query_cuda_support() == 1;
#else
    return false;
#endif
  }

  void start_send(int to, std::span<const std::byte> bytes) override {
    MPI_Isend(bytes.data(), to_mpi_count(bytes.size()), MPI_BYTE, to, kTransferTag, MPI_COMM_WORLD,
              &transfers_.emplace_back());
  }
  void start_receive(int from, std::span<std::byte> buffer) override {
    MPI_Irecv(buffer.data(), to_mpi_count(buffer.size()), MPI_BYTE, from, kTransferTag, MPI_COMM_WORLD,
              &transfers_.emplace_back());
  }

  void poll_transfers() override {
    if (transfers_.empty()) return;
    int completed = 0;
    MPI_Testall(static_cast<int>(transfers_.size()), transfers_.data(), &completed, MPI_STATUSES_IGNORE);
    if (completed != 0) transfers_.clear();
  }
  void wait_for_transfers() override {
    wait_until([this] {
      poll_transfers();
      return transfers_.empty();
    });
  }

  [[noreturn]] void abort(const std::string& reason) override {
    std::println(stderr, "gheart: rank {}: {}", rank_, reason);
    MPI_Abort(MPI_COMM_WORLD, 1);
    std::abort();
  }

 private:
  int to_mpi_count(std::size_t byte_count) {
    if (byte_count > INT_MAX)
      abort("an MPI message exceeds INT_MAX bytes (about 500 million grid points per rank); use more ranks");
    return static_cast<int>(byte_count);
  }

  int rank_ = 0, size_ = 0;
  std::vector<MPI_Request> transfers_;
};

}  // namespace

std::unique_ptr<Communicator> initialise_mpi() { return std::make_unique<MpiCommunicator>(); }

}  // namespace gheart::mpi
