# Packages and installation. The Makefile supplies build, VERSION, PURE, GO_BUILD and NFPM.

PREFIX ?= $(HOME)/.local
PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64

# What goes beside the program, laid out as it is under a prefix.
SHARE := dist/share
SHARED := man/man1/rcd.1.gz bash-completion/completions/rcd zsh/site-functions/_rcd \
	fish/vendor_completions.d/rcd.fish doc/rcd/LICENSE doc/rcd/THIRD-PARTY-NOTICES doc/rcd/README.md \
	rcd/rcd-relay.service

# The shell reads the prefix from the environment, so any character may be in it.
install uninstall: export ROOT = $(DESTDIR)$(patsubst ~/%,$(HOME)/%,$(PREFIX))

.PHONY: dist deb install uninstall share

dist: $(PLATFORMS:%=archive-%) $(patsubst linux-%,packages-%,$(filter linux-%,$(PLATFORMS))) ## Build archives, debs and rpms in dist/
	cd dist && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) rcd[-_]* >SHA256SUMS

deb: deb-$(shell go env GOHOSTARCH) ## Build only this architecture's deb

install: share ## Install under PREFIX (~/.local)
	mkdir -p "$$ROOT/bin"
	@# A rename never shows a running daemon half a program.
	install -m 755 bin/rcd "$$ROOT/bin/.rcd.new" && mv -f "$$ROOT/bin/.rcd.new" "$$ROOT/bin/rcd"
	@set -e; for file in $(SHARED); do \
		mkdir -p "$$ROOT/share/$${file%/*}"; install -m 644 $(SHARE)/$$file "$$ROOT/share/$$file"; done
	@echo "Installed $$ROOT/bin/rcd. If a daemon is running, switch to it with: rcd restart"
	@case ":$$PATH:" in *":$$ROOT/bin:"*) ;; *) echo "Add $$ROOT/bin to PATH." ;; esac

uninstall: ## Remove what make install put under PREFIX
	rm -f "$$ROOT/bin/rcd" $(SHARED:%="$$ROOT/share/%")

share: build
	rm -rf dist && mkdir -p $(addprefix $(SHARE)/,$(sort $(dir $(SHARED))))
	bin/rcd manual >$(SHARE)/man/man1/rcd.1 && gzip -9n $(SHARE)/man/man1/rcd.1
	bin/rcd completion bash >$(SHARE)/bash-completion/completions/rcd
	bin/rcd completion zsh >$(SHARE)/zsh/site-functions/_rcd
	bin/rcd completion fish >$(SHARE)/fish/vendor_completions.d/rcd.fish
	$(PURE) go run ./packaging/notices ./cmd/rcd web >$(SHARE)/doc/rcd/THIRD-PARTY-NOTICES
	cp LICENSE README.md $(SHARE)/doc/rcd/
	cp packaging/relay/rcd-relay.service $(SHARE)/rcd/
	chmod -R u=rwX,go=rX $(SHARE)

dist/%/bin/rcd: share
	GOOS=$(word 1,$(subst -, ,$*)) GOARCH=$(word 2,$(subst -, ,$*)) $(GO_BUILD) -o $@ ./cmd/rcd
.PRECIOUS: dist/%/bin/rcd

archive-%: dist/%/bin/rcd
	tar -czf dist/rcd-$(VERSION)-$*.tar.gz --owner=0 --group=0 --numeric-owner -C dist share -C $* bin

packages-%: deb-% rpm-% ;

deb-%: dist/linux-%/bin/rcd
	VERSION=$(VERSION) ARCH=$* $(NFPM) package --config packaging/nfpm.yaml --packager deb --target dist/

rpm-%: dist/linux-%/bin/rcd
	VERSION=$(VERSION) ARCH=$* $(NFPM) package --config packaging/nfpm.yaml --packager rpm --target dist/
