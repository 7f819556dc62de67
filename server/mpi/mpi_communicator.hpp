#pragma once

#include <memory>

#include "kernels/core/communicator.hpp"

namespace gheart::mpi {

/// Initialises MPI, which is allowed once per process, and assigns this rank its fraction of the node's cores
/// and GPUs. Throws InputError in a build without MPI.
std::unique_ptr<Communicator> initialise_mpi();

}  // namespace gheart::mpi
