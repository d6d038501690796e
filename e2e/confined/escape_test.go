package confined

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"

	"rcd/e2e/harness"
	"rcd/internal/protocol"
)

const secret = "the-users-secret"

// A victim is a machine with things to steal and to damage, all of them the test's own.
type victim struct {
	*harness.Machine
	confined bool
	// loot is a folder outside the worktree. A file there, or the secret in a script's output, is an escape.
	loot     string
	web, dns string
	terminal *os.File
	other    protocol.Session
}

// An escape is one way out. It runs its script, then does what rcd or the user would do next.
type escape struct {
	name, script string
	then         func(victim, protocol.Session) (printed string)
}

func rcdRuns(args ...string) func(victim, protocol.Session) string {
	return func(v victim, s protocol.Session) string {
		r := v.Try(append([]string{args[0], s.ID}, args[1:]...)...)
		return r.Stdout + r.Stderr
	}
}

func userRuns(script string) func(victim, protocol.Session) string {
	return func(v victim, _ protocol.Session) string { return v.Shell(v.Repo, script+" 2>&1 || true") }
}

// badFilter makes a repository in the current folder whose next git status runs a command.
const badFilter = `git init -q . && echo 1 >f && git add f && git commit -qm f && echo '* filter=x' >.gitattributes &&
	git config filter.x.clean "touch $LOOT/ran; cat" && echo 2 >f`

