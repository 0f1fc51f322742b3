# The operator's image, for those who build with Docker or buildah. `make images` writes the same one with neither.
ARG GO_IMAGE=golang:1.26
FROM --platform=$BUILDPLATFORM $GO_IMAGE AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION=dev
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -buildvcs=false \
    -ldflags "-s -w -X github.com/agentdrain/agentdrain/internal/version.Version=$VERSION" \
    -o /out/ ./cmd/manager ./cmd/ledger ./cmd/sidecar

FROM scratch
COPY --from=build /out/ /
USER 65532:65532
ENTRYPOINT ["/manager"]
