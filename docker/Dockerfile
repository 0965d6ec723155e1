# From the top of the checkout: docker build -f docker/Dockerfile -t tagsync .
FROM debian:13-slim AS build
RUN apt-get update && apt-get install -y --no-install-recommends \
        gcc libc6-dev cmake ninja-build pkg-config dpkg-dev file libglib2.0-dev libjansson-dev libpcre2-dev \
        libyaml-dev libxxhash-dev libcurl4-openssl-dev libhiredis-dev libssl-dev libarchive-dev zlib1g-dev \
        libmicrohttpd-dev
WORKDIR /src
COPY . .
RUN cmake -S . -B build -G Ninja -DBUILD_TESTING=OFF && cmake --build build --target package

FROM debian:13-slim
# The package names the libraries and time zones that it needs.
RUN --mount=from=build,source=/src/build,target=/built \
    apt-get update && apt-get install -y --no-install-recommends /built/tagsync_*.deb ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --no-create-home tagsync && install -d -o tagsync /data
USER 10001
WORKDIR /data
ENTRYPOINT ["tagsync"]
CMD ["--help"]
