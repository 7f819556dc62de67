#include "kernels/core/error.hpp"
#include "server/mpi/mpi_communicator.hpp"

namespace gheart::mpi {

std::unique_ptr<Communicator> initialise_mpi() {
  throw InputError("this gheart was built without MPI. Start it without a launcher, or build it with MPI");
}

}  // namespace gheart::mpi
