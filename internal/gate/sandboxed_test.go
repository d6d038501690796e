package gate

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rcd/internal/agent"
	"rcd/internal/session"
	"rcd/internal/state/home"
)

func sandboxIn(t *testing.T, paths home.Paths, dir string) (*agent.Sandbox, error) {
	t.Helper()
	for _, folder := range []string{paths.Config, dir} {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	r := &session.Record{Dir: dir}
	r.Sandboxed = true
	return SandboxOf(r, paths, agent.Launch{Attachments: paths.Attachments() + "/id", Secrets: paths.Secrets("")})
}

func TestASessionThatHoldsRcdsFoldersDoesNotReopenThem(t *testing.T) {
	user, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	paths := home.Paths{Config: user + "/config", State: user + "/state"}
	if _, err := sandboxIn(t, paths, user); err != nil {
		t.Fatal(err)
	}
	linked := user + "/dotfiles-keys"
	if err := os.WriteFile(linked, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(linked, paths.KeyFile()); err != nil {
		t.Fatal(err)
	}
	box, err := sandboxIn(t, paths, user)
	if err != nil {
		t.Fatal(err)
	}
	for name, lists := range map[string][2][]string{
		"Needed":  {box.Needed, {paths.Attachments() + "/id"}},
		"Sealed":  {box.Sealed, {paths.Config, paths.State}},
		"Secrets": {box.Secrets, {linked}},
		"Parts":   {box.Parts, {paths.State + "/backups", paths.Checkpoints(), paths.Runs(), paths.Terminals()}},
	} {
		if !slices.Equal(lists[0], lists[1]) {
			t.Errorf("%s = %q, want %q", name, lists[0], lists[1])
		}
	}
}

func TestAFolderThatASandboxWouldTakeForAPatternIsRefused(t *testing.T) {
	state := t.TempDir() + "/rcd[1]"
	_, err := sandboxIn(t, home.Paths{Config: state, State: state}, t.TempDir())
	if err == nil || !strings.Contains(err.Error(), "cannot hide") {
		t.Errorf("err = %v, want a refusal", err)
	}
}
