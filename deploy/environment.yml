# What building and running the server needs, on a machine without root. deploy/build uses this file and
# environment-nodejs.yml.
name: gheart
channels:
  - conda-forge
  - nodefaults
dependencies:
  - binutils
  - gcc=16
  - gxx=16
  - sysroot_linux-64=2.34
  - cmake=4.4
  - ninja
  - pkg-config
  # These two are the releases in Debian 12 and Ubuntu 24.04. Later ones change the interface of descriptors.
  - libgrpc=1.51
  - libprotobuf=3.21
  - cli11=2
  - epoxy
  - font-ttf-dejavu
  - freetype
  - glm=1.0
  - libboost-devel=1.90
  - libegl-devel
  - libhwy=1.4
  - libitk-devel=5.4
  - libjpeg-turbo
  # The CMake package of VTK requires this.
  - liblzma-devel
  - libopengl
  - libpng
  - mesalib
  - nlohmann_json=3
  - openmpi=5
  - openssl=3
  - spdlog
  - tomlplusplus=3
  - vtk-base=9.7
  - zlib
  - zstd
