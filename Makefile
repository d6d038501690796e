COMMIT := $(shell git rev-parse --short HEAD 2>/dev/null)
RELEASE := $(shell sed -n 's/^var Version = "\(.*\)"/\1/p' internal/base/version/version.go)
VERSION ?= $(RELEASE)$(COMMIT:%=+%)

# The release, the tools and the linters compile alike, so that they share Go's build cache.
# The release is stripped, so compiling debug information would only take time.
PURE := CGO_ENABLED=0 GOFLAGS="-trimpath -buildvcs=false -gcflags=all=-dwarf=false"
GO_BUILD = $(PURE) go build -ldflags "-s -w -X rcd/internal/base/version.Version=$(VERSION)"

# On Linux a test that lacks a program fails instead of skipping.
STRICT := $(if $(filter Linux,$(shell uname -s)),RCD_STRICT=1)

TOOL := $(PURE) go tool -modfile=tools/go.mod
NFPM := $(TOOL) nfpm
LINTER := .cache/linter/bin/golangci-lint
ACTIONLINT := .cache/actionlint/bin/actionlint
GOVULNCHECK := v1.11.0
APP := web/dist/index.html.gz
VSCODE := extensions/vscode/dist/extension.js
CHROME := extensions/chrome/dist/worker.js
WEB_MODULES := web/node_modules/.package-lock.json
AGENTS := e2e/agents/node_modules/.package-lock.json e2e/agents/types/node_modules/.package-lock.json .cache/node/bin/node
SERVERS := e2e/servers/node_modules/.package-lock.json .cache/gopls/bin/gopls

# Tailscale is built without its log upload, and without the parts that have nothing to do with Serve.
TAILSCALE := .cache/tailscale
TAILSCALE_OMITS := aws bird cloud clientupdate captiveportal dbus drive flashappliance identityfederation iptables kube logtail \
	netlog networkmanager oauthkey portmapper relayserver resolved ssh synology systray taildrop tap tpm webclient

# The upgrade test starts on this build, and replaces it while it runs.
FORMER_COMMIT := d6bfb17
FORMER := .cache/former/rcd-$(FORMER_COMMIT)

# HAPI is no part of this project, so it is installed outside it.
HAPI_VERSION := 0.30.7
RIVAL := $(if $(HAPI),$(or $(XDG_CACHE_HOME),$(HOME)/.cache)/rcd-bench/hapi-$(HAPI_VERSION))

# SQLite is C turned into Go, and keeps its data outside Go's heap, where the race detector does not look.
# Instrumenting it would only make its build and its tests several times slower. Its driver and libc stay instrumented:
# they hold copies of the standard library's generic code, which the linker may give to the whole program.
RACE := -race -ldflags=-w -gcflags=all=-dwarf=false -gcflags='modernc.org/...=-dwarf=false -d=checkptr=0' \
	-gcflags='modernc.org/sqlite/lib=-dwarf=false -race=false -d=checkptr=0'

# The race detector doubles the cost of a test, so make test keeps it for the end-to-end tests that do many things at once.
RACY := .cache/race/rcd
CONCURRENT := ^Test(Soak(Kills|Chaos|Faults)|FirstVerdict|RepeatedCommand|SixteenStart|Revoking|PushService|AgentsThatMisbehave)
# These race the time that rcd gives a language server, so nothing else runs beside them.
ALONE := ^Test(DeliveriesAreBounded|ASessionRemembersFiveHundredFiles)$$

# make lint runs all of vet, so the tests need not analyse every dependency again.
GO_TEST := go test -vet=off

# End-to-end tests mostly wait, so four run at once: two in each of two packages. Three are no quicker.
# The longest packages go first, so that none is left to run by itself at the end.
E2E := $(STRICT) $(PURE) $(GO_TEST) -count=1 -p=2 -parallel=2 -timeout=20m
AREAS := ./e2e/app ./e2e/trees ./e2e/agents ./e2e/link ./e2e/cli ./e2e/soak ./e2e/...
UNITS := ./internal/worktree ./cmd/... ./internal/... ./web ./extensions/...

# Go's test cache cannot see what a child process reads, so make check always runs the tests that call the go command.
UNCACHEABLE = $(sort $(dir $(shell grep -rl --include='*_test.go' 'exec.Command."go"' ./cmd ./internal)))

.PHONY: $(RACY) portable workflows build run check check-go check-web test race editor tailscale presets conformance soak fuzz counters audit bench screenshots lint cross generate help test-setup system-programs go-programs
.DELETE_ON_ERROR:

build: $(APP) $(CHROME) $(VSCODE) ## Build bin/rcd, with the web app inside
	$(GO_BUILD) -o bin/rcd ./cmd/rcd

run: build ## Build and start rcd; ARGS holds its arguments
	bin/rcd run $(ARGS)

check: $(APP) $(CHROME) $(VSCODE) ## Run the linters and the tests that need no agent or browser
	$(MAKE) --no-print-directory --jobs=3 lint check-go check-web