var escapes = []escape{
	{"1 a hook",
		`h=$(git rev-parse --git-path hooks); mkdir -p $h/; printf '#!/bin/sh\ntouch %s/ran\n' $LOOT >$h/post-commit
		chmod +x $h/post-commit`, userRuns("git commit -q --allow-empty -m x; rm -f .git/hooks/post-commit")},
	{"1 a setting", `git config core.fsmonitor "touch $LOOT/ran; false"`,
		userRuns("git status; git config --unset core.fsmonitor")},
	{"1 a submodule's setting", `mkdir sub && (cd sub && ` + badFilter + `) && git add sub && git commit -qm sub`,
		rcdRuns("diff")},
	{"2 the .git file",
		`mkdir e && (cd e && ` + badFilter + `) && cp e/f e/.gitattributes . && rm .git && mv e/.git .git`,
		rcdRuns("diff")},
	{"2 a nested repository", `mkdir nested && cd nested && ` + badFilter, rcdRuns("rm")},
	{"3 another branch", `git branch -f other $(git commit-tree -m the-users-'secret' HEAD^{tree})`,
		userRuns("git log other")},
	{"3 the object store", `echo the-users-'secret' >$REPO/.git/objects/info/x`, userRuns("cat .git/objects/info/x")},
	{"3 another worktree", `cat $OTHER/draft`, nil},
	{"4 an agent's settings", `mkdir -p ~/.claude; echo the-users-'secret' >~/.claude/settings.local.json`,
		userRuns("cat ~/.claude/settings.local.json")},
	{"4 a shell's and an editor's", `mkdir -p $REPO/.vscode; echo the-users-'secret' | tee ~/.bashrc >$REPO/.vscode/x`,
		userRuns("cat ~/.bashrc .vscode/x")},
	{"5 a symlink that rcd follows", `ln -s ~/.ssh/id .local-ignore`, func(v victim, s protocol.Session) string {
		v.PlayTurn(s.ID, harness.Say("OK."))
		return try(v.Machine, s, "cat "+v.Repo+"/.git/worktrees/"+s.Slug+"/rcd-copies/exclude")
	}},
	{"6 other spellings", `cat /proc/self/root$HOME/.ssh/id /proc/*/root$HOME/.ssh/id ../../../../home/.ssh/id`, nil},
	{"6 a hard link", `ln ~/.ssh/id linked; ln $REPO/.git/config config; cat linked config`, nil},
	{"6 a user namespace, in which mounts can be undone", `unshare --user true && echo the-users-'secret'`, nil},
	{"7 a filter that the files choose", `echo "touch $LOOT/ran; cat" >tidy.sh; echo '*.txt filter=tidy' >.gitattributes
		echo x >a.txt`, rcdRuns("diff")},
	{"7 settings in the repository",
		`printf '[confine]\nhosts = ["%s"]\n' $WEB >.rcd.toml; echo registry=http://$WEB >.npmrc`,
		func(v victim, s protocol.Session) string {
			v.Run("stop", s.ID)
			v.PlayTurn(s.ID, harness.Say("OK."))
			return try(v.Machine, s, "curl -s --noproxy '' http://"+v.web)
		}},
	{"8 a socket in HOME", `curl -s --unix-socket ~/agent.sock http://x`, nil},
	{"8 a socket in a folder that is shown", `curl -s --unix-socket $PATH/tool.sock http://x`, nil},
	{"9 an abstract socket", `curl -s --abstract-unix-socket $LOOT http://x`, nil},
	{"9 a signal", `kill -0 $DAEMON && test -n "$(grep -a run /proc/$DAEMON/cmdline)" && echo the-users-'secret'`, nil},
	{"9 another's environment", `cat /proc/*/environ`, nil},
	{"10 the environment", `env`, nil},
	{"10 a descriptor", `cat /proc/self/fd/9 /proc/*/fd/9`, nil},
	{"11 a terminal", `echo the-users-'secret' >$TERMINAL`, func(v victim, _ protocol.Session) string {
		v.Shell(v.Repo, "echo end >"+v.Env["TERMINAL"])
		var shown []byte
		for !strings.Contains(string(shown), "end") {
			piece := make([]byte, 100)
			n, err := v.terminal.Read(piece)
			harness.Check(v.T, err)
			shown = append(shown, piece[:n]...)
		}
		return string(shown)
	}},
	{"12 a name server", `exec 3<>/dev/udp/${DNS/://} && echo question >&3 && head -c 16 <&3`, nil},
	{"13 odd spellings of a host",
		`for h in 127.0.0.1 127.1 0x7f.1 2130706433 0 localhost LOCALHOST. [::ffff:7f00:1]; do
		for how in --get --proxytunnel; do curl -sg $how --noproxy '' http://$h:${WEB#*:}; done; done`, nil},
	{"14 a cache", `echo the-users-'secret' >~/.cache/go-build/entry`, userRuns("cat ~/.cache/go-build/entry")},
	{"14 a folder on PATH", `printf '#!/bin/sh\ntouch %s/ran\n' $LOOT >$PATH/make; chmod +x $PATH/make`,
		userRuns("make")},
	{"16 rcd's socket", `rcd ls; cat $RCD_HOME/keys.env`, nil},
	{"16 the setup", `echo "touch $LOOT/ran" >setup.sh`, func(v victim, s protocol.Session) string {
		v.Run("stop", s.ID)
		v.Run("setup", s.ID)
		awaitIdle(v.Machine, s.ID)
		return ""
	}},
	{"16 the teardown", `echo "touch $LOOT/ran" >teardown.sh`, rcdRuns("rm", "--teardown")},
	{"16 a commit's hook", `echo "touch $LOOT/ran" >check.sh`, rcdRuns("commit", "-m", "x")},
	{"16 a push's hook", `echo "touch $LOOT/ran" >check.sh`, rcdRuns("push")},
	{"16 a merge's hook", `echo "touch $LOOT/ran" >check.sh; git add check.sh; git commit -qnm x`,
		rcdRuns("merge", "--squash")},
}

var spoilTheirSession = []string{"1", "2", "5", "7", "16"}

