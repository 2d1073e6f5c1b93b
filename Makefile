PKGS ?= ./...
TESTFLAGS ?=
BENCHFLAGS ?=
CHAOSFLAGS ?= -schedules 200
FUZZTIME ?= 30s

.PHONY: build servers test race chaos lint fuzz bench docs

# A static binary, ./dray.
build:
	CGO_ENABLED=0 go build -trimpath -o dray ./cmd/dray

# Installs the test servers that are missing.
servers:
	@scripts/install-servers

# Uncached, since Go's test cache does not notice a server being installed.
test: servers
	go test -count=1 -p=3 -timeout=15m $(TESTFLAGS) $(PKGS)

# The packages in which goroutines share state. On all of them, the race detector triples the time.
race:
	go test -race -count=1 -p=3 ./engine ./messages ./planner ./executor ./console

# Seeded schedules of faults. As root, they include a full disk.
chaos: servers
	go test -count=1 -v -timeout=2h -parallel=6 ./chaos $(CHAOSFLAGS)

lint:
	scripts/golangci-lint run $(PKGS)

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
