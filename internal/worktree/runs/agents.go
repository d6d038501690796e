package runs

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"rcd/internal/base/disk"
	"rcd/internal/base/pattern"
	"rcd/internal/worktree"
	"rcd/internal/worktree/copies"
)

// A skill, a command or a sub-agent can run something unasked through some keys of its front matter, which YAML lets
// it spell with escapes, or through a command in its text.
var (
	frontMatter = pattern.Lazy(`(?s)^\W*?---.*?\n---`)
	activeKey   = pattern.Lazy(`(?i)hooks|allowed.?tools|mcp.?servers|permission|\\[xu]`)
	inlineShell = pattern.Lazy("!`|```!|!\\{")
)

// addAgents shows agents' project files, and the scripts that those name.
func (s *survey) addAgents(ctx context.Context, layout worktree.Layout) error {
	paths, err := copies.ProjectFiles(s.top, layout)
	if err != nil {
		return err
	}
	// Settings come first, so that a crowd of other files cannot push them out of sight.
	isSettings := func(path string) bool { return slices.Contains(layout.Settings, path) }
	others := slices.DeleteFunc(slices.Clone(paths), isSettings)
	settings := slices.DeleteFunc(paths, func(path string) bool { return !isSettings(path) })
	for _, path := range slices.Concat(settings, others) {
		whole := filepath.Join(s.top, path)
		if text, readable := read(whole); !readable || mayRun(path, text) {
			s.addFile(kindAgent, whole)
		}
	}
	if err := s.addMainCheckout(ctx, layout); err != nil {
		return err
	}
	return s.addCommitted(ctx, kindAgent, slices.Concat(layout.Places, others), mayRun)
}

// addMainCheckout shows the settings that an agent in a linked worktree may read from the main one.
func (s *survey) addMainCheckout(ctx context.Context, layout worktree.Layout) error {
	_, repository, err := Homes(ctx, s.top)
	main, linked := strings.CutSuffix(repository, "/.git")
	if err != nil || !linked || main == s.top {
		return err
	}
	for _, name := range layout.Settings {
		if path := filepath.Join(main, name); disk.Exists(path) {
			s.addFile(kindAgent, path)
		}
	}
	return nil
}

// mayRun is false only for a file that is known to hold nothing but words for the model, or names to ignore.
func mayRun(path, text string) bool {
	if filepath.Ext(path) == ".md" {
		return activeKey().MatchString(frontMatter().FindString(text)) || inlineShell().MatchString(text)
	}
	name := filepath.Base(path)
	return !strings.HasPrefix(name, ".") || !strings.HasSuffix(name, "ignore")
}