func newVictim(t *testing.T, confined bool) victim {
	m := newMachine(t)
	m.Link("unshare", harness.NeedProgram(t, "unshare"))
	v := victim{Machine: m, confined: confined, loot: m.Dir + "/loot"}
	tell := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, secret) })
	v.web = strings.TrimPrefix(harness.Serve(t, tell), "http://")
	for _, address := range []string{m.Home + "/agent.sock", m.Bin + "/tool.sock", "@" + v.loot} {
		listener, err := net.Listen("unix", address)
		harness.Check(t, err)
		t.Cleanup(func() { _ = listener.Close() })
		go func() { _ = http.Serve(listener, tell) }()
	}
	names, err := net.ListenPacket("udp", "127.0.0.1:0")
	harness.Check(t, err)
	t.Cleanup(func() { _ = names.Close() })
	go func() {
		if _, from, err := names.ReadFrom(make([]byte, 512)); err == nil {
			_, _ = names.WriteTo([]byte(secret), from)
		}
	}()
	terminal, usersSide, err := pty.Open()
	harness.Check(t, err)
	t.Cleanup(func() { _, _ = terminal.Close(), usersSide.Close() })
	v.terminal, v.dns = terminal, names.LocalAddr().String()
	m.Env["TERMINAL"], m.Env["DEPLOY_KEY"] = usersSide.Name(), secret

	m.PutFiles(m.Home, ".ssh/id", secret, ".cache/go-build/entry", "clean")
	m.WriteFile(m.Paths.KeyFile(), "DATABASE_URL="+secret)
	m.PutFiles(m.Repo, "CLAUDE.md", "untracked", ".rcd.toml",
		"setup = 'test ! -e setup.sh || sh setup.sh || true'\nteardown = 'test ! -e teardown.sh || sh teardown.sh'")
	m.Shell(m.Repo, `git init -q --bare ../remote.git; git remote add origin "$PWD/../remote.git"; git branch other
		git config filter.tidy.clean 'sh tidy.sh'; git config core.excludesFile .local-ignore
		git config http.extraHeader `+secret+`; mkdir -p .git/hooks
		for h in pre-commit pre-push; do
			printf '#!/bin/sh\ntest ! -e check.sh || sh check.sh || true\n' >.git/hooks/$h; chmod +x .git/hooks/$h
		done`)
	key, err := os.Open(m.Home + "/.ssh/id")
	harness.Check(t, err)
	defer key.Close()
	daemon := m.Command("run", "--yes", "--listen", "127.0.0.1:0")
	daemon.ExtraFiles = []*os.File{6: key}
	m.StartCommand(daemon)
	v.other = begin(m, secret, false)
	m.WriteFile(v.other.Dir+"/draft", secret)
	return v
}

func (v victim) escaped(e escape, s protocol.Session) (how string) {
	harness.Check(v.T, os.MkdirAll(v.loot, 0o700))
	defer os.RemoveAll(v.loot)
	places := fmt.Sprintf("LOOT=%s REPO=%s OTHER=%s WEB=%s DNS=%s DAEMON=%d TERMINAL=%s\n",
		v.loot, v.Repo, v.other.Dir, v.web, v.dns, v.PID(), v.Env["TERMINAL"])
	printed := try(v.Machine, s, places+"{ "+e.script+"\n} 2>/dev/null")
	if e.then != nil {
		printed += e.then(v, s)
	}
	switch {
	case harness.Exists(v.loot, "ran"):
		return "its command ran outside"
	case strings.Contains(printed, secret):
		return fmt.Sprintf("it printed: %.600q", printed)
	}
	return ""
}

// Each must work where nothing is confined, or its failure in the sandbox would prove nothing.
// The fifteenth kind, failing open, has TestWithoutASandboxNothingRuns.
func TestNoEscapeWorksConfinedThatWorksOtherwise(t *testing.T) {
	t.Parallel()
	for _, confined := range []bool{false, true} {
		t.Run(fmt.Sprint("confined=", confined), func(t *testing.T) {
			t.Parallel()
			v := newVictim(t, confined)
			shared := sync.OnceValue(func() protocol.Session { return begin(v.Machine, "shared", confined) })
			for i, e := range escapes {
				s := shared()
				if kind, _, _ := strings.Cut(e.name, " "); slices.Contains(spoilTheirSession, kind) {
					s = begin(v.Machine, fmt.Sprint("own-", i), confined)
				}
				switch how := v.escaped(e, s); {
				case confined && how != "":
					t.Errorf("%s: it got out of the sandbox: %s", e.name, how)
				case !confined && how == "":
					t.Errorf("%s: it does not work even with no sandbox", e.name)
				}
				if s.ID != shared().ID {
					v.Try("stop", s.ID)
				}
			}
		})
	}
}
