# Node.js for the route of environment.yml. It requires a later Abseil than gRPC 1.51, so it has its own environment.
name: gheart-nodejs
channels:
  - conda-forge
  - nodefaults
dependencies:
  - nodejs=26
