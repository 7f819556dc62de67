# Runs, sweeps and server data that earlier releases wrote must open, render, export and resume in this build.
gheart_add_python_test(stored ARGUMENTS test_stored TIMEOUT 900 ENVIRONMENT OMP_NUM_THREADS=1)
