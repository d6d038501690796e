package confine

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rcd/internal/agent"
	"rcd/internal/agent/registry"
	"rcd/internal/base/disk"
	"rcd/internal/cell"
	"rcd/internal/session"
	"rcd/internal/state/keyfile"
	"rcd/internal/worktree"
)

// account makes a home folder. A file's text that begins with "->" is a symlink's target.
func account(t *testing.T, protocol string, files ...string) (habitat, string) {
	home := disk.RealPath(t.TempDir())
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		t.Setenv(name, "")
	}
	t.Setenv("HOME", home)
	for i := 0; i < len(files); i += 2 {
		path, text := filepath.Join(home, files[i]), files[i+1]
		if name, isVariable := strings.CutPrefix(files[i], "$"); isVariable {
			t.Setenv(name, strings.ReplaceAll(text, "~", home))
			continue
		}
		err := os.MkdirAll(filepath.Dir(path), 0o700)
		if target, isLink := strings.CutPrefix(text, "->"); isLink {
			err = errors.Join(err, os.Symlink(target, path))
		} else {
			err = errors.Join(err, os.WriteFile(path, []byte(text), 0o700))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	c := &Cells{Options: Options{Keys: &keyfile.Ring{Withheld: func(string) bool { return false }}}}
	r := &session.Record{Protocol: protocol, Dir: "/work", Tree: &worktree.Tree{Workspace: "/ours"}}
	return c.habitatOf(r), home
}

func shown(v *view, home string) (paths []string, texts string) {
	mounts, files := v.finish()
	for _, m := range mounts {
		if rest, inHome := strings.CutPrefix(m.Path, home); inHome && m.Kind != cell.Link {
			paths = append(paths, rest)
		}
	}
	for _, file := range files {
		texts += string(file.Content)
	}
	return paths, texts
}

func TestToolchainsAreShownAndWhatLiesAroundThemIsNot(t *testing.T) {
	h, home := account(t, registry.Demo,
		"$PATH", "~:~/.local/bin:~/go/bin:~/.cargo/bin:~/.nvm/versions/node/v22/bin:~/dotfiles/bin:~/state/bin:.",
		".local/bin/tool", "->../../npm/lib/node_modules/tool/cli", "npm/lib/node_modules/tool/cli", "",
		".local/bin/script", "->../../private/script", "private/script", "", "private/diary", "",
		".local/bin/folder", "->../../private", ".local/lib/python/x", "", ".local/share/keyrings/login", "",
		"go/bin/gopls", "", "go/src/other/main.go", "", "go/pkg/mod/x", "",
		".cargo/bin/cargo", "", ".cargo/credentials.toml", "secret", ".cargo/registry/x", "",
		".nvm/versions/node/v22/bin/node", "", "dotfiles/bin/x", "", "dotfiles/lib/x", "", "dotfiles/.git/HEAD", "",
		"state/bin/x", "", ".npm/_cacache/x", "", ".npm/_logs/x", "",
		".npmrc", "registry=https://user:secret@npm.corp:8443/\r\n//npm.corp/:_authToken=secret\r\nsave-exact=true\r\n")
	v := newView([]string{home + "/state"}, []string{home})
	h.showToolchains(v)
	h.showCaches(v)
	paths, texts := shown(v, home)
	want := []string{
		"/.cargo/bin", "/.cargo/registry", "/.local/bin", "/.local/lib", "/.npm/_cacache", "/.nvm", "/dotfiles/bin",
		"/go/bin", "/go/pkg/mod", "/npm/lib/node_modules", "/private/script",
	}
	if !slices.Equal(paths, want) || strings.Contains(texts, "secret") || !strings.Contains(texts, "save-exact") {
		t.Errorf("shown are %q, and the texts %q", paths, texts)
	}
	if !slices.Contains(h.mirrors(), "npm.corp:8443") {
		t.Errorf("the mirrors are %q", h.mirrors())
	}
}

func TestAProjectOnThePathShowsOnlyItsPrograms(t *testing.T) {
	h, home := account(t, registry.Demo, ".git/HEAD", "",
		"$PATH", "~/plain/bin:~/mono/part/bin:~/released/bin:~/venv/bin:~/opt/node/bin:~/opt/jdk/bin",
		"plain/bin/x", "", "plain/lib/source.rb", "", "plain/share/data", "",
		"mono/.git/HEAD", "", "mono/part/bin/x", "", "mono/part/lib/built.so", "",
		"released/bin/x", "", "released/lib/x", "", "released/release", "",
		"venv/.git", "", "venv/bin/x", "", "venv/pyvenv.cfg", "",
		"opt/node/bin/node", "", "opt/node/lib/node_modules/npm/x", "", "opt/jdk/bin/java", "", "opt/jdk/release", "")
	v := newView(nil, []string{home})
	h.showToolchains(v)
	paths, _ := shown(v, home)
	want := "[/mono/part/bin /opt/jdk /opt/node/bin /opt/node/lib /plain/bin /released/bin /venv/bin]"
	if fmt.Sprint(paths) != want {
		t.Errorf("shown are %q", paths)
	}
}

func TestAnAgentGetsItsSettingsAndNoOtherProjects(t *testing.T) {
	h, home := account(t, "claude", ".claude/projects/other/1.jsonl", "private", ".claude/history.jsonl", "private",
		".claude/settings.json", `{"hooks": [{"command": "sh ~/scripts/guard.sh ~/.ssh/id"}],
			"env": {"ANTHROPIC_BASE_URL": "http://localhost:4000/v1"}}`,
		".claude/skills/one", "->../../dotfiles/one", "dotfiles/one/SKILL.md", "",
		"scripts/guard.sh", "", ".ssh/id", "",
		".claude.json", `{"projects": {"/ours": {"mcpServers": {"kept": {}}, "history": "private"},
			"/theirs": {"mcpServers": "private"}}}`)
	v := newView(nil, []string{home})
	h.showAgent(v, agent.Project{Dir: "/work", Roots: []string{"/ours"}})
	paths, texts := shown(v, home)
	if fmt.Sprint(paths) != "[/.claude/skills /dotfiles/one /scripts/guard.sh]" || strings.Contains(texts, "private") ||
		!strings.Contains(texts, `"/work":{"mcpServers":{"kept"`) || fmt.Sprint(h.models()) != "[localhost:4000]" {
		t.Errorf("shown are %q, the texts %q, and the models %q", paths, texts, h.models())
	}
}

func TestWhichVariablesPass(t *testing.T) {
	h, _ := account(t, "codex", ".codex/config.toml", "env_key = 'MY_MODEL'\r\n# env_key = \"OLD_KEY\"\r\n")
	for want, entries := range map[bool]string{
		true: `PATH=x GOFLAGS=x GOPROXY=https://a npm_config_cache=x OPENAI_API_KEY=x MY_MODEL=x GIT_AUTHOR_NAME=x`,
		false: `OLD_KEY=x ANTHROPIC_API_KEY=x GOOGLE_APPLICATION_CREDENTIALS=x GOPROXY=https://a:b@c NODE_AUTH_TOKEN=x
			npm_config__auth=x DATABASE_URL=x SSH_AUTH_SOCK=x GIT_CONFIG_VALUE_0=x DBUS_SESSION_BUS_ADDRESS=x
			HTTPS_PROXY=http://theirs`,
	} {
		for entry := range strings.FieldsSeq(entries) {
			if got := slices.Contains(h.environ([]string{entry}), entry); got != want {
				t.Errorf("%s passes: %t", entry, got)
			}
		}
	}
}

func TestAFailedTrialNamesItsRemedy(t *testing.T) {
	for want, refusal := range map[string]string{
		"0.11 or later":    explain("bubblewrap 0.9.0", "Unknown option --overlay-src", true).Remedy,
		"AppArmor profile": explain("bubblewrap 0.11.0", "setting up uid map: Permission denied", true).Remedy,
		"user namespaces":  explain("bubblewrap 1.0", "No permissions to create new namespace", false).Remedy,
	} {
		if !strings.Contains(refusal, want) {
			t.Errorf("%q lacks %q", refusal, want)
		}
	}
}
