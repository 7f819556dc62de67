#include "kernels/monodomain/step/halo_exchange.hpp"

namespace gheart {

HaloExchange::HaloExchange(DeviceContext& context, Communicator& communicator,
                           std::vector<HaloNeighbour> neighbours, std::int64_t brick_count)
    : communicator_(communicator), neighbours_(std::move(neighbours)) {
  std::vector<HaloExport> exports;
  std::vector<bool> is_boundary(brick_count);
  for (std::int32_t neighbour_index = 0; neighbour_index < std::ssize(neighbours_); ++neighbour_index) {
    const auto first_export = static_cast<std::int32_t>(exports.size());
    for (const std::int32_t brick : neighbours_[neighbour_index].exported_bricks) {
      exports.push_back({brick, neighbour_index, first_export});
      is_boundary[brick] = true;
    }
    view_.ghost_count += neighbours_[neighbour_index].ghost_count;
  }
  for (std::int32_t brick = 0; brick < brick_count; ++brick)
    (is_boundary[brick] ? boundary_bricks_ : interior_bricks_).push_back(brick);
  view_.export_count = static_cast<std::int32_t>(exports.size());

  const Allocation allocation = communicator.is_cuda_aware() ? Allocation::kZeroed : Allocation::kPinned;
  view_.exports = (exports_ = {context, exports}).data();
  view_.record_counts = (record_counts_ = {context, neighbours_.size()}).data();
  view_.outgoing = (outgoing_ = {context, exports.size(), allocation}).data();
  view_.incoming = (incoming_ = DeviceBuffer<HaloRecord>(context, view_.ghost_count, allocation)).data();
}

void HaloExchange::start_transfers(const std::int32_t* record_counts) {
  HaloRecord *incoming = view_.incoming, *outgoing = view_.outgoing;
  for (const HaloNeighbour& neighbour : neighbours_) {
    communicator_.start_receive(neighbour.rank,
                                std::as_writable_bytes(std::span(incoming, neighbour.ghost_count)));
    communicator_.start_send(neighbour.rank, std::as_bytes(std::span(outgoing, *record_counts++)));
    incoming += neighbour.ghost_count;
    outgoing += neighbour.exported_bricks.size();
  }
}

}  // namespace gheart
