# A worker, Flower and the rewardq command. Build from the repository's root:
#   docker build --file docker/Dockerfile --tag rewardq .
FROM debian:bookworm-slim

# Debian removes a package's old version when it ships a fix, so a pin would break the build.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates g++ libseccomp2 python3-dev python3-venv tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --no-create-home --home-dir /nonexistent --shell /usr/sbin/nologin rewardq

COPY pyproject.toml constraints.txt README.md LICENSE /src/
COPY producer /src/producer
COPY workers /src/workers
RUN python3 -m venv /opt/rewardq \
    && /opt/rewardq/bin/pip install --no-cache-dir --constraint /src/constraints.txt '/src[http,puzzles]' \
    && rm -rf /src

ENV PATH=/opt/rewardq/bin:$PATH
# An empty folder: Celery would prefer a workers.py in the current one to rewardq's package.
WORKDIR /var/empty
# By number, so that Kubernetes can tell that it is not root.
USER 10001:10001

HEALTHCHECK --interval=30s --timeout=20s --start-period=60s \
    CMD ["sh", "-c", "rewardq status --require-worker \"$(hostname)\""]
# A check that is killed at its limit leaves orphans, which tini reaps.
ENTRYPOINT ["tini", "--"]
CMD ["celery", "-A", "workers", "worker"]
