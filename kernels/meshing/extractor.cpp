#include "kernels/meshing/extractor.hpp"

#include <algorithm>
#include <format>
#include <stdexcept>
#include <string>
#include <vector>

#include "kernels/core/host_memory.hpp"
#include "kernels/device/buffer.hpp"
#include "kernels/device/launch.hpp"
#include "kernels/meshing/self_check.hpp"
#include "kernels/meshing/steps.hpp"

namespace gheart::meshing {
namespace {

void set_transforms(const Volume& volume, MarchingCubesView& view) {
  const auto get_step = [&](int axis, int k) { return volume.steps_mm[axis % 3][k % 3]; };
  const auto compute_cofactor = [&](int axis, int k) {
    return get_step(axis + 1, k + 1) * get_step(axis + 2, k + 2) -
           get_step(axis + 1, k + 2) * get_step(axis + 2, k + 1);
  };
  const double determinant = get_step(0, 0) * compute_cofactor(0, 0) +
                             get_step(0, 1) * compute_cofactor(0, 1) +
                             get_step(0, 2) * compute_cofactor(0, 2);
  if (!std::isnormal(determinant))
    throw InputError(
        std::format("the voxel axes are degenerate: the determinant of steps_mm is {:g}", determinant));
  view.is_mirrored = determinant < 0;
  for (int k = 0; k < 3; ++k) {
    view.to_position[k][3] = static_cast<float>(volume.origin_mm[k]);
    for (int axis = 0; axis < 3; ++axis) {
      view.to_position[k][axis] = static_cast<float>(get_step(axis, k));
      view.to_gradient[k][axis] = static_cast<float>(compute_cofactor(axis, k) / determinant);
    }
  }
}

}  // namespace

class IsosurfaceExtractor::Impl {
 public:
  Impl(const Volume& volume, Device device, int thread_count)
      : context_(make_device_context(resolve_meshing_device(device), thread_count)) {
    const auto [x, y, z] = volume.dims;
    view_.dims = {x, y, z};
    if (volume.values.empty() || std::ssize(volume.values) != view_.dims.get_element_count() ||
        (!volume.occupancy.empty() && volume.occupancy.size() != volume.values.size()))
      throw std::invalid_argument(
          std::format("a volume of {} voxels has {} values and {} occupancy values; expected one per voxel",
                      view_.dims.get_element_count(), volume.values.size(), volume.occupancy.size()));
    set_transforms(volume, view_);
    view_.values = upload_if_needed(volume.values);
    view_.occupancy = volume.occupancy.empty() ? nullptr : upload_if_needed(volume.occupancy);
    view_.cases = upload_if_needed<CubeCase>(get_cube_cases());
    view_.block_dims = ((view_.dims + splat(kBlockSide - 1)) >> 3) + splat(2);
    view_.ranges = allocate<BlockRange>(view_.block_dims.get_element_count());
    view_.record_indices = allocate<std::uint32_t>(view_.block_dims.get_element_count());
    view_.crossed_counts = make_pyramid();
    view_.vertex_counts = make_pyramid();
    view_.triangle_counts = make_pyramid();
    launch_items<MeasureBlock>(*context_, view_, view_.block_dims.get_element_count());
  }

  Mesh extract(const Threshold& threshold) {
    if (!std::isfinite(threshold.value))
      throw InputError(std::format("the threshold must be a finite number, got {}", threshold.value));
    view_.sign = threshold.encloses_below ? -1 : 1;
    view_.level = view_.sign * threshold.value;
    launch_items<FlagBlock>(*context_, view_, view_.block_dims.get_element_count());
    reduce_pyramids<ReduceFlags>();
    const std::int64_t crossed_count = view_.crossed_block_count = read_total(view_.crossed_counts);
    if (crossed_count == 0) return {};
    reserve_records(crossed_count);
    launch_items<FindBlock>(*context_, view_, crossed_count);
    launch_items<ClassifyBrick>(*context_, view_, 8 * crossed_count);
    launch_items<CountBrick>(*context_, view_, 8 * crossed_count);
    launch_items<CountBlock>(*context_, view_, crossed_count);
    reduce_pyramids<ReduceCounts>();
    const std::uint32_t triangle_count = read_total(view_.triangle_counts);
    if (triangle_count > threshold.max_triangle_count)
      throw TriangleLimitError(
          "the surface has more than " + std::to_string(threshold.max_triangle_count) +
          " triangles; smooth the volume, or choose a threshold outside the noise range");
    launch_items<AssignOffsets>(*context_, view_, crossed_count);
    return write_mesh(crossed_count, read_total(view_.vertex_counts), triangle_count);
  }

  std::pair<float, float> get_value_range() const {
    std::vector<BlockRange> ranges(view_.block_dims.get_element_count());
    context_->copy(ranges.data(), view_.ranges, {ranges.size() * sizeof(BlockRange)});
    return {std::ranges::min(ranges, {}, &BlockRange::low).low,
            std::ranges::max(ranges, {}, &BlockRange::high).high};
  }

  std::int64_t get_allocated_bytes() const {
    return fixed_bytes_ + static_cast<std::int64_t>(records_.size());
  }

