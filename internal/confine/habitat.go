package confine

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"rcd/internal/agent"
	"rcd/internal/base/pattern"
	"rcd/internal/cell"
	"rcd/internal/protocol"
	"rcd/internal/session"
)

// A habitat is what one session's agent and tools have outside a sandbox.
type habitat struct {
	agent.Habitat
	env  []string
	home string
	// listed holds the variables that config.toml adds.
	listed []string
	// settings returns the text of the agent's settings, less its comments.
	settings func() string
	// keyVariables returns the names that those give for a model's key.
	keyVariables func() []string
}

var (
	comment = pattern.Lazy(`(?m)^\s*(#|//).*$`)
	// These match in JSON, in TOML and in NAME=value lines.
	modelAddress = pattern.Lazy(`(?i)base_?url"?\s*[:=]\s*["']?(https?://[^\s"']+)`)
	keyVariable  = pattern.Lazy(`(?i)(?:env_?key"?\s*[:=]\s*["']|"apiKey"\s*:\s*"(?:\{env:|\$\{?))(\w+)`)
	namedScript  = pattern.Lazy(`(?:~|\$HOME|\$\{HOME\})?/[\w@+./-]+\.(?:sh|bash|py|js|mjs|cjs|ts|rb)\b`)

	// plainVariable matches those that say how programs behave and where toolchains are.
	plainVariable = pattern.Lazy(`(?i)^(PATH|HOME|USER|LOGNAME|SHELL|LANG|LANGUAGE|TZ|TERM|COLORTERM|NO_COLOR|CI|PWD|` +
		`PORT|XDG_(CACHE|CONFIG|DATA|STATE)_HOME|VIRTUAL_ENV|JAVA_HOME|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE|` +
		`CC|CXX|(C|CXX|CPP|LD)FLAGS|PKG_CONFIG_PATH|LD_LIBRARY_PATH|GCM_INTERACTIVE|GO[A-Z0-9]+|RUST\w*|PYTHON\w*|` +
		`(LC|GIT|CGO|CARGO|NODE|NPM_CONFIG|NVM|FNM|PNPM|YARN|COREPACK|BUN|DENO|VOLTA|PIP|UV|PYENV|CONDA|ASDF|MISE|` +
		`RBENV|GEM|NIX)_\w+)$`)
	// secretName also has the variables that can carry git's settings, and so a header with a token.
	secretName = pattern.Lazy(`(?i)KEY|TOKEN|SECRET|PASS|AUTH($|[^O])|CREDENTIAL|_PROXY|` +
		`^GIT_CONFIG_(PARAMETERS|COUNT|VALUE|GLOBAL|SYSTEM)`)
	hasLogin = pattern.Lazy(`://[^/\s]*@`)
)

func (c *Cells) habitatOf(r *session.Record) habitat {
	h := habitat{env: c.Keys.WithKeys(), listed: c.Config.Env}
	h.home = h.variable("HOME")
	if resident, ok := r.Driver().(agent.Resident); ok {
		h.Habitat = resident.Habitat(h.env)
	}
	files, project := h.Settings, agent.Project{Dir: r.Dir, Roots: r.Tree.Roots()}
	h.settings = sync.OnceValue(func() (all string) {
		for _, path := range files {
			all += string(h.trimmed(path, project)) + "\n"
		}
		return comment().ReplaceAllString(all, "")
	})
	h.keyVariables = sync.OnceValue(func() []string { return captures(keyVariable(), h.settings()) })
	return h
}

func (h habitat) variable(name string) string { return agent.Variable(h.env, name) }

// trimmed is nil for a file that is missing.
func (h habitat) trimmed(path string, project agent.Project) []byte {
	content, found := readSmall(path)
	if found && h.Trim != nil {
		return h.Trim(path, content, project)
	}
	return content
}

// checkSettings refuses a file that is too large to copy. Without it the agent would lack its deny rules and hooks, and
// shown whole it could have other projects' secrets.
func (h habitat) checkSettings() error {
	for _, path := range h.Settings {
		if info, err := os.Stat(path); err == nil && info.Size() > maxCopy {
			const format = "%s is over %d MiB, which is more than a sandbox takes of an agent's settings"
			return protocol.Errorf(protocol.CodeTooLarge, format, path, maxCopy>>20).
				Fix("on the machine, make it smaller").Offer(protocol.StepAtMachine)
		}
	}
	return nil
}

func (h habitat) showAgent(v *view, project agent.Project) {
	for _, path := range h.Settings {
		if content := h.trimmed(path, project); content != nil {
			v.write(path, content)
		}
	}
	for _, path := range h.Files {
		v.copy(path)
	}
	// A hook whose script is missing guards nothing, and most agents go on without a word.
	for _, named := range namedScript().FindAllString(h.settings(), -1) {
		path := named
		if !filepath.IsAbs(named) {
			path = filepath.Join(h.home, named[strings.IndexByte(named, '/'):])
		}
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			v.showProgram(path)
		}
	}
}

// models returns the addresses that the agent's variables and the user's settings for it give for a model.
func (h habitat) models() []string {
	text := h.settings()
	for _, entry := range h.env {
		if name, _, _ := strings.Cut(entry, "="); matches(h.Variables, name) {
			text += entry + "\n"
		}
	}
	return hostsOf(captures(modelAddress(), text))
}

func captures(p *regexp.Regexp, text string) (found []string) {
	for _, match := range p.FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func hostsOf(links []string) (hosts []string) {
	for _, text := range links {
		if link, err := url.Parse(text); err == nil && !strings.Contains(link.Host, "*") {
			hosts = append(hosts, link.Host)
		}
	}
	slices.Sort(hosts)
	return hosts
}

func matches(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(p string) bool {
		prefix, open := strings.CutSuffix(p, "*")
		return name == p || open && strings.HasPrefix(name, prefix)
	})
}

// passes reports whether a variable may enter the sandbox. What is not known to be harmless may be a secret.
func (h habitat) passes(name, value string) bool {
	switch {
	case strings.HasPrefix(name, "RCD_"): // rcd's own secrets never get this far
		return true
	case matches(h.Variables, name), matches(h.listed, name):
		return true
	case plainVariable().MatchString(name) && !secretName().MatchString(name):
		return !hasLogin().MatchString(value)
	}
	return slices.Contains(h.keyVariables(), name)
}

// environ returns what a program in the sandbox gets of an environment.
func (h habitat) environ(env []string) []string {
	allowed := slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return !h.passes(name, value)
	})
	proxy := fmt.Sprintf("http://127.0.0.1:%d", cell.GatewayPort)
	const direct = "localhost,127.0.0.1,::1,0.0.0.0"
	return slices.Concat(h.Set, allowed, []string{
		"HTTP_PROXY=" + proxy, "HTTPS_PROXY=" + proxy, "http_proxy=" + proxy, "https_proxy=" + proxy,
		"NO_PROXY=" + direct, "no_proxy=" + direct, "NODE_USE_ENV_PROXY=1", "TMPDIR=/tmp",
	})
}
