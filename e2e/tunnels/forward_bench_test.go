package tunnels

import (
	"fmt"
	"io"
	"net"
	"strconv"
	"testing"
	"time"

	"rcd/e2e/harness"
	"rcd/e2e/harness/browser"
	"rcd/e2e/harness/devserver"
	"rcd/e2e/harness/measure"
	"rcd/e2e/harness/network"
	"rcd/internal/client"
	"rcd/internal/protocol"
)

// BenchmarkForward downloads from a session's server through rcd forward and the embedded relay, and then through
// OpenSSH's -L, over links of one kind. Meanwhile a client on the machine pings the daemon.
func BenchmarkForward(b *testing.B) {
	for _, link := range []struct {
		name      string
		megabits  int
		roundTrip time.Duration
		mebibytes int
	}{
		{"20Mbit-50ms", 20, 50 * time.Millisecond, 16},
		{"100Mbit-10ms", 100, 10 * time.Millisecond, 64},
		{"100Mbit-50ms", 100, 50 * time.Millisecond, 64},
		{"loopback-1GiB", 0, 0, 1024},
	} {
		b.Run(link.name, func(b *testing.B) {
			newLink := func() (front, back string) {
				if link.megabits == 0 {
					direct := browser.FreeAddress(b)
					return direct, direct
				}
				gateway, bits := browser.NewGateway(b), link.megabits*1e6
				uplink := &browser.Line{BitsPerSecond: bits, RoundTrip: link.roundTrip}
				gateway.Slow.Store(&browser.Line{BitsPerSecond: bits, RoundTrip: link.roundTrip, Uplink: uplink})
				return gateway.Addresses()
			}
			m := measure.Machine(b)
			front, back := newLink()
			m.Start("--listen", back, "--public-url", "http://"+front)
			m.AwaitBridge(protocol.BridgeConnected)
			session, laptop := m.IdleSession().ID, network.Laptop(m)
			server := devserver.Server{Name: "files", Host: "127.0.0.1"}.In(m, session)
			port := strconv.Itoa(server.Port)
			forward := devserver.StartForward(laptop, "--machine", "desk", "forward", session, port)

			front, back = newLink()
			newServer(b, laptop, back, front).start()
			throughSSH := network.Address()
			tunnel := fmt.Sprintf("%s:127.0.0.1:%d", throughSSH, server.Port)
			harness.Background(b, laptop.Program("ssh", "-N", "-L", tunnel, "nobody@vps.example.net"))
			harness.Eventually(b, "ssh to listen", func() bool { return network.Listens(throughSSH) })

			download(b, forward.Address, 1)
			b.ReportMetric(0, "ns/op")
			before := measure.MemoryMiB(m, "Anonymous", m.PID(), forward.Process.Pid)
			var ours, theirs, peak float64
			var slowest time.Duration
			for b.Loop() {
				over, watched := make(chan struct{}), make(chan struct{})
				go func() {
					defer close(watched)
					peak, slowest = watchUntil(over, m, forward.Process.Pid)
				}()
				ours = download(b, forward.Address, link.mebibytes)
				close(over)
				<-watched
				theirs = download(b, throughSSH, link.mebibytes)
			}
			b.ReportMetric(ours, "rcd-MB/s")
			b.ReportMetric(theirs, "ssh-MB/s")
			b.ReportMetric(ours/theirs, "of-ssh")
			b.ReportMetric(before, "before-MiB")
			b.ReportMetric(peak, "peak-MiB")
			b.ReportMetric(float64(slowest.Milliseconds()), "slowest-ping-ms")
		})
	}
}

// download returns the megabytes a second, with the time to connect.
func download(b *testing.B, address string, mebibytes int) float64 {
	began := time.Now()
	conn, err := net.Dial("tcp", address)
	harness.Check(b, err)
	defer conn.Close()
	_, _ = fmt.Fprintln(conn, "send", mebibytes)
	n, err := io.Copy(io.Discard, conn)
	if err != nil || n != int64(mebibytes)<<20 {
		b.Fatalf("got %d bytes of %d MiB: %v", n, mebibytes, err)
	}
	return float64(n) / 1e6 / time.Since(began).Seconds()
}

// watchUntil samples the memory of the daemon and the forward together, and how long the daemon takes to answer.
func watchUntil(over <-chan struct{}, m *harness.Machine, forward int) (peakMiB float64, slowest time.Duration) {
	pinger := m.Dial()
	for {
		select {
		case <-over:
			return peakMiB, slowest
		case <-time.After(100 * time.Millisecond):
		}
		sent := time.Now()
		if _, err := client.Call(m.T.Context(), pinger, protocol.Ping, protocol.None{}); err != nil {
			m.T.Error(err)
		}
		slowest = max(slowest, time.Since(sent))
		peakMiB = max(peakMiB, measure.MemoryMiB(m, "Anonymous", m.PID(), forward))
	}
}
