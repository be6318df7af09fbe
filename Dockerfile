# docker build --build-arg VERSION=v0.1.0 -t registry.example/sluice:v0.1.0 .

# The first needs Go. The second must be Debian, or have its apt-get.
ARG BUILD_IMAGE=golang:1.26
ARG BASE_IMAGE=debian:13-slim

# Go cross-compiles, so this stage never runs under emulation.
FROM --platform=$BUILDPLATFORM $BUILD_IMAGE AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION=dev
RUN --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOARCH=$TARGETARCH go build -buildvcs=false -gcflags=all=-dwarf=false \
    -ldflags "-s -X github.com/sluice-cd/sluice/internal/version.version=$VERSION" \
    -o /out/ ./cmd/sluice ./cmd/sluice-controller ./cmd/kpssh-controller

FROM $BASE_IMAGE
# ssh will not run for a user who has no passwd entry.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates git openssh-client tini tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 65532 sluice \
    && useradd --uid 65532 --gid 65532 --create-home --shell /bin/sh sluice
COPY --from=build /out/ /usr/local/bin/
USER 65532:65532
EXPOSE 8080
# tini reaps the helpers that a cancelled git leaves behind.
ENTRYPOINT ["tini", "--", "sluice-controller"]
