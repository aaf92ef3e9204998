# From the top of the checkout:
#   docker build -f docker/Dockerfile -t lowsky:0.1.0.dev0 .
#   docker build -f docker/Dockerfile -t lowsky:0.1.0.dev0-cuda --target cuda .

ARG BASE=docker.io/library/python:3.14-slim

FROM ${BASE} AS wheel
COPY pyproject.toml README.md LICENSE /source/
COPY services /source/services
RUN python -m pip wheel --no-cache-dir --no-deps --wheel-dir /wheel /source

FROM ${BASE} AS common
# rasterio's wheel needs expat.
RUN apt-get update \
    && apt-get install -y --no-install-recommends libexpat1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --home-dir /tmp lowsky \
    && install -d -o lowsky -g lowsky /var/lib/lowsky
# Ray's jars serve only its Java API.
RUN --mount=from=wheel,source=/wheel,target=/wheel \
    python -m pip install --no-cache-dir "$(echo /wheel/*.whl)[services]" \
    && rm -rf /usr/local/lib/python3.*/site-packages/ray/jars
# With an arena for each thread, glibc holds on to much of the memory that frames pass through.
ENV HOME=/tmp LOWSKY_DATA=/var/lib/lowsky MALLOC_ARENA_MAX=2
ENTRYPOINT ["lowsky"]
CMD ["--help"]

# On the same layers, since all nodes of a Ray cluster need the very same Python and Ray.
# PyTorch's wheels bring CUDA, and the host brings the driver.
FROM common AS cuda
RUN --mount=from=wheel,source=/wheel,target=/wheel \
    python -m pip install --no-cache-dir "$(echo /wheel/*.whl)[gpu]"
# GKE mounts the driver there.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility LD_LIBRARY_PATH=/usr/local/nvidia/lib64
USER 10001:10001

FROM common AS services
USER 10001:10001
