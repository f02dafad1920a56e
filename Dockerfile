# Any Debian-like image with Python 3.15 or newer, venv and CA certificates.
ARG BASE=python:3.15-slim

FROM ${BASE} AS build
WORKDIR /src
COPY pyproject.toml constraints.txt README.md ./
COPY daemon daemon
RUN python3 -m venv /opt/forgetwatch \
    && /opt/forgetwatch/bin/pip install --no-cache-dir --constraint constraints.txt '.[postgres]'

FROM ${BASE}
RUN groupadd --gid 10001 forgetwatch \
    && useradd --uid 10001 --gid 10001 --no-create-home --home-dir /tmp \
        --shell /usr/sbin/nologin forgetwatch \
    && install -d -o 10001 -g 10001 -m 0700 /var/lib/forgetwatch
COPY --from=build /opt/forgetwatch /opt/forgetwatch
COPY deploy/docker/healthcheck.py /opt/forgetwatch/
COPY deploy/docker/image.toml /etc/forgetwatch/config.toml
ENV PATH=/opt/forgetwatch/bin:$PATH \
    FORGETWATCH_CONFIG=/etc/forgetwatch/config.toml \
    STATE_DIRECTORY=/var/lib/forgetwatch
# By number, so that Kubernetes can tell that it is not root.
USER 10001:10001
VOLUME /var/lib/forgetwatch
EXPOSE 9860
HEALTHCHECK --interval=30s --timeout=10s --start-period=60s \
    CMD ["python3", "/opt/forgetwatch/healthcheck.py"]
ENTRYPOINT ["forgetwatch"]
CMD ["run"]
