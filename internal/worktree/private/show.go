package private

import (
	"context"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"rcd/internal/base/pattern"
	"rcd/internal/worktree/git"
	"rcd/internal/worktree/site"
)

// These files lie in the layer's Shown folder.
const (
	shownSettings   = "git-config"
	shownAlternates = "alternates"
)

// Needs is what git needs in a sandbox.
type Needs struct {
	// Live lists the parts of the real repository that the session reads, and that change while it runs.
	Live []string
	// Hooks lists the folders that core.hooksPath names, and Patterns their files of ignore patterns and attributes.
	Hooks, Patterns []string
	// UserSettings is the text of the sandbox's ~/.gitconfig, and OwnSettings that of the repository's settings there.
	UserSettings, OwnSettings string
}

// harmless matches the settings that shape commits and merges. The others may hold a password, or lead to a key.
var harmless = pattern.Lazy(`^((user|author|committer)\.(name|email)|init\.defaultbranch|index\.sparse|` +
	`core\.(autocrlf|eol|safecrlf|filemode|ignorecase|symlinks|hookspath|excludesfile|attributesfile|whitespace|` +
	`commentchar|sparsecheckout|sparsecheckoutcone)|commit\.cleanup|` +
	`(remote|submodule)\..+\.(url|fetch|active|update)|(pull|merge|rebase|diff|filter|rerere|i18n)\..+|` +
	`branch\..+\.(remote|merge))$`)

// Show writes the files through which a private repository finds the real one, and says what else it needs.
// t.Path is where the worktree is now, which may be in the trash.
func Show(ctx context.Context, t site.Site) (needs Needs, _ error) {
	l, _ := t.Layer()
	settings, err := t.ReadSettings(ctx)
	if err != nil {
		return needs, err
	}
	common := t.CommonDir()
	objects, keys := common+"/objects", common+"/git-crypt"
	needs.Live = append(t.Borrowed(), objects, keys, filepath.Join(common, "lfs", "objects"), t.CopiesPath(""))
	for _, module := range site.SubmoduleGitDirs(common) { // enough to clone from
		for _, name := range []string{"HEAD", "objects", "refs", "packed-refs"} {
			needs.Live = append(needs.Live, filepath.Join(module, name))
		}
	}
	needs.Patterns = site.PatternFiles(settings)
	texts := map[string]string{}
	for _, s := range settings {
		if !harmless().MatchString(s.Key) {
			continue
		}
		s.Value = withoutLogin(s.Value)
		texts[s.Scope] += s.Text()
		if folder := strings.Replace(s.Value, "~/", os.Getenv("HOME")+"/", 1); s.Key == "core.hookspath" {
			needs.Hooks = append(needs.Hooks, folder)
		}
	}
	needs.UserSettings = texts["global"]
	needs.OwnSettings = texts["local"] + texts["worktree"] +
		git.Setting{Key: "include.path", Value: t.CopiesPath(site.GitConfigFile)}.Text()
	if err := errors.Join(os.MkdirAll(l.Shown(), 0o700), os.MkdirAll(t.CopiesPath(""), 0o700)); err != nil {
		return needs, err
	}
	return needs, errors.Join(
		keep(filepath.Join(l.Shown(), shownSettings), needs.OwnSettings),
		keep(filepath.Join(l.Shown(), shownAlternates), git.Quote(objects)+"\n"),
		keep(l.Link(), "gitdir: "+l.Git()+"\n"),
		keepLink(filepath.Join(l.Shown(), "git-crypt"), keys),
		os.MkdirAll(l.Git(), 0o700),
	)
}

func withoutLogin(value string) string {
	if link, err := url.Parse(value); err == nil && link.User != nil && strings.HasPrefix(link.Scheme, "http") {
		link.User = nil
		return link.String()
	}
	return value
}

// keep writes in place, since a running sandbox would lose a mount whose file is replaced.
func keep(path, text string) error {
	if old, err := os.ReadFile(path); err == nil && string(old) == text {
		return nil
	}
	return os.WriteFile(path, []byte(text), 0o600)
}

func keepLink(path, target string) error {
	if old, _ := os.Readlink(path); old == target {
		return nil
	}
	return errors.Join(os.RemoveAll(path), os.Symlink(target, path))
}
