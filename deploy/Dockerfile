# From the repository's root:
#   docker build -f deploy/Dockerfile --target node .    the agent, without scipy
#   docker build -f deploy/Dockerfile --target full .    everything
# Every compiled dependency has wheels for amd64 and arm64, so there is no compiler.

FROM python:3.11.13-slim-bookworm AS base
ENV PATH=/opt/strandline/bin:$PATH

FROM base AS node-build
WORKDIR /src
# The containers are read-only, so what is not compiled now would be compiled at every start.
ENV UV_COMPILE_BYTECODE=1
RUN pip install uv==0.13.15
RUN python -m venv --without-pip /opt/strandline
COPY deploy/node-requirements.txt deploy/
RUN uv pip install --python /opt/strandline --requirements deploy/node-requirements.txt
COPY pyproject.toml README.md LICENSE ./
COPY shared shared
COPY agent agent
COPY coordinator coordinator
COPY testbed testbed
RUN uv pip install --python /opt/strandline --no-deps .

FROM node-build AS full-build
RUN uv pip install --python /opt/strandline .

FROM base AS runtime
# A new named volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 10001 --user-group strandline && install -d -o strandline -g strandline /data
USER 10001:10001
WORKDIR /data
ENTRYPOINT ["strandline"]
CMD ["--help"]

FROM runtime AS node
COPY --from=node-build /opt/strandline /opt/strandline

FROM runtime AS full
ENV MPLCONFIGDIR=/tmp/matplotlib
COPY --from=full-build /opt/strandline /opt/strandline
