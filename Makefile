GOLANGCI_LINT := v2.15.0

# Debian packages. zktest builds its image with debootstrap where none can be pulled,
# and runs the installed ZooKeeper where there is no Docker.
SERVERS := debootstrap zookeeper
PEERS   := default-jdk-headless libcurator-recipes-java python3-kazoo postgresql mariadb-server redis-server
KDC     := krb5-kdc krb5-admin-server krb5-user

# Every package of the workspace's modules.
PACKAGES := ./... ./testdata/server ./zktest/... ./integration/... ./examples/... ./bench/...

# The lock, data, lease and restart tests, which CI runs on the oldest and the newest server.
CORE := ./integration ./integration/lease ./integration/restart

# The packages whose tests measure margins or run many servers. Each has the machine to itself.
TIMED := $(CORE) ./integration/chaos ./integration/zkctl ./zktest

# The values of ZKTEST_DEBIAN for ZooKeeper 3.8.0, 3.9.3 and Debian's newest.
DEBIAN_SUITES := bookworm trixie forky

# Property tests take the same cases on every run.
export RAPID_SEED ?= 1

.PHONY: demo test test-core short lint soak bench dist zkctl

demo: zkctl
	scripts/need.sh $(SERVERS)
	go run ./examples/demo -zkctl bin/zkctl

# The simulation is six times slower under -race, so most of its scenarios run without.
# Go's test cache does not see which server a TestMain starts, hence -count 1.
test:
	scripts/need.sh gcc libc6-dev git $(SERVERS) $(PEERS) $(KDC)
	go test -count 1 -race -p 4 -timeout 15m ./integration/simulation $$(go list work | grep -vxF "$$(go list $(TIMED))")
	go test ./integration/simulation -run 'TestSimulation$$' -simulation.first 200 -simulation.scenarios 1000
	go test -count 1 -race -p 1 -timeout 15m $(TIMED)

test-core:
	scripts/need.sh gcc libc6-dev $(SERVERS) $(KDC)
	go test -count 1 -race -p 1 -timeout 15m $(CORE)

# What needs no Java or Docker, and how much of the engine that covers.
short:
	mkdir -p bin
	go test -short -coverpkg ./internal/... -coverprofile bin/engine.cover work
	go tool cover -func bin/engine.cover | tail -n 1

lint: bin/golangci-lint-$(GOLANGCI_LINT)/golangci-lint
	go vet $(PACKAGES)
	$< run $(PACKAGES)

bin/golangci-lint-%/golangci-lint:
	GOBIN=$(abspath $(@D)) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$*

soak: $(DEBIAN_SUITES:%=soak-%)
	go test -count 1 -timeout 1h ./integration/simulation -simulation.scenarios 20000

soak-%: export ZKTEST_DEBIAN = $*
soak-%:
	$(MAKE) test
	go test -v -count 1 -timeout 1h ./integration/lease -lease.runs 30
	go test -v -count 1 -timeout 1h ./integration/sweep -sweep.duration 10m
	go test -v -count 1 -timeout 1h ./integration/chaos -run 'TestChaos$$' -chaos.duration 21m

SUITES ?= workloads
bench:
	scripts/need.sh $(SERVERS) $(PEERS) etcd-server time
	cd bench && go run . $(BENCHFLAGS) $(SUITES)

zkctl:
	go build -o bin/zkctl ./cmd/zkctl

dist:
	scripts/need.sh zip
	scripts/dist.sh
