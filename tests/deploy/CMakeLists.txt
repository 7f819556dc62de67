# These install the build into a temporary directory, and use it from there. deploy/check-install goes further.
gheart_add_python_test(deploy ARGUMENTS discover TIMEOUT 900 ENVIRONMENT PYTHONPATH=${GHEART_ROOT}/tests/service)
