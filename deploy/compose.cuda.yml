# docker compose -f docker-compose.yml -f deploy/compose.cuda.yml up --build
services:
  ctvae:
    build:
      args:
        VARIANT: cuda
    image: ctvae:0.1.0-cuda
    mem_limit: 8g
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]
