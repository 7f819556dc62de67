#pragma once

#include <memory>
#include <vector>

#include "kernels/core/communicator.hpp"
#include "kernels/device/buffer.hpp"
#include "kernels/monodomain/step/halo.hpp"

namespace gheart {

/// The interface between this subdomain and that of rank `rank`.
struct HaloNeighbour {
  int rank = 0;
  /// Owned bricks adjacent to the neighbour, in the order of its ghosts.
  std::vector<std::int32_t> exported_bricks;
  /// Number of the neighbour's bricks adjacent to this subdomain. Their ghosts follow those of the previous
  /// neighbour.
  std::int32_t ghost_count = 0;
};

/// Buffers and transfers of a subdomain's halo. A stepper steps the boundary bricks, packs, starts the
/// transfers, steps the interior bricks, waits for the transfers and unpacks.
class HaloExchange {
 public:
  HaloExchange(DeviceContext& context, Communicator& communicator, std::vector<HaloNeighbour> neighbours,
               std::int64_t brick_count);

  const HaloView& get_view() const { return view_; }
  const std::vector<HaloNeighbour>& get_neighbours() const { return neighbours_; }
  /// Sorted indices of the bricks that are exported to any neighbour, and of the remaining bricks.
  const std::vector<std::int32_t>& get_boundary_bricks() const { return boundary_bricks_; }
  const std::vector<std::int32_t>& get_interior_bricks() const { return interior_bricks_; }

  /// `record_counts` is a host array with one count per neighbour.
  void start_transfers(const std::int32_t* record_counts);
  void poll_transfers() { communicator_.poll_transfers(); }
  void wait_for_transfers() { communicator_.wait_for_transfers(); }

 private:
  Communicator& communicator_;
  std::vector<HaloNeighbour> neighbours_;
  std::vector<std::int32_t> boundary_bricks_, interior_bricks_;
  DeviceBuffer<HaloExport> exports_;
  DeviceBuffer<std::int32_t> record_counts_;
  DeviceBuffer<HaloRecord> outgoing_, incoming_;
  HaloView view_{};
};

}  // namespace gheart
