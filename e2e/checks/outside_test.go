package checks

import (
	"strings"
	"sync"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/internal/protocol"
)

func TestAnEditOutsideRcdIsNeitherShownNorMergedAsPassed(t *testing.T) {
	p := started(t, `check = "judge"`)
	s := p.settle(p.write("answer", "good"))
	harness.Contains(t, p.Run("ls"), "check passed")
	expect.Equal(t, "stale before the edit", strings.Contains(p.Run("ls"), "stale"), false)
	p.PutFiles(s.Dir, "answer", "good, and edited")
	wantExit(t, p.Try("wait", s.ID, "--for", "settled"), 7, "stale: the files have changed")

	// A screen that is open asks nothing, and hears of it all the same.
	p.Run("check", s.ID)
	edit := sync.OnceFunc(func() { p.PutFiles(s.Dir, "new/file", "text") })
	p.AwaitSession(s.ID, "a stale result", func(s protocol.Session) bool {
		if !s.Check.Stale {
			p.Run("ls") // which returns once the files have been compared, so that only the watch is left to notice
			edit()
		}
		return s.Check.Stale
	})

	p.Run("check", s.ID)
	p.Kill()
	p.Shell(s.Dir, "echo bad >answer; git add answer; git commit -qm Edit")
	p.Start()
	harness.Contains(t, p.Run("ls"), "check passed, but is stale")
	wantExit(t, p.Try("merge", s.ID), 1, "The check fails")
	expect.NoFile(t, p.Repo, "answer")
}
