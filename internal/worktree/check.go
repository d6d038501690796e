package worktree

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"
	"unicode"

	"rcd/internal/base/plain"
	"rcd/internal/worktree/copies"
	"rcd/internal/worktree/landing"
	"rcd/internal/worktree/review"
	"rcd/internal/worktree/store"
)

const (
	// maxCheck keeps the command short enough for a person to read before agreeing to it.
	maxCheck = 4 << 10
	// maxCheckRetries bounds the turns that a file in a repository can have a person pay for.
	maxCheckRetries = 10
)

func (s Settings) vetCheck() error {
	unseen := func(c rune) bool { return unicode.In(c, unicode.Cc, unicode.Bidi_Control) && c != '\n' && c != '\t' }
	switch {
	case len(s.Check) > maxCheck:
		return fmt.Errorf("check has over %d bytes; put it in a script", maxCheck)
	case strings.ContainsFunc(s.Check, unseen):
		return fmt.Errorf("check has a control character")
	case s.CheckRetries < 0 || s.CheckRetries > maxCheckRetries:
		return fmt.Errorf("check_retries must be from 0 to %d", maxCheckRetries)
	}
	return nil
}

// CleanCheck returns a command that a person has typed as a .rcd.toml would give it, or says why it can be no check.
func CleanCheck(typed string) (string, error) {
	s := Settings{Check: cleanCommand(typed)}
	return s.Check, s.vetCheck()
}

// CheckSettings reads a workspace's file for its check, which sessions in the workspace itself have too. A broken file
// is an error only if it may hold a check.
func CheckSettings(workspace string) (Settings, error) {
	settings, err := Tree{Workspace: workspace}.Settings()
	path := filepath.Join(workspace, settingsFile)
	if err == nil || copies.CheckTyped(path) != nil {
		return settings, nil
	}
	text, readErr := plain.ReadFile(path)
	if readErr == nil && !mayHoldCheck(text) {
		return settings, nil
	}
	return settings, err
}

func mayHoldCheck(text []byte) bool { return strings.Contains(strings.ToLower(string(text)), "check") }

// Fingerprint names the state of the files that git does not ignore. A commit does not change it.
func (t Tree) Fingerprint(ctx context.Context) (string, error) {
	s, now, err := store.OpenSnapshot(ctx, t.site())
	if err != nil {
		return "", err
	}
	defer s.Close()
	if len(now.Unrecorded) == 0 {
		return now.Tree, nil
	}
	sum := sha256.New()
	for _, file := range now.Unrecorded {
		fmt.Fprintf(sum, "%q %d\n", file.Path, store.Sight(t.site(), file.Path).Stamp)
	}
	return fmt.Sprintf("%s+%.12x", now.Tree, sum.Sum(nil)), nil
}

// FirstFingerprint is that of the files before the session's first turn.
func (t Tree) FirstFingerprint(ctx context.Context) (string, error) {
	v, err := review.OpenSurvey(ctx, t.site())
	if err != nil {
		return "", err
	}
	defer v.Store.Close()
	if kept := v.Store.Checkpoints; len(kept) > 0 && kept[0].Number == 1 {
		return kept[0].Tree, nil
	}
	return v.From, nil // turns at the desk have no checkpoints
}

// A Trial is a merge that has been worked out, and has not landed. Its Tree compares with a Fingerprint.
type Trial = landing.Trial

// CheckOutTrial makes a checkout of a merge beside the worktree, and returns it. DropTrial deletes it.
func (t Tree) CheckOutTrial(ctx context.Context, trial Trial) (Tree, error) {
	made, err := landing.CheckOutTrial(ctx, t.site(), trial)
	return Tree(made), err
}

// TrialPath is where CheckOutTrial puts it.
func (t Tree) TrialPath() string { return t.site().TrialPath() }

// DropTrial is safe to call when there is none.
func (t Tree) DropTrial() error {
	if t.InPlace {
		return nil
	}
	return landing.DropTrial(t.site())
}
