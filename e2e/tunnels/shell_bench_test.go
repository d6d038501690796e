package tunnels

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
	"rcd/e2e/harness/measure"
	"rcd/e2e/harness/network"
	"rcd/internal/protocol"
)

// A linkKind makes links that are all alike. With no speed, a link is loopback itself.
type linkKind struct {
	bytesPerSecond int
	roundTrip      time.Duration
}

func (k linkKind) open(b *testing.B) (front, back string) {
	if k.bytesPerSecond == 0 {
		direct := browser.FreeAddress(b)
		return direct, direct
	}
	gateway, bits := browser.NewGateway(b), 8*k.bytesPerSecond
	uplink := &browser.Line{BitsPerSecond: bits, RoundTrip: k.roundTrip}
	gateway.Slow.Store(&browser.Line{BitsPerSecond: bits, RoundTrip: k.roundTrip, Uplink: uplink})
	return gateway.Addresses()
}

func onTerminal(b *testing.B, cmd *exec.Cmd) measure.Keyboard {
	k := measure.OnTerminal(b, cmd)
	k.Answers("", "go>")
	return k
}

// bothShells returns the same shell through rcd shell with the embedded relay, and through OpenSSH.
func bothShells(b *testing.B, link linkKind) (m *harness.Machine, ours, theirs measure.Keyboard) {
	m = measure.Machine(b)
	m.Link("stty", harness.NeedProgram(b, "stty"))
	m.Link("yes", harness.NeedProgram(b, "yes"))
	m.Env["SHELL"] = m.WriteProgram("plain-shell", "#!/bin/sh\nPATH="+m.Bin+" PS1='go>' exec "+m.Bin+"/bash --norc\n")
	front, back := link.open(b)
	m.Start("--listen", back, "--public-url", "http://"+front)
	m.AwaitBridge(protocol.BridgeConnected)
	session, laptop := m.IdleSession().ID, network.Laptop(m)
	laptop.Env["TERM"] = "xterm-256color"
	ours = onTerminal(b, laptop.Command("--machine", "desk", "shell", session))

	front, back = link.open(b)
	newServer(b, laptop, back, front).startWithShell(m.Env["SHELL"])
	return m, ours, onTerminal(b, laptop.Program("ssh", "nobody@vps.example.net"))
}

// startWithShell is start with a password database in which nobody has a shell, and there is no group for terminals.
func (s server) startWithShell(shell string) {
	home, unshare := s.host.Home, harness.NeedProgram(s.t, "unshare")
	s.host.WriteFile(home+"/passwd", "nobody:*x:65534:65534::"+home+":"+shell+"\n")
	s.host.WriteFile(home+"/group", "nogroup:x:65534:\n")
	const script = `"$0" -n --bind "$HOME/passwd" /etc/passwd && "$0" -n --bind "$HOME/group" /etc/group && exec "$@"`
	harness.Background(s.t, s.host.Program(unshare, "--mount", "sh", "-c", script, harness.NeedProgram(s.t, "mount"),
		unshare, "--map-user=nobody", "--map-group=nogroup",
		harness.NeedProgram(s.t, "sshd"), "-D", "-e", "-f", home+"/config"))
	harness.Eventually(s.t, "sshd to listen", func() bool { return network.Listens(s.address) })
}

// BenchmarkShellEcho types at a program that echoes each key, through rcd and ssh in turn.
func BenchmarkShellEcho(b *testing.B) {
	const keysEach = 100
	for name, link := range map[string]linkKind{"loopback": {}, "20Mbit-50ms": {2_500_000, 50 * time.Millisecond}} {
		b.Run(name, func(b *testing.B) {
			_, ours, theirs := bothShells(b, link)
			for _, k := range []measure.Keyboard{ours, theirs} {
				k.Answers("stty raw -echo; echo raw-$?; cat\r", "raw-0")
			}
			var viaRcd, viaSSH []time.Duration
			for b.Loop() {
				for range keysEach {
					viaRcd = append(viaRcd, ours.Answers("x", "x"))
					viaSSH = append(viaSSH, theirs.Answers("x", "x"))
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(measure.ReportSpread(b, "rcd", viaRcd)-measure.ReportSpread(b, "ssh", viaSSH), "over-ssh-ms")
		})
	}
}

// BenchmarkShellInterrupt presses Ctrl-C three seconds into a flood at 250 kB/s, and waits for the prompt. It also
// gives the most memory that the holder and the daemon had just before.
func BenchmarkShellInterrupt(b *testing.B) {
	const rounds, floodTime = 5, 3 * time.Second
	for name, flood := range map[string]string{"yes": "yes", "urandom": "cat /dev/urandom"} {
		b.Run(name, func(b *testing.B) {
			m, ours, theirs := bothShells(b, linkKind{250_000, 50 * time.Millisecond})
			processes := m.Processes()
			isHolder := func(p harness.Process) bool { return strings.Contains(p.Command, "terminal-holder") }
			holder := processes[slices.IndexFunc(processes, isHolder)].PID
			var holderMiB, daemonMiB float64
			interrupt := func(k measure.Keyboard) time.Duration {
				// The prompt undoes the character set and the margins that random bytes may have chosen.
				k.Answers(`PS1='\e[!p\e(B\017\nGO-$?>'`+"\r", "GO-0>")
				k.Answers(flood+"\r", "")
				<-time.After(floodTime)
				holderMiB = max(holderMiB, measure.MemoryMiB(m, "Anonymous", holder))
				daemonMiB = max(daemonMiB, measure.MemoryMiB(m, "Anonymous", m.PID()))
				took := k.Answers("\x03", "GO-130>")
				k.Answers("\x15true\r", "GO-0>")
				return took
			}
			var viaRcd, viaSSH []time.Duration
			for b.Loop() {
				for range rounds {
					viaRcd = append(viaRcd, interrupt(ours))
				}
				viaSSH = append(viaSSH, interrupt(theirs))
			}
			b.ReportMetric(0, "ns/op")
			measure.ReportSpread(b, "rcd", viaRcd)
			b.ReportMetric(float64(slices.Min(viaSSH).Milliseconds()), "ssh-ms")
			b.ReportMetric(holderMiB, "holder-MiB")
			b.ReportMetric(daemonMiB, "daemon-MiB")
		})
	}
}
