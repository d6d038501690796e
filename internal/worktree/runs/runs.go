// Package runs finds what a repository would make git, rcd or an agent run unasked. Looking runs none of it.
package runs

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"rcd/internal/base/disk"
	"rcd/internal/base/plain"
	"rcd/internal/protocol"
	"rcd/internal/worktree"
	"rcd/internal/worktree/git"
)

// What is shown is bounded. The token also covers what is past these bounds.
const (
	maxShown     = 300
	maxText      = 16 << 10
	maxTextInAll = 256 << 10
	maxName      = 512
)

// maxRead is the size of the largest file that counts by its content. A larger one counts by its size and time.
const maxRead = 16 << 20

// The kinds, in the order in which they are shown.
const (
	kindSetup    = "Setup, before each session"
	kindTeardown = "Teardown, when a session is removed"
	kindCheck    = "Check, after each turn and before a merge, on code that the agent wrote"
	kindHook     = "Git hook"
	kindSetting  = "Git setting that may run a program"
	kindAgent    = "Loaded by an agent"
	kindTool     = "Used by a language server"
)

// Others is what the parts of rcd that know nothing of git would take from a repository.
type Others struct {
	// Agents holds the project files of every agent.
	Agents worktree.Layout
	// Tools holds the paths, from the top of the checkout, of what language servers would run.
	Tools []string
}

type survey struct {
	top   string
	trust protocol.Trust
	// room is how much more text may be shown.
	room   int
	digest hash.Hash
}

// Survey looks at the checkout whose top is dir. The result has no Runs if there is nothing to ask about.
func Survey(ctx context.Context, dir string, others Others) (protocol.Trust, error) {
	s := &survey{top: dir, room: maxTextInAll, digest: sha256.New()}
	fmt.Fprintf(s.digest, "%q\n", dir)
	settings, err := worktree.Tree{Workspace: dir}.Settings()
	if err != nil {
		return protocol.Trust{}, err
	}
	if settings.Setup != "" {
		s.add(kindSetup, ".rcd.toml", settings.Setup)
	}
	if settings.Teardown != "" {
		s.add(kindTeardown, ".rcd.toml", settings.Teardown)
	}
	if settings.Check != "" {
		s.add(kindCheck, ".rcd.toml", settings.Check)
	}
	if err := s.addGit(ctx, dir, 0); err != nil {
		return protocol.Trust{}, err
	}
	if err := s.addAgents(ctx, others.Agents); err != nil {
		return protocol.Trust{}, err
	}
	for _, tool := range others.Tools {
		path := filepath.Join(dir, tool)
		content, _ := read(path)
		s.addUnshown(kindTool, s.name(path), content, "")
	}
	s.trust.Token = hex.EncodeToString(s.digest.Sum(nil))
	return s.trust, nil
}

// AgreedCheck returns what a person who trusts a repository has answered about its check, if it showed one.
func AgreedCheck(trust protocol.Trust) (none protocol.CheckAnswer) {
	for _, run := range trust.Runs {
		if run.Kind == kindCheck {
			return protocol.CheckAnswer{Command: run.Text, Allowed: true}
		}
	}
	return none
}

// offline runs git such that a partial clone cannot fetch, which would run the programs that its settings name.
func offline(dir string) git.Command { return git.In(dir).With("GIT_ALLOW_PROTOCOL=none") }

// add shows as much of a text as there is room for.
func (s *survey) add(kind, name, text string) {
	if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		s.addUnshown(kind, name, text, "It is not text.")
		return
	}
	run := protocol.Runnable{Kind: kind, Name: name, Text: plain.Head(text, min(maxText, s.room))}
	s.room -= len(run.Text)
	if len(run.Text) < len(text) {
		run.Omitted = fmt.Sprintf("%d of its %d bytes are not shown.", len(text)-len(run.Text), len(text))
	}
	s.record(run, text)
}

func (s *survey) addUnshown(kind, name, content, why string) {
	s.record(protocol.Runnable{Kind: kind, Name: name, Omitted: why}, content)
}

func (s *survey) record(run protocol.Runnable, content string) {
	fmt.Fprintf(s.digest, "%q %q %d\n%s", run.Kind, run.Name, len(content), content)
	if len(s.trust.Runs) == maxShown {
		s.trust.More++
		return
	}
	run.Name = plain.Head(run.Name, maxName)
	s.trust.Runs = append(s.trust.Runs, run)
}

// addFile shows a file, unless its text may be a secret: a repository can link to any file of the user's.
func (s *survey) addFile(kind, path string) {
	content, whole := read(path)
	switch real := disk.RealPath(path); {
	case !disk.Within(real, s.top):
		s.addUnshown(kind, s.name(path), real+"\n"+content, "It is at "+real+", outside the repository.")
	case !whole:
		s.addUnshown(kind, s.name(path), content, "It is a folder, is very large, or cannot be read.")
	case strings.HasPrefix(filepath.Base(real), ".env"):
		s.addUnshown(kind, s.name(path), content, "It may hold secrets, so it is not shown.")
	default:
		s.add(kind, s.name(path), content)
	}
}

func (s *survey) name(path string) string { return strings.TrimPrefix(path, s.top+"/") }

// read returns a file's content, or else something that changes when the file does.
func read(path string) (content string, whole bool) {
	info, err := os.Stat(path)
	if err != nil {
		return err.Error(), false
	}
	stamp := fmt.Sprint(info.Mode(), info.Size(), info.ModTime().UnixNano())
	if !info.Mode().IsRegular() || info.Size() > maxRead {
		return stamp, false
	}
	file, err := os.Open(path)
	if err != nil {
		return stamp, false
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxRead))
	return string(data), err == nil
}
