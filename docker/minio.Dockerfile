# MinIO publishes no images any more, so this takes conda-forge's build.

FROM debian:bookworm-slim AS download
ARG DEBIAN_FRONTEND=noninteractive
RUN apt-get update -qq \
 && apt-get install -y -qq --no-install-recommends ca-certificates python3-venv >/dev/null
COPY requirements/constraints.txt scripts/conda_install.py ./
# The program is static, so where only an amd64 build exists, the engine's emulator can run it.
RUN python3 -m venv /opt/rattler \
 && /opt/rattler/bin/pip install --quiet -c constraints.txt py-rattler \
 && /opt/rattler/bin/python -P conda_install.py --cache /tmp/cache --fallback linux-64 \
      /opt/minio minio-server=2025.01.20


FROM debian:bookworm-slim
RUN useradd --uid 10002 --user-group --no-create-home --shell /usr/sbin/nologin minio \
 && install -d -o minio -g minio -m 700 /data \
 && install -d -o minio -g minio /secrets/minio
COPY --from=download /opt/minio/bin/minio /usr/local/bin/
COPY docker/healthy.sh docker/with-secret.sh /usr/local/bin/
RUN chmod 755 /usr/local/bin/*.sh
ENV HOME=/data/home MINIO_BROWSER=off MINIO_UPDATE=off
USER minio
