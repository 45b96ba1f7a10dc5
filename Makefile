.DEFAULT_GOAL := build
.PHONY: build run test test-interop soak bench lint generate verify kubernetes dns-servers

build:
	@echo "==> Building bin/mcdns (the first build takes a few minutes)"
	@go build -o bin/mcdns ./cmd/mcdns

kubernetes:
	@hack/install-kubernetes.sh

dns-servers:
	@hack/install-dns.sh

# Starts a host, two members and mcdns on loopback. ONCE=1 exits after the tour.
run: kubernetes build
	@go build -o bin/demo ./test/demo
	@exec bin/demo --mcdns bin/mcdns $(if $(filter-out 0,$(ONCE)),--once)

# One package at a time: the end-to-end tests need the processors to themselves.
test: kubernetes dns-servers
	go test -race -count=1 -p 1 -timeout 30m ./...

test-interop: kubernetes dns-servers
	@hack/install-interop.sh
	CI=true go test -tags interop -count=1 -timeout 20m -v ./test/interop -bench . -benchtime 11x

DURATION ?= 15m
soak: kubernetes
	CI=true go test -tags soak -count=1 -timeout 0 -v ./test/soak -duration $(DURATION)

bench:
	go test -run '^$$' -bench . -benchmem ./pkg/...

lint:
	go tool -modfile=hack/tools/go.mod golangci-lint run

generate:
	hack/update-codegen.sh

verify:
	hack/verify-codegen.sh
	go mod tidy -diff
