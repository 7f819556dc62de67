name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 120
    env:
      # The compiler is reinstalled in each run, so its modification time cannot identify it.
      CCACHE_COMPILERCHECK: '%compiler% --version'
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends bzip2 ca-certificates git zstd
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/cache@v6
        with:
          path: |
            ~/.cache/ccache
            ~/.cache/gheart-tidy
          key: build-${{ github.sha }}
          restore-keys: build-
      - uses: mamba-org/setup-micromamba@v3
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: |
          deploy/install-toolchain /opt/toolchain
          echo /opt/toolchain/bin >>"$GITHUB_PATH"
      - run: .ci/run
