# From the repository's root:
#   docker build -f deploy/Dockerfile --target cpu -t gheart:cpu .
#   docker build -f deploy/Dockerfile --target gpu -t gheart:gpu .
ARG BASE=debian:12-slim
# Only the toolkit is taken from this image. CUDA 13 needs driver 580 or later; 12 works too.
ARG CUDA=nvidia/cuda:13.0.0-devel-ubuntu22.04
ARG MICROMAMBA=mambaorg/micromamba:2.9.0

FROM $CUDA AS cuda

FROM $MICROMAMBA AS micromamba

FROM $BASE AS sources
WORKDIR /src
COPY deploy/install-packages deploy/packages.txt deploy/
RUN deploy/install-packages serve package
COPY --from=micromamba /bin/micromamba /usr/local/bin/
COPY deploy/install-toolchain deploy/check-toolchain deploy/
COPY cmake/Toolchain.cmake cmake/
RUN deploy/install-toolchain /opt/toolchain
ENV PATH=/opt/toolchain/bin:$PATH
COPY . .

FROM sources AS cpu-package
RUN --mount=type=cache,target=/root/.cache/ccache deploy/package server

FROM sources AS gpu-package
COPY --from=cuda /usr/local/cuda/ /usr/local/cuda/
RUN --mount=type=cache,target=/root/.cache/ccache deploy/package server

FROM $BASE AS runtime
RUN apt-get update \
  && apt-get install -y --no-install-recommends curl ffmpeg \
  && rm -rf /var/lib/apt/lists/* \
  && useradd --uid 10001 --no-create-home --home-dir /data gheart \
  && install -d -o gheart -m 700 /data
ENV HOME=/data
WORKDIR /data
EXPOSE 8740 8840
HEALTHCHECK CMD ["curl", "--fail", "--silent", "http://127.0.0.1:8740/healthz"]
ENTRYPOINT ["gheart"]
CMD ["serve", "--port", "8740", "--grpc-port", "8840"]

FROM runtime AS gpu
RUN --mount=from=gpu-package,source=/src/build/packages,target=/packages \
  apt-get update \
  && apt-get install -y --no-install-recommends /packages/gheart_*.deb libxext6 \
  && rm -rf /var/lib/apt/lists/*
# Without `graphics` the container gets no EGL driver, and renders on the CPU.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,graphics,utility
USER 10001

FROM runtime AS cpu
RUN --mount=from=cpu-package,source=/src/build/packages,target=/packages \
  apt-get update \
  && apt-get install -y --no-install-recommends /packages/gheart_*.deb \
  && rm -rf /var/lib/apt/lists/*
USER 10001
