package tunnels

import (
	"fmt"
	"net"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
	"rcd/e2e/harness/network"
)

// A server is a real sshd, which m's ssh knows as vps.example.net.
type server struct {
	t       testing.TB
	host    *harness.Machine
	address string
}

// newServer prepares an sshd that will listen at address, and that m's ssh looks for at dialled.
func newServer(t testing.TB, m *harness.Machine, address, dialled string) server {
	t.Helper()
	s := server{t, harness.New(t), address}
	home := s.host.Home
	for _, key := range []string{home + "/host", m.Home + "/user"} {
		made := m.Finish(m.Program(harness.NeedProgram(t, "ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", key))
		if made.Code != 0 {
			t.Fatal(made.Stderr)
		}
	}
	s.host.WriteFile(home+"/config", fmt.Sprintf(
		"ListenAddress %s\nHostKey %s/host\nAuthorizedKeysFile %s/user.pub\nStrictModes no\nPidFile none\n",
		s.address, home, m.Home))
	ip, port, _ := net.SplitHostPort(dialled)
	m.WriteFile(m.Home+"/known", "vps "+m.ReadFile(home, "host.pub"))
	m.WriteFile(m.Home+"/config", fmt.Sprintf("Host vps.example.net\nHostName %s\nPort %s\nHostKeyAlias vps\n"+
		"IdentityFile %s/user\nIdentitiesOnly yes\nUserKnownHostsFile %[3]s/known\n", ip, port, m.Home))
	// ssh finds its files by the password database, not by HOME.
	ssh := harness.NeedProgram(t, "ssh")
	m.WriteProgram("ssh", fmt.Sprintf("#!/bin/sh\nexec %s -F %s/config \"$@\"\n", ssh, m.Home))
	return s
}

// start runs sshd as nobody, which needs no account or folder of its own.
func (s server) start() {
	s.t.Helper()
	harness.Background(s.t,
		s.host.Program(harness.NeedProgram(s.t, "unshare"), "--map-user=nobody", "--map-group=nogroup",
			harness.NeedProgram(s.t, "sshd"), "-D", "-e", "-f", s.host.Home+"/config"))
	harness.Eventually(s.t, "sshd to listen", func() bool { return network.Listens(s.address) })
}

// recipe returns the manual's tunnel_command for ssh, from the server's address far to the machine's near.
func recipe(m *harness.Machine, far, near string) string {
	m.T.Helper()
	manual := m.ReadFile(harness.Root(), "docs/remote.md")
	found := regexp.MustCompile(`tunnel_command = \[\s*"ssh"[^]]*]`).FindString(manual)
	harness.Contains(m.T, found, "127.0.0.1:7433:127.0.0.1:7433", "me@")
	return strings.NewReplacer("127.0.0.1:7433:127.0.0.1:7433", far+":"+near, "me@", "nobody@").Replace(found)
}

func TestAPhoneReturnsAfterTheSSHTunnelIsKilled(t *testing.T) {
	t.Parallel()
	m, far, near := harness.New(t), browser.FreeAddress(t), network.Address()
	sshd := network.Address()
	vps := newServer(t, m, sshd, sshd)
	_, port, _ := net.SplitHostPort(far)
	m.Configure(fmt.Sprintf("public_url = 'http://localhost:%s'\n%s", port, recipe(m, far, near)))
	m.Start("--listen", near)
	awaitAddress(m, "down", "tunnel_command (ssh) ended: exit status 255")
	harness.Contains(t, m.Try("status").Stdout, "Connection refused")

	vps.start()
	awaitAddress(m, "working")
	phone := browser.Pair(m)
	failures := m.Status().Counters["tunnel_failures"]
	ssh := running(m, "vps.example.net")
	if len(ssh) != 1 {
		t.Fatalf("ssh runs as %v", ssh)
	}
	harness.Check(t, syscall.Kill(ssh[0], syscall.SIGKILL))
	m.AwaitCount("tunnel_failures", failures+1)
	allowOn(phone, m, "made-after-the-kill")

	m.Shutdown()
	harness.Eventually(t, "the server's port to close", func() bool { return !network.Listens(far) })
}

func TestWhatACrashLeavesOfATunnelIsEnded(t *testing.T) {
	t.Parallel()
	m := harness.New(t)
	m.Configure(`public_url = "https://desk.test"` + "\n" +
		`tunnel_command = ["sh", "-c", "sleep 3600 & echo $! >$HOME/pid; wait"]`)
	crash := func() (leftover int) {
		m.WriteFile(m.Home+"/pid", "")
		m.Start()
		leftover = m.AwaitPIDFile(m.Home, "pid")
		m.Kill()
		if !harness.Alive(leftover) {
			t.Fatal("the crash left nothing to test with")
		}
		return leftover
	}
	leftover := crash()
	m.Run("shutdown")
	if harness.Alive(leftover) {
		t.Error("rcd shutdown left the tunnel running")
	}

	leftover = crash()
	m.Configure("")
	m.Start()
	if harness.Alive(leftover) || m.Status().Counters["tunnel_leftovers_ended"] == 0 {
		t.Error("a daemon with no tunnel left the last one's running, or did not count it")
	}
}
