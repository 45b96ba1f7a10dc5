# The compiler runs natively, and cross-compiles for each platform.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY cmd cmd
COPY pkg pkg
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o out/mcdns ./cmd/mcdns

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /src/out/mcdns /mcdns
COPY LICENSE /LICENSE
USER 65532:65532
ENTRYPOINT ["/mcdns"]
