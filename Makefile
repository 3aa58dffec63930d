GOLANGCI_LINT := 2.16.0
NFPM := 2.49.1

# Tools that are not part of the module are installed here.
TOOLS := $(CURDIR)/.tools/bin
export PATH := $(TOOLS):$(PATH)

.PHONY: build test test-tools lint package test-package clean

build:
	go build -o bin/cairn ./cmd/cairn

test: test-tools
	go test -timeout 20m ./...

test-tools:
	@test/install-tools.sh

lint:
	@golangci-lint version --short 2>/dev/null | grep -qx 'v\?$(GOLANGCI_LINT)' || \
		GOBIN='$(TOOLS)' go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_LINT)
	go vet ./...
	env golangci-lint run

package:
	@go version -m '$(TOOLS)/nfpm' 2>/dev/null | grep -q 'nfpm/v2.v$(NFPM)' || \
		GOBIN='$(TOOLS)' GOOS= GOARCH= go install github.com/goreleaser/nfpm/v2/cmd/nfpm@v$(NFPM)
	configs/package/build.sh

# Needs root: it installs the .deb, and removes it again.
test-package: package
	test/package.sh

clean:
	rm -rf bin dist .demo .tools

H2_JAR ?= /usr/share/java/h2.jar

.PHONY: test-oracle

# With CAIRN_TEST_ORACLE set to a URL, the tests that can run on a real server do.
test-oracle:
	@test/install-tools.sh '$(H2_JAR)'
	CGO_ENABLED=1 CAIRN_TEST_H2='$(H2_JAR)' go test -count 1 -timeout 30m ./apply/oracle/...

.PHONY: demo
demo: build
	@go run ./test/demo bin/cairn

# BENCH takes the sections and flags of test/bench, as in: make bench BENCH='-only TPC-B -rounds 1 drain'
.PHONY: bench
bench: build test-tools
	go run ./test/bench $(BENCH)

# TORTURE takes the flags of test/torture, as in: make torture TORTURE='-seed 7 -faults 100 -only trail'
.PHONY: torture
torture: build test-tools
	go run ./test/torture $(TORTURE)

# FUZZTIME is for each target, as in: make fuzz FUZZTIME=10m FUZZ=Reader
FUZZTIME ?= 30s
FUZZ ?= .

.PHONY: fuzz
fuzz:
	@grep -r --include '*_test.go' -o '^func Fuzz[A-Za-z0-9_]*' . | sed 's|/[^/]*:func | |' | sort | grep -e '$(FUZZ)' | \
	while read -r package target; do \
		echo "$$package $$target"; \
		go test "$$package" -run '^$$' -fuzz "^$$target\$$" -fuzztime '$(FUZZTIME)' || exit; \
	done
