#include "kernels/device/cuda/launch_items.cuh"
#include "kernels/meshing/steps.hpp"

namespace gheart {

GHEART_CUDA_ITEM_KERNEL(meshing::MeasureBlock, meshing::MarchingCubesView);
GHEART_CUDA_ITEM_KERNEL(meshing::FlagBlock, meshing::MarchingCubesView);
GHEART_CUDA_ITEM_KERNEL(meshing::ReduceFlags, meshing::MarchingCubesView);
GHEART_CUDA_ITEM_KERNEL(meshing::FindBlock, meshing::MarchingCubesView);
GHEART_CUDA_ITEM_KERNEL(meshing::ClassifyBrick, meshing::MarchingCubesView);
GHEART_CUDA_ITEM_KERNEL(meshing::CountBrick, meshing::MarchingCubesView);
GHEART_CUDA_ITEM_KERNEL(meshing::CountBlock, meshing::MarchingCubesView);
GHEART_CUDA_ITEM_KERNEL(meshing::ReduceCounts, meshing::MarchingCubesView);
GHEART_CUDA_ITEM_KERNEL(meshing::AssignOffsets, meshing::MarchingCubesView);
GHEART_CUDA_ITEM_KERNEL(meshing::WriteVertices, meshing::MarchingCubesView);
GHEART_CUDA_ITEM_KERNEL(meshing::WriteTriangles, meshing::MarchingCubesView);

}  // namespace gheart
