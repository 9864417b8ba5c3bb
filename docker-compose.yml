name: ctvae

x-confined: &confined
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  ctvae:
    <<: *confined
    build: .
    image: ctvae:0.1.0
    init: true
    ports: ["127.0.0.1:8000:8000"]
    environment:
      CTVAE_REDIS_URL: redis://redis:6379/0
      CTVAE_API_KEYS: ${CTVAE_API_KEYS:-}
      CTVAE_DRAIN_SECONDS: "0" # no load balancer has to notice
    tmpfs: [/tmp]
    mem_limit: 2560m
    stop_grace_period: 55s # longer than the 45 s deadline of an accepted request
    depends_on: [redis]

  redis:
    <<: *confined
    image: redis:7.2-alpine
    user: redis
    command: [redis-server, --save, "", --maxmemory, 256mb, --maxmemory-policy, allkeys-lru]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 10s

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus

volumes:
  prometheus:
