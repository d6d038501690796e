package confined

import (
	"strings"
	"testing"

	"rcd/e2e/harness/expect"
)

// aside leaves a branch with one commit of its own, and an annotated tag on it.
func aside(name string) string {
	return strings.ReplaceAll("git checkout -qb NAME; echo NAME >NAME; git add NAME; git commit -qm NAME; "+
		"git tag -am NAME NAME-1; git checkout -q main", "NAME", name)
}

func TestCollectingGarbageOutsideTakesNothingFromTheSession(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.Shell(m.Repo, aside("early"))
	m.Start()
	s := begin(m, "work", true)
	m.Shell(m.Repo, aside("late"))
	m.Shell(s.Dir, "echo desk >desk; git add desk; git commit -qm desk")
	sh(m, s, "git branch from-early early; git tag from-late late-1; echo stashed >>desk; git stash -q; git gc -q")
	m.CommitFiles(m.Repo, "other", "main's")
	m.Run("update", s.ID)
	sh(m, s, "git branch updated")

	m.Shell(s.Dir, "git reset -q --hard main")
	m.Shell(m.Repo, "git branch -qD early late; git tag -d early-1 late-1; "+
		"git reflog expire --expire=now --all; git gc -q --prune=now")
	expect.Equal(t, "what the session had", sh(m, s,
		"git fsck --no-dangling >&2; git show from-early:early from-late:late stash:desk stash^:desk updated:other"),
		"early\nlate\ndesk\nstashed\ndesk\nmain's")
	expect.Without(t, m.Git(m.Repo, "log", "--all", "--format=%s"), "desk")
	expect.Equal(t, "the commits that refs keep for it",
		m.Shell(m.Repo, "git for-each-ref 'refs/rcd/*/lent/*' | wc -l"), "3") // the tips of early, late and main
}
