# Redis, workers and Flower on one host. See docs/deployment.md.
name: rewardq

x-confined: &confined
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local # rotates, unlike the default

x-rewardq: &rewardq
  <<: *confined
  build:
    context: ..
    dockerfile: docker/Dockerfile
  tmpfs: ["/tmp:mode=1777"]
  depends_on:
    redis:
      condition: service_healthy

x-url: &url
  REWARDQ_URL: redis://:${REDIS_PASSWORD:?set it in docker/.env}@redis:6379/0

services:
  redis:
    <<: *confined
    image: redis:7.4
    user: redis
    command: [sh, /etc/redis/in-container.sh]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in docker/.env}
    volumes:
      - ../ops/redis:/etc/redis:ro
      - redis:/data
    ports: ["127.0.0.1:${REDIS_PORT:-6379}:6379"]
    healthcheck:
      test: [CMD, redis-cli, -e, ping]
      interval: 5s
      start_period: 60s

  worker:
    <<: *rewardq
    environment:
      <<: *url
      REWARDQ_JUDGE_URL: ${REWARDQ_JUDGE_URL:-}
      REWARDQ_JUDGE_MODEL: ${REWARDQ_JUDGE_MODEL:-}
      REWARDQ_JUDGE_KEY: ${REWARDQ_JUDGE_KEY:-}
      REWARDQ_JUDGE_CONCURRENCY: ${REWARDQ_JUDGE_CONCURRENCY:-}
      REWARDQ_JUDGE_OPTIONS: ${REWARDQ_JUDGE_OPTIONS:-}
      REWARDQ_SQL_DATABASES: ${REWARDQ_SQL_DATABASES:+/databases}
    volumes:
      - ${REWARDQ_SQL_DATABASES:-no-databases}:/databases:ro # the host's folder, as an absolute path
    stop_grace_period: 35s # REWARDQ_DRAIN, and time to hand back what is left
    deploy:
      replicas: ${WORKERS:-1}
      resources:
        limits:
          cpus: "${WORKER_CPUS:-0}" # also its number of slots; 0 is every CPU

  flower:
    <<: *rewardq
    command: [celery, -A, workers, flower]
    environment:
      <<: *url
      FLOWER_ADDRESS: 0.0.0.0
      FLOWER_PASSWORD: ${FLOWER_PASSWORD:?set it in docker/.env}
    ports: ["127.0.0.1:${FLOWER_PORT:-5555}:5555"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:5555/healthcheck')"]

volumes:
  redis:
  no-databases:
