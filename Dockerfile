# One image holds the operator, the gateway, the bridge and the CLI. Go cross-compiles, so no emulator is needed:
#   docker buildx build --platform linux/amd64,linux/arm64 --build-arg VERSION=0.1.0 -t IMAGE .
# Buildah 1.28 also needs --build-arg BUILDPLATFORM=linux/amd64, or whichever is your own.
ARG GO_IMAGE=docker.io/library/golang:1.26
FROM --platform=$BUILDPLATFORM $GO_IMAGE AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
ARG BUILD_FLAGS=-trimpath
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build $BUILD_FLAGS -o /out/ \
    -ldflags "-s -w -X github.com/grantway/grantway/runtime/protocol.stampedVersion=$VERSION" ./cmd/...

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/ /
USER 65532:65532
ENTRYPOINT ["/grantway"]
