package confined

import (
	"os"
	"strings"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/expect"
	"rcd/e2e/harness/tmux"
	"rcd/internal/protocol"
)

func TestWithoutASandboxNothingRuns(t *testing.T) {
	m, s := started(t)
	m.Run("stop", s.ID)
	_, err := harness.TryCall(m, protocol.HandOff, protocol.HandOffArgs{Session: s.ID})
	expect.Code(t, err, protocol.CodeForbidden)
	bubblewrap := harness.NeedProgram(t, "bwrap")
	for script, want := range map[string]string{
		// It runs the program as it is.
		`while [ "$1" != -- ]; do shift; done; shift; [ $1 = /bin/sh ] || exec rcd $2 $3`: "could write a file outside",
		// It leaves the network open.
		`for a; do shift; [ "$a" = --unshare-net ] || set -- "$@" "$a"; done
		exec ` + bubblewrap + ` "$@"`: "could connect",
		`echo bubblewrap 0.9.0; exit 1`: "bubblewrap 0.9.0",
	} {
		harness.Eventually(t, "the last sandbox to end", func() bool { return len(m.Processes()) == 1 })
		harness.Check(t, os.Remove(m.Bin+"/bwrap"))
		m.WriteProgram("bwrap", "#!/bin/sh\nPATH="+m.Bin+"; "+script)
		harness.Contains(t, m.Refused("exec", s.ID, "--", "touch", "ran"), want)
		harness.Contains(t, m.Refused("send", s.ID, harness.Script(harness.Bash("touch ran"))), want)
		harness.Contains(t, m.Refused("new", "--confined", "--agent", harness.Fake), want)
		m.Link("bwrap", bubblewrap)
	}
	expect.NoFile(t, s.Dir, "ran")
	expect.Counted(m, "sandboxes_failed", 1)

	harness.Check(t, os.Remove(m.Bin+"/bwrap"))
	harness.Contains(t, m.Try("doctor").Stdout, "bwrap is not on rcd's PATH", "install the package bubblewrap")
	harness.Contains(t, m.Status().Confining.Unavailable.Message, "bwrap")
	harness.Contains(t, m.Refused("new", "--confined", "--agent", harness.Fake), "install the package bubblewrap")
	expect.Equal(t, "sessions", len(harness.RunJSON[[]protocol.Session](m, "ls", "--json")), 1)
}

func TestALostJournalDropsNoConfinement(t *testing.T) {
	m, s := started(t)
	m.WriteFile(m.Home+"/private", secret)
	m.Shutdown()
	m.Shell(m.Paths.State, "rm -rf journal.db* backups")
	m.Run("repair", "--agent", harness.Fake)
	m.Start()
	found := harness.RunJSON[[]protocol.Session](m, "ls", "--json")[0]
	if found.Confined == nil || found.Dir != s.Dir {
		t.Fatalf("the repair gave %+v", found)
	}
	expect.Without(t, try(m, found, "cat ~/private"), secret)
}

func TestThePolicyCanRequireConfinement(t *testing.T) {
	m, _ := started(t)
	open := begin(m, "open", false)
	m.Shutdown()
	m.WriteFile(m.Dir+"/etc/rcd/policy.toml", "\ufeffconfined = true\r\n")
	m.StartCommand(m.Program("bwrap", "--dev-bind", "/", "/", "--overlay-src", "/etc", "--overlay-src", m.Dir+"/etc",
		"--ro-overlay", "/etc", "rcd", "run", "--yes", "--listen", "127.0.0.1:0"))
	harness.Contains(t, m.Refused("send", open.ID, "hello"), "allows only confined sessions")
	harness.Contains(t, m.Refused("exec", open.ID, "--", "true"), "allows only confined sessions")
	if s := begin(m, "unasked", false); s.Confined == nil || !m.Status().Confining.Required {
		t.Errorf("a new session is not confined: %+v", s)
	}
}

func TestLimitsHold(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.Configure("[confine]\nprocesses = 100\nmemory = '150 MiB'\ndisk = '5 MiB'")
	m.Start()
	s := begin(m, "work", true)
	harness.Contains(t, try(m, s, "grep processes /proc/self/limits; ulimit -u 101"), " 100 ", "cannot modify limit")

	harness.Contains(t, try(m, s, `{ head -c 200000000 /dev/zero; sleep 600; } | { tail; echo ended $?; kill 0; }`),
		"ended 137")
	m.AwaitText(s.ID, protocol.KindNotice, "its largest process was killed: tail")
	expect.Equal(t, "the session", m.Session(s.ID).State, protocol.Idle)

	try(m, s, "echo kept >~/kept; mkdir /tmp/d; head -c 6000000 /dev/urandom >/tmp/d/large; chmod 0 /tmp/d; sleep 600")
	m.AwaitText(s.ID, protocol.KindNotice, "passed their 5.0 MiB")
	expect.Equal(t, "in the next sandbox", sh(m, s, "cat ~/kept; test ! -e /tmp/d"), "kept")
}

func TestAShellIsInsideWithATerminalOfItsOwn(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.Env["SHELL"] = m.Bin + "/bash"
	m.WriteFile(m.Home+"/private", secret)
	m.Start()
	s := begin(m, "work", true)
	sh(m, s, "echo shared >/tmp/note")
	w := tmux.Open(m, 100, 30, "rcd", "shell", s.ID)
	w.Await("$ ")
	w.Enter("cat /tmp/note ~/private; rcd pair --url; echo waiting-$?; sleep 600")
	w.Await("shared", "No such file", "waiting-1")
	w.Until("the command to end", func(screen string) bool {
		w.Press("C-c")
		w.Enter("echo next-$((1+1))")
		return strings.Contains(screen, "next-2")
	})
	w.Enter("exit 3")
	expect.Without(t, w.Await("[exit 3]"), "job control")
}

func TestALanguageServerIsInside(t *testing.T) {
	m := harness.NewWithFakeServer(t, "")
	m.UseSandbox()
	m.WriteProgram("wrapped", "#!/bin/sh\ntouch ~/served; exec "+harness.FakeServer)
	m.Configure("[lsp.servers.fake]\ncommand = ['wrapped']\nextensions = ['fake']")
	m.Start()
	s := begin(m, "work", true)
	m.PlayTurn(s.ID, harness.Write("a.fake", "BAD\n"))
	m.AwaitSession(s.ID, "its error", func(s protocol.Session) bool {
		return s.Diagnostics != nil && s.Diagnostics.Errors == 1
	})
	sh(m, s, "test -e ~/served")
	expect.NoFile(t, m.Home, "served")
}

// No network namespace holds a vsock, which leads to the host of a virtual machine. Nothing here connects.
func TestOnlySocketsThatTheSandboxHoldsCanBeMade(t *testing.T) {
	perl := harness.NeedProgram(t, "perl")
	m, s := started(t)
	const script = ` -le 'my ($unix, $inet, $netlink, $vsock, $datagrams, $ring) = (1, 2, 16, 40, 2, "\0" x 120);
		print socket(S, $_, $datagrams, 0) ? "made" : $! for $unix, $inet, $netlink;
		print socket(S, $vsock, 1, 0) ? "made" : $!;
		print syscall(425, 1, $ring) >= 0 ? "a ring" : $!'`
	expect.Equal(t, "what came of each", sh(m, s, perl+script),
		"made\nmade\nmade\nAddress family not supported by protocol\nFunction not implemented")
}
