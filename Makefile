# Building and testing need only Go, git and GNU make 3.81 or later. `make help` lists the targets.

BENCH      ?= Promotion
BIN        ?= $(CURDIR)/bin
DATA_DIR   ?= .demo
DIST       ?= $(CURDIR)/dist
FUZZTIME   ?= 10m
PACKAGES   ?= ./...
PROMOTIONS ?= 10000
SEED       ?= 1
VERSION    ?= $(shell git describe --tags --always --dirty 2>/dev/null)
PLATFORMS  ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

LDFLAGS = -s -X github.com/sluice-cd/sluice/internal/version.version=$(VERSION)

CONTROLLER_GEN_VERSION := v0.23.0
TOOLS := $(CURDIR)/.tools/bin
ENGINES := $(CURDIR)/.tools/engines

# Go's build cache is keyed by these, and Kubernetes takes minutes to compile,
# so every target and every go command that a test starts gets the same ones.
# Debug information is left out because it slows both compiling and linking.
export CGO_ENABLED := 0
export GOFLAGS := -buildvcs=false -gcflags=all=-dwarf=false -ldflags=-s $(GOFLAGS)

.PHONY: build demo dist check test race engines vm soak fuzz bench generate typecheck vet golangci-lint lint clean help

build: ## Build every program into bin/
	@GOGC=400 sh hack/build.sh "$(BIN)" "$(LDFLAGS)" ./cmd/...

# With exec no shell is left to die of Ctrl-C, which make would report as an error.
demo: ## Run Sluice with a demo promotion; its state stays in DATA_DIR
	@GOGC=400 sh hack/build.sh "$(BIN)" "$(LDFLAGS)" ./cmd/sluice ./cmd/sluice-local
	@exec "$(BIN)/sluice" up --demo --data-dir "$(DATA_DIR)"

dist: ## Make a release archive for each of PLATFORMS, and checksums, in dist/
	@GOGC=400 sh hack/dist.sh "$(DIST)" "$(or $(VERSION),dev)" "$(LDFLAGS)" $(PLATFORMS)

# With -short, testkit skips each test that asks it for a program or a heavy server. Linking takes
# longer than the tests that are left, so the folders in which every test would skip are left out.
HEAVY = /acceptance /cli/manifest /internal/server /promotion/(controller(/(ledger|outsidetest|pipeline))?|hook|proposal|store|verify) \
	/test/(bench|compat|e2e|engines|proxy|soak|tenancy)
check: ## Run the tests that need no API server; narrow them with PACKAGES and TESTFLAGS
	@packages=$$(go list -find -f '{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}}{{end}}' $(PACKAGES)) && \
		GOGC=400 go test -short -vet=off $(TESTFLAGS) $$(echo "$$packages" | grep -Ev $(foreach folder,$(HEAVY),-e '$(folder)$$'))

test: build ## Run the tests; narrow them with PACKAGES and TESTFLAGS
	SLUICE_TEST_BIN="$(BIN)" go test -vet=off -count=1 -parallel 12 -timeout 30m $(TESTFLAGS) $(PACKAGES)

# The detector needs cgo, and so a C compiler. These tests run the controllers in their own process.
race: PACKAGES = ./internal/remote/git ./internal/promotion/controller/... $(addprefix ./internal/promotion/,hook proposal verify)
race: build ## Run the git engine's and the controllers' tests under the race detector
	SLUICE_TEST_BIN="$(BIN)" CGO_ENABLED=1 GOGC=400 go test -race -vet=off -count=1 -parallel 6 -timeout 30m $(TESTFLAGS) $(PACKAGES)

# The scenarios spend most of their time waiting, so many run at once.
engines: build ## Promote under real Flux, Argo CD, Rollouts and Flagger; narrow it with TESTFLAGS
	@GOGC=400 sh hack/engines/build.sh "$(ENGINES)"
	SLUICE_TEST_BIN="$(BIN)" SLUICE_TEST_ENGINES="$(ENGINES)" CI=true GOGC=200 \
		go test -exec 'sh "$(CURDIR)/hack/engines/isolate.sh"' -vet=off -count=1 -parallel 16 -timeout 30m ./test/engines $(TESTFLAGS)

vm: build ## Join an emulated machine with kpssh, and run Sluice's image on it; needs root
	@hack/vm/run.sh "$(BIN)"

soak: build ## Make 10,000 promotions, or PROMOTIONS, amid random faults; SEED picks them
	@GOGC=400 sh hack/engines/build.sh "$(ENGINES)" flux
	SLUICE_TEST_BIN="$(BIN)" SLUICE_TEST_ENGINES="$(ENGINES)" CI=true GOGC=400 \
		go test -exec 'sh "$(CURDIR)/hack/engines/isolate.sh"' -vet=off -count=1 -v -timeout 3h ./test/soak -run TestFaults -flux -promotions $(PROMOTIONS) -seed $(SEED)

# Go fuzzes one target at a time. It writes a failing input to the package's testdata/fuzz.
# It also shrinks each input that reaches new code, by default for a minute, which would leave little time to search.
fuzz: ## Run each fuzz target for FUZZTIME; narrow them with PACKAGES and TESTFLAGS
	@dirs=$$(go list -find -f '{{.Dir}}' $(PACKAGES)) || exit; status=0; for dir in $$dirs; do \
		for target in $$(cat "$$dir"/*_test.go 2>/dev/null | sed -n 's/^func \(Fuzz[A-Za-z0-9_]*\)(.*/\1/p'); do \
			echo "$$target in $$dir"; \
			go test -vet=off -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 200x $(TESTFLAGS) "$$dir" || status=1; \
		done; \
	done; exit $$status

bench: build ## Measure promotion; BENCH=Steady, Cost, Memory, Format or Review measures those
	SLUICE_TEST_BIN="$(BIN)" CI=true go test -vet=off -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 1h ./test/bench $(TESTFLAGS)

generate: .tools/bin/controller-gen ## Regenerate deep copies, CRDs and generated docs
	"$(TOOLS)/controller-gen" object crd paths=./api/v1alpha1 output:crd:dir=charts/sluice/crds
	go generate $(PACKAGES)
	go run ./hack/fields
	go run ./hack/opaque

.tools/bin/controller-gen:
	GOGC=400 GOBIN="$(TOOLS)" go install sigs.k8s.io/controller-tools/cmd/controller-gen@$(CONTROLLER_GEN_VERSION)

lint: typecheck vet golangci-lint ## Type-check, then run go vet and golangci-lint (v2, from PATH)

# Listing export data compiles every package and its tests, and links nothing.
typecheck:
	GOGC=400 go list -export -test $(PACKAGES) >/dev/null

vet:
	GOGC=400 go vet $(PACKAGES)

# The linter keys its cache by content but stores findings under absolute paths. Findings
# cached by another checkout would match no exclusion, so each path has a cache of its own.
golangci-lint:
	GOLANGCI_LINT_CACHE="$(CURDIR)/.tools/lint/$$(pwd -P | cksum | cut -d' ' -f1)" \
		GOGC=400 GOMEMLIMIT=8GiB golangci-lint run $(PACKAGES)

clean: ## Remove the programs, the archives, the tools and the demo's state in .demo/
	rm -rf bin dist .tools .demo

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1 /p' Makefile | while read -r name text; do printf '  %-10s%s\n' "$$name" "$$text"; done
