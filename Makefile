PKGS ?= ./...
TESTFLAGS ?=
BENCHFLAGS ?=
CHAOSFLAGS ?= -schedules 200 -streams 60
FUZZTIME ?= 30s
VERSION ?= $(shell git describe --tags --always --dirty)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64

# The profile is not named default.pgo, so that the tests' builds stay quick.
BUILD = CGO_ENABLED=0 go build -trimpath -pgo=cmd/dray/bench.pgo -ldflags="-s -w -X github.com/dray-sync/dray/cli.version=$(VERSION)"

.PHONY: build dist pgo servers test race apidiff chaos datanodes limits lint fuzz bench docs

# A static binary, ./dray.
build:
	$(BUILD) -o dray ./cmd/dray

# A static binary for each platform in dist/, with checksums.
dist:
	rm -rf dist && mkdir dist
	for platform in $(PLATFORMS); do \
		export GOOS=$${platform%/*} GOARCH=$${platform#*/}; \
		$(BUILD) -o dist/dray-$(VERSION)-$$GOOS-$$GOARCH$$(go env GOEXE) ./cmd/dray || exit; \
	done
	cp LICENSE dist && cd dist && shasum -a 256 dray-* > SHA256SUMS

# Renews the profile that guides the build.
pgo: build servers
	profiles=$$(mktemp -d) && go run ./bench -no-datax -rows 2000000 -case '^speed/[a-z]+-to-' -profiles $$profiles $(BENCHFLAGS) && \
		go tool pprof -proto $$profiles/*-to-*.pprof > cmd/dray/bench.pgo && rm -r $$profiles

# Installs the test servers that are missing.
servers:
	@scripts/install-servers

# Uncached, since Go's test cache does not notice a server being installed.
test: servers
	go test -count=1 -p=3 -timeout=50m $(TESTFLAGS) $(PKGS)

# The packages in which goroutines share state. On all of them, the race detector triples the time.
# It slows a search of ten thousand runs past the console's deadline, so only `make test` runs that test.
race:
	go test -race -count=1 -p=3 -timeout=10m -skip TenThousandRuns ./engine ./messages ./planner ./executor ./console \
		./internal/scheduler $(wildcard ./internal/service) ./plugins/internal/sqlwrite ./plugins/internal/files

# Fails on a change that breaks the released Go API.
apidiff:
	scripts/apidiff

# Seeded schedules of faults. As root, they include a full disk.
chaos: servers
	go test -count=1 -v -timeout=2h ./chaos $(CHAOSFLAGS)

# Kills, freezes and cuts off real DataNodes, in a network of its own. It needs root and nftables.
datanodes: servers
	for version in 2 3; do \
		go test -count=1 -timeout=20m -exec $(CURDIR)/scripts/own-network ./plugins/internal/hadoop -datanodes $$version || exit; \
	done

# Each limit that the test knows, just under and just over, under a cap on memory.
limits:
	go test -count=1 -v -timeout=1h ./cli -run EachLimit -limits

lint:
	scripts/golangci-lint run $(PKGS)
	scripts/check-page

# Every fuzz target in PKGS, each for FUZZTIME.
fuzz:
	scripts/fuzz $(FUZZTIME) $(PKGS)

# BENCHFLAGS=-help lists the options.
bench: build servers
	go run ./bench -dray ./dray $(BENCHFLAGS)

# The reference page and the OpenAPI file, from the source.
docs:
	go run ./cmd/dray plugins --markdown > docs/reference.md
	go test ./console -run OpenAPI -update
