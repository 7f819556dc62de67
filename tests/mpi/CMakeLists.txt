add_executable(bench_partition ../bench/partition.cpp)
target_link_libraries(bench_partition PRIVATE gheart_simulation)

# The real `gheart` under Open MPI's `mpirun`, on this machine alone.
if(GHEART_HAS_MPI)
  gheart_add_python_test(cluster ARGUMENTS test_ranks TIMEOUT 900
    ENVIRONMENT PYTHONPATH=${GHEART_ROOT}/tests/cli:${GHEART_ROOT}/tests/service)
endif()
