#pragma once

#include "kernels/monodomain/step/halo_exchange.hpp"

namespace gheart {

/// Packs the bricks that stepped in `substep`, `kLaneCount` lanes at a time, and starts the transfers.
template <class Real, int kLaneCount>
void send_halo(const StepView& view, HaloExchange& exchange, SubstepIndex substep) {
  const HaloView halo = exchange.get_view();
  std::fill_n(halo.record_counts, exchange.get_neighbours().size(), 0);
  for (int index = 0; index < halo.export_count; ++index) {
    if (!has_stepped(view, substep.tick, halo.exports[index].brick)) continue;
    const int record_index = halo.record_counts[halo.exports[index].neighbour_index]++;
    for (int lane = 0; lane < kBrickCells; lane += kLaneCount)
      pack_lanes<Real, kLaneCount>(view, halo, substep, index, record_index, lane);
  }
  exchange.start_transfers(halo.record_counts);
}

/// Waits for the transfers and updates the ghost bricks.
template <class Real, int kLaneCount>
void receive_halo(const StepView& view, HaloExchange& exchange, SubstepIndex substep) {
  exchange.wait_for_transfers();
  const HaloView halo = exchange.get_view();
  int first_ghost = 0;
  for (const HaloNeighbour& neighbour : exchange.get_neighbours()) {
    for (int index = first_ghost;
         index < first_ghost + neighbour.ghost_count && halo.incoming[index].is_pending; ++index) {
      for (int lane = 0; lane < kBrickCells; lane += kLaneCount)
        unpack_lanes<Real, kLaneCount>(view, halo, substep, index, lane);
      halo.incoming[index].is_pending = false;
    }
    first_ghost += neighbour.ghost_count;
  }
}

}  // namespace gheart
