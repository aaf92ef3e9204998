# With NVIDIA's container toolkit: docker compose -f compose.yaml -f compose.gpu.yaml up --detach
services:
  lowsky:
    image: lowsky:cuda
    build: {target: cuda}
    gpus: all
