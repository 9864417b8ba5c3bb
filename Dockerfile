# docker build -t ctvae:0.1.0 .
# docker build -t ctvae:0.1.0-cuda --build-arg VARIANT=cuda .
ARG VARIANT=cpu

FROM python:3.11-slim-bookworm AS base
ENV PATH=/opt/venv/bin:$PATH

# The default torch wheel brings its own CUDA libraries, so the variants differ only in which wheel they take.
FROM base AS installer-cuda
RUN pip install --no-cache-dir uv==0.13.15 && python -m venv --without-pip /opt/venv
ENV VIRTUAL_ENV=/opt/venv UV_NO_CACHE=1 UV_COMPILE_BYTECODE=1

FROM installer-cuda AS installer-cpu
ENV UV_TORCH_BACKEND=cpu

# One of the two stages above, which hadolint takes for an image without a tag.
# hadolint ignore=DL3006
FROM installer-${VARIANT} AS dependencies
WORKDIR /src
COPY pyproject.toml constraints.txt ./
RUN uv pip install --constraint constraints.txt --requirement pyproject.toml

FROM dependencies AS base-models
COPY deploy/fetch_base_models.py ./
COPY model/checkpoints checkpoints
RUN python fetch_base_models.py checkpoints /opt/base-models

FROM dependencies AS package
# For the CPU kernel. The compiler stays in this stage, so its version is Debian's to choose.
# hadolint ignore=DL3008
RUN apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev && rm -rf /var/lib/apt/lists/*
COPY . .
RUN uv pip install --no-deps --prefix /opt/package . \
    && { [ "$(uname -m)" != x86_64 ] || ls /opt/package/lib/*/site-packages/model/tuned/kernel-avx512-*.so \
        /opt/package/lib/*/site-packages/model/tuned/kernel-avx2-*.so; }

FROM base
RUN useradd --uid 10001 --no-create-home --home-dir /tmp --shell /usr/sbin/nologin ctvae
# Three layers, so that a change to the code ships neither torch nor the base models again.
COPY --from=dependencies /opt/venv /opt/venv
COPY --from=base-models /opt/base-models /opt/base-models
COPY --from=package /opt/package /opt/venv
ENV CTVAE_HOST=0.0.0.0 \
    CTVAE_PORT=8000 \
    CTVAE_BASE_MODELS=/opt/base-models \
    HF_HUB_OFFLINE=1 \
    HOME=/tmp \
    PYTHONUNBUFFERED=1
USER 10001:10001
# The build fails here unless this user can rewrite without the hub.
RUN --network=none --mount=type=tmpfs,target=/tmp ctvae rewrite "The room was dirty." --attribute sentiment --grade 2
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=120s \
    CMD ["python", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.environ['CTVAE_PORT'])); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["ctvae"]
CMD ["serve"]
