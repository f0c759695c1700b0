# Builds the board archive from the checkout that is mounted at the working folder.

FROM debian:bookworm-slim
ARG DEBIAN_FRONTEND=noninteractive
# On an arm64 host, the native gcc is the one that answers to aarch64-linux-gnu-gcc.
# apt's lists stay in the image: build.py finds Debian's mirrors through them.
RUN case "$(dpkg --print-architecture)" in \
      arm64) compiler="gcc libc6-dev" ;; \
      *) compiler="gcc-aarch64-linux-gnu libc6-dev-arm64-cross" ;; \
    esac \
 && apt-get update -qq \
 && apt-get install -y -qq --no-install-recommends \
      ca-certificates cmake make python3 python3-pip $compiler >/dev/null \
 && install -d -m 1777 /cache
COPY docker/as-folder-owner.sh /usr/local/bin/
RUN chmod 755 /usr/local/bin/as-folder-owner.sh
ENV HOME=/tmp PQOTA_CACHE_DIR=/cache PYTHONDONTWRITEBYTECODE=1
WORKDIR /folder
# As the checkout's owner, so that dist/ is theirs.
ENTRYPOINT ["as-folder-owner.sh", "python3", "board/build.py"]
