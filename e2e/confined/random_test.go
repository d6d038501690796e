package confined

import (
	"fmt"
	"strings"
	"testing"

	"rcd/e2e/harness"
)

// Many of these fail in most states, as they would for an agent. $f is one of a few files, and $n the step.
var gitSteps = []string{
	"echo $n >$f", "echo $n >$f", "echo $n >$f; git add $f", "git add -A", "rm $f", "git rm -q --cached $f",
	"chmod +x $f", "git mv $f moved$n", "git commit -qm $n", "git commit -qam $n", "git commit -q --amend -m $n",
	"git stash -q", "git stash pop -q", "git reset -q --soft HEAD~", "git reset -q --hard", "git merge --no-edit main",
	"git merge --abort", "git rebase main", "git rebase --abort", "git add -A; GIT_EDITOR=true git rebase --continue",
	"git checkout -qb side$n", "git checkout -q --detach", "git checkout -q rcd/work", "git checkout -q rcd/work",
	"git pack-refs --all", "git gc -q",
}

func TestSoakBothRepositoriesAgreeAfterRandomSteps(t *testing.T) {
	harness.OnlyInSoak(t)
	m, s := started(t)
	random := harness.Random(t)
	const state = "git rev-parse HEAD; git ls-files --stage; git status --porcelain"
	var done []string
	for n := range 300 {
		file := string(rune('a' + random.IntN(3)))
		ours := [][]string{
			{"commit", s.ID, "-m", "by rcd", "--yes"}, {"update", s.ID}, {"revert", s.ID, file, "--yes"},
			{"merge", s.ID, "--yes"},
		}
		switch choice := random.IntN(len(gitSteps) + len(ours) + 2); {
		case choice < len(gitSteps):
			done = append(done, fmt.Sprintf("f=%s n=%d; %s", file, n, gitSteps[choice]))
			try(m, s, done[n])
		case choice < len(gitSteps)+len(ours):
			args := ours[choice-len(gitSteps)]
			done = append(done, "rcd "+strings.Join(args, " ")+": "+m.Try(args...).Stderr)
		default:
			done = append(done, "a commit on main to "+file)
			m.CommitFiles(m.Repo, file, fmt.Sprintln("main", n))
		}
		if n%10 == 9 {
			m.Shell(m.Repo, "git reflog expire --expire=now --all; git gc -q --prune=now")
			if damage := try(m, s, "git fsck --no-dangling --no-progress"); damage != "" {
				t.Fatalf("after\n%s\n\na git gc outside left:\n%s", strings.Join(done, "\n"), damage)
			}
		}
		outside := m.Shell(s.Dir, "export GIT_OPTIONAL_LOCKS=0; "+state)
		if inside := sh(m, s, state); inside != outside {
			t.Fatalf("after\n%s\n\ninside:\n%s\n\noutside:\n%s", strings.Join(done, "\n"), inside, outside)
		}
	}
	m.Git(m.Repo, "fsck", "--strict")
}