 private:
  /// Returns true if the buffer was reallocated, which discards its contents.
  bool grow_buffer(DeviceBuffer<std::byte>& buffer, std::size_t byte_count) {
    if (byte_count <= buffer.size()) return false;
    buffer = {};
    buffer = {*context_, byte_count + byte_count / 8, Allocation::kUninitialised};
    return true;
  }

  template <class Value>
  Value* allocate(std::int64_t count) {
    fixed_bytes_ += count * static_cast<std::int64_t>(sizeof(Value));
    return reinterpret_cast<Value*>(
        fixed_allocations_.emplace_back(*context_, count * sizeof(Value), Allocation::kUninitialised).data());
  }

  template <class Value>
  const Value* upload_if_needed(std::span<const Value> values) {
    if (context_->shares_host_memory()) return values.data();
    std::byte* device_copy =
        fixed_allocations_.emplace_back(*context_, values.size_bytes(), Allocation::kUninitialised).data();
    context_->copy(device_copy, values.data(), {values.size_bytes()});
    return reinterpret_cast<const Value*>(device_copy);
  }

  Pyramid make_pyramid() {
    Pyramid pyramid{.base_dims = view_.block_dims};
    std::int64_t narrow_count = 0, wide_count = 0;
    for (int& level = pyramid.top_level;; ++level) {
      std::int64_t& entry_count = level < Pyramid::kNarrowLevelCount ? narrow_count : wide_count;
      pyramid.level_starts[level] = entry_count;
      entry_count += pyramid.get_level_dims(level).get_element_count();
      if (wide_count > 0 && pyramid.get_level_dims(level).get_element_count() == 1) break;
    }
    pyramid.narrow = allocate<std::uint16_t>(narrow_count);
    pyramid.wide = allocate<std::uint32_t>(wide_count);
    return pyramid;
  }

  template <class Kernel>
  void reduce_pyramids() {
    const Pyramid& shape = view_.crossed_counts;
    for (view_.reduced_level = 1; view_.reduced_level <= shape.top_level; ++view_.reduced_level)
      launch_items<Kernel>(*context_, view_, shape.get_level_dims(view_.reduced_level).get_element_count());
  }

  std::uint32_t read_total(const Pyramid& pyramid) {
    std::uint32_t sum = 0;
    context_->copy(&sum, pyramid.wide + pyramid.level_starts[pyramid.top_level], {sizeof sum});
    return sum;
  }

  void reserve_records(std::int64_t crossed_count) {
    if (!grow_buffer(records_, (kFirstCrossedRecord + crossed_count) * sizeof(CrossedBlock))) return;
    view_.records = reinterpret_cast<CrossedBlock*>(records_.data());
    CrossedBlock uniform_records[kFirstCrossedRecord]{};
    for (VoxelBrick& brick : uniform_records[kInsideRecord].bricks) brick.inside_bits = ~std::uint64_t{0};
    context_->copy(view_.records, uniform_records, {sizeof uniform_records});
  }

  Mesh write_mesh(std::int64_t crossed_count, std::size_t vertex_count, std::size_t triangle_count) {
    const std::size_t byte_count = 2 * vertex_count * sizeof(Float3) + triangle_count * sizeof(Triangle);
    const std::shared_ptr<std::byte> storage = allocate_host_memory(byte_count);
    if (!context_->shares_host_memory()) grow_buffer(mesh_buffer_, byte_count);
    view_.positions =
        reinterpret_cast<float*>(context_->shares_host_memory() ? storage.get() : mesh_buffer_.data());
    view_.normals = view_.positions + 3 * vertex_count;
    view_.triangles = reinterpret_cast<std::uint32_t*>(view_.normals + 3 * vertex_count);
    launch_items<WriteVertices>(*context_, view_, 8 * crossed_count);
    launch_items<WriteTriangles>(*context_, view_, 8 * crossed_count);
    if (!context_->shares_host_memory()) mesh_buffer_.read({storage.get(), byte_count});
    const auto* vectors = reinterpret_cast<const Float3*>(storage.get());
    return {{vectors, vertex_count},
            {vectors + vertex_count, vertex_count},
            {reinterpret_cast<const Triangle*>(vectors + 2 * vertex_count), triangle_count},
            storage};
  }

  std::unique_ptr<DeviceContext> context_;
  std::vector<DeviceBuffer<std::byte>> fixed_allocations_;
  std::int64_t fixed_bytes_ = 0;
  /// Reused across thresholds.
  DeviceBuffer<std::byte> records_, mesh_buffer_;
  MarchingCubesView view_{};
};

IsosurfaceExtractor::IsosurfaceExtractor(const Volume& volume, Device device, int thread_count)
    : impl_(std::make_unique<Impl>(volume, device, thread_count)) {}
IsosurfaceExtractor::~IsosurfaceExtractor() = default;

Mesh IsosurfaceExtractor::extract(const Threshold& threshold) { return impl_->extract(threshold); }
std::pair<float, float> IsosurfaceExtractor::get_value_range() const { return impl_->get_value_range(); }
std::int64_t IsosurfaceExtractor::get_pyramid_bytes() const { return impl_->get_allocated_bytes(); }

}  // namespace gheart::meshing
