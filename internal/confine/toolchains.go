package confine

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rcd/internal/base/disk"
	"rcd/internal/base/pattern"
)

// maxLinkedPrograms bounds the symlinks that are followed out of one folder on PATH, since each may take a mount.
const maxLinkedPrograms = 300

// managers are the folders below HOME in which a version manager keeps its toolchains, and nothing private.
var managers = []string{
	".nvm", ".fnm", ".volta", ".pyenv", ".rbenv", ".asdf", ".sdkman", ".nodenv", ".goenv",
	".local/share/mise", ".local/share/fnm", ".local/share/uv/python", ".local/share/uv/tools", ".local/share/pipx",
}

// installedFiles match what an installer leaves beside a bin, and a project's sources do not have.
var installedFiles = []string{
	"lib*/*.so", "lib*/*.so.*", "lib/*/*.so", "lib*/pkgconfig", "lib/*.jar", "lib/node_modules", "lib/python[23]*",
	"lib/rustlib", "lib/ruby/gems", "lib/perl5", "lib/erlang", "lib/elixir/ebin", "lib/ghc-*", "lib/gcc", "lib/clang",
	"share/man/man1", "share/cmake-*",
}

// windowsDrive matches the folders of Windows that WSL adds to PATH. Their programs would run outside Linux.
var windowsDrive = pattern.Lazy(`^/mnt/[a-z]/`)

// registries are the usual homes of packages.
var registries = []string{
	"registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com", "proxy.golang.org", "sum.golang.org",
	"pypi.org", "files.pythonhosted.org", "crates.io", "index.crates.io", "static.crates.io",
	"rubygems.org", "index.rubygems.org", "repo.maven.apache.org", "repo1.maven.org", "repo.packagist.org",
}

func (h habitat) folder(variable string, usual ...string) string {
	return cmp.Or(h.variable(variable), filepath.Join(usual...))
}

func (h habitat) cargoHome() string { return h.folder("CARGO_HOME", h.home, ".cargo") }

func (h habitat) showToolchains(v *view) {
	for _, folder := range filepath.SplitList(h.variable("PATH")) {
		if !windowsDrive().MatchString(folder) && v.showPrograms(folder) {
			v.showInstallation(disk.RealPath(folder))
		}
	}
	v.show(h.folder("RUSTUP_HOME", h.home, ".rustup"))
	v.show(h.variable("GOROOT"))
	v.show(h.variable("JAVA_HOME"))
	for _, name := range []string{".tool-versions", ".config/mise/config.toml"} {
		h.copyWithoutSecrets(v, filepath.Join(h.home, name))
	}
	for _, name := range []string{
		"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT",
		"CARGO_HTTP_CAINFO", "GIT_SSL_CAINFO",
	} {
		v.show(h.variable(name))
	}
}

// showPrograms shows a folder, and the programs that its symlinks lead to. It reports whether the cell sees the folder.
func (v *view) showPrograms(folder string) bool {
	if !filepath.IsAbs(folder) || !v.show(folder) {
		return false
	}
	if real := disk.RealPath(folder); inSystem(real) && !strings.HasPrefix(real, "/usr/local/") {
		return true
	}
	entries, _ := os.ReadDir(folder)
	entries = slices.DeleteFunc(entries, func(entry os.DirEntry) bool { return entry.Type() != os.ModeSymlink })
	v.unfollowed += max(0, len(entries)-maxLinkedPrograms)
	for _, entry := range entries[:min(len(entries), maxLinkedPrograms)] {
		path := filepath.Join(folder, entry.Name())
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			v.showProgram(path)
		}
	}
	return true
}

// showProgram shows a program's file, with the installation that it is part of.
func (v *view) showProgram(path string) {
	if info, err := os.Stat(path); err != nil || info.IsDir() || !v.show(path) {
		return
	}
	v.showInstallation(filepath.Dir(disk.RealPath(path)))
}

// showInstallation shows what the programs in a folder need around them. A folder that only happens to hold a bin, such
// as one of dotfiles, is no installation.
func (v *view) showInstallation(folder string) {
	home, prefix := v.private[0], filepath.Dir(folder)
	has := func(name string) bool { return disk.Exists(filepath.Join(prefix, name)) }
	manager := slices.IndexFunc(managers, func(name string) bool { return holds(filepath.Join(home, name), folder) })
	switch before, _, inPackage := strings.Cut(folder+"/", "/node_modules/"); {
	case inSystem(folder):
	case manager >= 0:
		v.show(filepath.Join(home, managers[manager]))
	case inPackage:
		v.show(before + "/node_modules")
	case filepath.Base(folder) != "bin" && filepath.Base(folder) != "shims":
	case has("pyvenv.cfg") && !has(".git"), has("pkg/tool") && has("bin/go"), has("conda-meta"), has("Cellar"),
		has("release") && has("bin/java"):
		v.show(prefix)
	case has("versions") && has("shims"):
		v.show(prefix)
	case prefix == filepath.Join(home, ".local"):
		v.show(filepath.Join(prefix, "lib"))
	case prefix != home && !has(".git") && isInstallation(prefix, home):
		for _, name := range []string{"lib", "lib64", "libexec", "include", "share"} {
			v.show(filepath.Join(prefix, name))
		}
	}
}