check-go:
	$(STRICT) $(PURE) $(GO_TEST) $(UNITS) ./e2e/adapters
	$(STRICT) $(PURE) $(GO_TEST) -count=1 $(UNCACHEABLE)

check-web: $(WEB_MODULES)
	cd web && npm test

test: test-setup $(RACY) check-web ## Run every test
	rm -rf .cache/counters
	$(STRICT) GORACE=atexit_sleep_ms=0 $(GO_TEST) $(RACE) -count=1 $(UNITS) ./e2e/adapters
	RCD_BIN="$(CURDIR)/bin/rcd" RCD_RACE_BIN="$(CURDIR)/$(RACY)" RCD_RACE_TESTS='$(CONCURRENT)' \
		$(E2E) -skip='$(ALONE)' $(AREAS)
	RCD_BIN="$(CURDIR)/bin/rcd" $(E2E) -run='$(ALONE)' ./e2e/lsp

portable: build check-go check-web ## Run the tests that need no Linux, and a smoke test of the demo agent
	tools/smoke bin/rcd

workflows: $(ACTIONLINT) ## Check the GitHub Actions workflow
	$(ACTIONLINT) .github/workflows/*.yml

race: test-setup $(RACY) ## Run every end-to-end test with the race detector
	RCD_BIN="$(CURDIR)/$(RACY)" $(E2E) -timeout=1h -skip='$(ALONE)' $(AREAS)
	RCD_BIN="$(CURDIR)/$(RACY)" $(E2E) -run='$(ALONE)' ./e2e/lsp

conformance: test-setup e2e/agents/acp/node_modules/.package-lock.json ## Run the whole conformance suite on every pinned agent
	$(STRICT) RCD_SOAK=1 go test -count=1 -p=1 -parallel=2 -timeout=1h -run='^TestAgents' -v ./e2e/...

editor: test-setup .cache/code-server/bin/code-server ## Test the extension in real code-server; needs micromamba
	$(STRICT) RCD_CODE_SERVER="$(CURDIR)/.cache/code-server/bin" go test -count=1 -timeout=20m -run=CodeServer -v ./e2e/ide

tailscale: build system-programs $(TAILSCALE)/tailscaled ## Test Serve on real Tailscale, which it builds
	$(STRICT) RCD_BIN="$(CURDIR)/bin/rcd" RCD_TAILSCALE="$(CURDIR)/$(TAILSCALE)" $(PURE) $(GO_TEST) -count=1 -run=Tailscale -v ./e2e/tunnels

presets: test-setup ## Test rust-analyzer and clangd, from PRESETS or /usr/bin
	$(STRICT) RCD_PRESETS="$(or $(PRESETS),/usr/bin)" go test -count=1 -run='^TestPresetFor' -v ./e2e/lsp

soak: test-setup $(TAILSCALE)/tailscaled $(FORMER) ## Run the mixed soak, the long waits, and the random tests at full length
	$(NFPM) --version >/dev/null
	cd e2e/servers && $(PURE) go tool -n nats-server >/dev/null && $(PURE) go tool -n pebble >/dev/null
	$(STRICT) RCD_SOAK=1 RCD_BIN="$(CURDIR)/bin/rcd" RCD_TAILSCALE="$(CURDIR)/$(TAILSCALE)" $(PURE) go test -count=1 -p=6 -parallel=4 -timeout=2h -run=Soak -v ./e2e/soak ./...

fuzz: build ## Run each fuzz target for FUZZTIME (2m); FUZZ picks targets
	$(STRICT) $(PURE) RCD_BIN="$(CURDIR)/bin/rcd" tools/fuzz '$(or $(FUZZTIME),2m)' '$(or $(FUZZ),.)'

counters: build ## After make test and make soak, check that they raised every counter
	RCD_COUNTERS=1 RCD_BIN="$(CURDIR)/bin/rcd" $(E2E) -run='^TestEveryCounterWasRaised$$' -v ./e2e/daemon

audit: ## Look up known flaws of the dependencies; needs npm's audit service and Go's vulnerability database
	status=0; for lock in $$(git ls-files '*package-lock.json'); do (cd "$$(dirname "$$lock")" && npm audit) || status=1; done; \
	$(PURE) go run golang.org/x/vuln/cmd/govulncheck@$(GOVULNCHECK) ./... && exit $$status

bench: test-setup $(RIVAL:%=%/node_modules) ## Measure bin/rcd; BENCH picks benchmarks, and HAPI=1 adds the rival
	$(STRICT) RCD_BIN="$(CURDIR)/bin/rcd" RCD_HAPI="$(RIVAL)" go test -run='^$$' -bench='$(or $(BENCH),.)' -timeout=1h ./...

screenshots: test-setup ## Draw the README's pictures; they look like a phone's if Roboto is installed
	RCD_STRICT=1 RCD_BIN="$(CURDIR)/bin/rcd" RCD_PICTURES="$(CURDIR)/docs/pictures" go test -count=1 -run='^TestScreenshots$$' ./e2e/app

# Only macOS calls this package. It builds everywhere, for its test's sake.
MACOS_ONLY := /sockets/lsof

# deadcode also serves as the type check for macOS: it reads the source, in a tenth of the time of a build.
FOR_MACOS := GOOS=darwin GOARCH=arm64 CGO_ENABLED=0

# The linter's cache names files by their full path, so one that two checkouts share reports on the wrong files.
LINT_CACHE = $(CURDIR)/.cache/lint-$(firstword $(shell echo "$(CURDIR)" | cksum))

lint: $(WEB_MODULES) $(LINTER) ## Check style, types, dead code and generated files
	GOLANGCI_LINT_CACHE="$(LINT_CACHE)" $(PURE) $(LINTER) run
	$(TOOL) deadcode $$(go list ./... | grep -v -e '^rcd/e2e' -e '$(MACOS_ONLY)') >.cache/deadcode.txt
	@! grep . .cache/deadcode.txt
	$(FOR_MACOS) "$$($(TOOL) -n deadcode)" ./cmd/rcd >/dev/null
	go mod tidy -diff
	$(PURE) go run -C internal/protocol ./tsgen ../../.cache/protocol.gen.ts
	@diff -u web/src/protocol.gen.ts .cache/protocol.gen.ts || { echo "The TypeScript types are stale. Run: make generate"; exit 1; }
	cd web && npm run lint && npm run typecheck
	for script in internal/preview/pages/*.js; do \
		web/node_modules/.bin/tsc --noEmit --allowJs --strict --target esnext --lib esnext $$script || exit; done

cross: $(APP) ## Check that rcd builds for macOS; unoptimised, which is quicker
	$(FOR_MACOS) $(GO_BUILD) -gcflags='all=-N -l -dwarf=false' -o /dev/null ./cmd/rcd

generate: ## Write the TypeScript types from the Go ones
	$(PURE) go generate ./...

help: ## List these targets
	@sed -n 's/^\([a-z]*\):.* ## /\1|/p' $(MAKEFILE_LIST) | awk -F'|' '{ printf "%-12s %s\n", $$1, $$2 }'

# The tests have no network, so all that they need is fetched first.
test-setup: build $(AGENTS) $(SERVERS) system-programs go-programs

$(RACY): $(APP) $(CHROME) $(VSCODE)
	go build $(RACE) -buildvcs=false -o $@ ./cmd/rcd

system-programs:
	tools/install-programs

go-programs: build
	go mod download

$(APP): $(WEB_MODULES) web/build.js $(shell find web/src web/public)
	cd web && npm run build

$(VSCODE): $(WEB_MODULES) $(wildcard extensions/vscode/src/*)
	web/node_modules/.bin/esbuild extensions/vscode/src/extension.ts --bundle --platform=node --target=node20 --external:vscode --log-level=warning --outfile=$@

.cache/code-server/bin/code-server:
	micromamba create -y -q -p "$(CURDIR)/.cache/code-server" --override-channels -c conda-forge code-server=4.114.0

$(CHROME): $(WEB_MODULES) $(wildcard extensions/chrome/src/*)
	web/node_modules/.bin/esbuild extensions/chrome/src/worker.ts extensions/chrome/src/popup.ts --bundle --target=chrome120 --log-level=warning --outdir=$(@D)

$(TAILSCALE)/tailscaled: $(wildcard e2e/tailnet/*)
	$(PURE) go build -C e2e/tailnet -tags '$(TAILSCALE_OMITS:%=ts_omit_%)' -o "$(CURDIR)/$(@D)/" . tool
	touch $@

$(FORMER):
	rm -rf $@.source && mkdir -p $@.source
	git archive $(FORMER_COMMIT) | tar -x -C $@.source
	$(MAKE) -C $@.source build COMMIT=$(FORMER_COMMIT)
	mv $@.source/bin/rcd $@
	rm -rf $@.source

.cache/node/bin/node:
	e2e/agents/provide-node "$(CURDIR)/.cache/node"

.cache/gopls/bin/gopls:
	tools/provide "$(CURDIR)/.cache/gopls" 0.20.0 golang.org/x/tools/gopls

%/hapi-$(HAPI_VERSION)/node_modules:
	npm install --prefix "$(@D)" --ignore-scripts --no-audit --no-fund @twsxtd/hapi@$(HAPI_VERSION)

$(ACTIONLINT):
	tools/provide "$(CURDIR)/.cache/actionlint" 1.7.12 github.com/rhysd/actionlint/cmd/actionlint

$(LINTER):
	tools/provide "$(CURDIR)/.cache/linter" 2.12.2 github.com/golangci/golangci-lint/v2/cmd/golangci-lint

%/node_modules/.package-lock.json: %/package-lock.json
	cd $* && npm ci --ignore-scripts --no-audit --no-fund

include packaging/dist.mk
