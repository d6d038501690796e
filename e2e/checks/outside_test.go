package checks

import (
	"fmt"
	"os"
	"strconv"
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

func TestSoakFilesPastTheLimitOfWatchesAreComparedWhenShown(t *testing.T) {
	harness.OnlyInSoak(t)
	p := started(t, `check = "judge"`)
	s := p.settle(p.write("answer", "good"))
	allowed, err := strconv.Atoi(strings.TrimSpace(p.ReadFile("/proc/sys/fs/inotify/max_user_watches")))
	harness.Check(t, err)
	for i := range allowed / 8 {
		harness.Check(t, os.MkdirAll(fmt.Sprint(s.Dir, "/empty/", i), 0o700))
	}
	p.AwaitCount("checks_unwatched", 1)
	wantExit(t, p.Try("wait", s.ID, "--for", "settled"), 0)
	p.PutFiles(s.Dir, "answer", "good, and edited")
	wantExit(t, p.Try("wait", s.ID, "--for", "settled"), 7, "stale")
}

func TestSoakAListDoesNotWaitLongForAComparisonNorVouchWithoutOne(t *testing.T) {
	harness.OnlyInSoak(t)
	p := unstarted(t, `check = "judge"`)
	p.Git(p.Repo, "config", "filter.slow.clean", `while [ -e "$HOME/hold" ]; do sleep 0.05; done; cat`)
	p.CommitFiles(p.Repo, ".gitattributes", "answer filter=slow\n")
	p.Start()
	s := p.settle(p.write("answer", "good"))
	release := p.hold()
	p.PutFiles(s.Dir, "answer", "good, and edited")
	harness.Contains(t, p.Run("ls"), "looking for changes since")
	expect.Counted(p.Machine, "checks_unconfirmed", 1)
	release()
	p.awaitCheck(s.ID, protocol.CheckPassed, true)
}