// isInstallation tells a prefix that programs were installed into from a project, which may have a bin and a lib too.
// The home folder is where projects are, so there a prefix has to show both signs.
func isInstallation(prefix, home string) bool {
	marked := slices.ContainsFunc(installedFiles, func(name string) bool {
		found, _ := fs.Glob(os.DirFS(prefix), name) // the patterns are well formed
		return len(found) > 0
	})
	if holds(home, prefix) {
		return marked && !inCheckout(prefix, home)
	}
	return marked || !inCheckout(prefix, home)
}

// inCheckout does not count a repository of dotfiles that is the home folder itself.
func inCheckout(folder, home string) bool {
	for ; folder != home && folder != "/"; folder = filepath.Dir(folder) {
		if disk.Exists(filepath.Join(folder, ".git")) {
			return true
		}
	}
	return false
}

// showCaches lays the session's own layer over each, so that it reads the host's packages and changes none.
func (h habitat) showCaches(v *view) {
	cache := h.folder("XDG_CACHE_HOME", h.home, ".cache")
	goSetting := func(name string) string {
		settings, _ := readSmall(h.goSettings())
		_, after, _ := strings.Cut("\n"+string(settings), "\n"+name+"=")
		value, _, _ := strings.Cut(after, "\n")
		return cmp.Or(h.variable(name), strings.TrimSpace(value))
	}
	goPath, _, _ := strings.Cut(cmp.Or(goSetting("GOPATH"), filepath.Join(h.home, "go")), ":")
	npm := cmp.Or(h.variable("npm_config_cache"), h.folder("NPM_CONFIG_CACHE", h.home, ".npm"))
	for _, folder := range []string{
		cmp.Or(goSetting("GOCACHE"), filepath.Join(cache, "go-build")),
		cmp.Or(goSetting("GOMODCACHE"), filepath.Join(goPath, "pkg", "mod")), filepath.Join(goPath, "pkg", "sumdb"),
		filepath.Join(npm, "_cacache"), filepath.Join(cache, "yarn"), filepath.Join(cache, "node", "corepack"),
		filepath.Join(cache, "node-gyp"), filepath.Join(cache, "ms-playwright"),
		filepath.Join(h.folder("XDG_DATA_HOME", h.home, ".local", "share"), "pnpm"),
		filepath.Join(h.cargoHome(), "registry"), filepath.Join(h.cargoHome(), "git"),
		h.folder("PIP_CACHE_DIR", cache, "pip"), h.folder("UV_CACHE_DIR", cache, "uv"),
		filepath.Join(h.home, ".m2", "repository"), filepath.Join(h.home, ".gradle", "caches"),
	} {
		v.showWritable(folder)
	}
	for _, path := range h.packageSettings() {
		h.copyWithoutSecrets(v, path)
	}
}

func (h habitat) goSettings() string {
	return h.folder("GOENV", h.folder("XDG_CONFIG_HOME", h.home, ".config"), "go", "env")
}

// packageSettings lists the user's own files that may name a mirror of a registry.
func (h habitat) packageSettings() []string {
	settings := h.folder("XDG_CONFIG_HOME", h.home, ".config")
	return []string{
		h.goSettings(), filepath.Join(h.home, ".npmrc"), filepath.Join(h.cargoHome(), "config.toml"),
		h.folder("PIP_CONFIG_FILE", settings, "pip", "pip.conf"), filepath.Join(h.home, ".pip", "pip.conf"),
		filepath.Join(settings, "uv", "uv.toml"), "/etc/pip.conf",
	}
}

var (
	// secretLine also matches a line that names a proxy, since the sandbox has its own.
	secretLine = pattern.Lazy(`(?im)^[^=\n]*(auth|token|passw|secret|key|credential|\bproxy)[^=\n]*=.*$`)
	mirrorLine = pattern.Lazy(`(?im)^[^=\n#;]*(registry|index|goproxy)[^=\n]*=.*$`)
	webAddress = pattern.Lazy(`(https?://[^\s"',|]+)`)
)

func withoutSecrets(content []byte) []byte {
	return hasLogin().ReplaceAll(secretLine().ReplaceAll(content, nil), []byte("://"))
}

func (habitat) copyWithoutSecrets(v *view, path string) {
	if content, found := readSmall(path); found {
		v.write(path, withoutSecrets(content))
	}
}

// mirrors returns the hosts that the user's own settings name in place of the registries.
func (h habitat) mirrors() []string {
	var text strings.Builder
	for _, path := range h.packageSettings() {
		content, _ := readSmall(path)
		text.Write(append(withoutSecrets(content), '\n'))
	}
	for _, entry := range h.env {
		if name, _, _ := strings.Cut(entry, "="); plainVariable().MatchString(name) {
			text.WriteString(entry + "\n")
		}
	}
	lines := mirrorLine().FindAllString(text.String(), -1)
	return hostsOf(captures(webAddress(), strings.Join(lines, "\n")))
}
